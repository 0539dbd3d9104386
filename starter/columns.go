package main

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
)

// columns aligns rows of cells.
func columns(rows [][]string) string {
	var text strings.Builder
	writer := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, cells := range rows {
		shown := make([]string, len(cells))
		for i, cell := range cells {
			shown[i] = cmp.Or(plain(cell), "-")
		}
		fmt.Fprintln(writer, strings.Join(shown, "\t"))
	}
	// A strings.Builder does not fail.
	_ = writer.Flush()
	return strings.TrimSuffix(text.String(), "\n")
}
