// Package text builds the sentences that end up in status, events and terminals, within their limits.
package text

import (
	"fmt"
	"strings"
	"unicode"
)

// Count returns "1 pod" or "2 pods".
func Count(n int32, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List joins the first few items, and counts the rest.
func List[T ~string](items []T) string {
	shown := make([]string, min(len(items), 3))
	for i := range shown {
		shown[i] = string(items[i])
	}
	if len(shown) == len(items) {
		return strings.Join(shown, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(items)-len(shown))
}

// Line makes foreign text safe to show: one line of at most limit characters,
// with nothing that a terminal would act on.
func Line(text string, limit int) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}

// Markdown escapes text so that a Markdown renderer shows it as it is.
func Markdown(text string) string {
	var escaped strings.Builder
	for _, r := range Line(text, 1024) {
		if strings.ContainsRune("\\`*_[]<>#|~&!", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

// Cut returns text of at most limit bytes, cut between characters, which says so if it has been cut.
func Cut(text string, limit int) string {
	const mark = " ... (truncated)"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}
