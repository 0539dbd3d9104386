package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// unit prints a figure that is given in seconds, bytes, cores or pieces.
type unit func(float64) string

func seconds(v float64) string   { return fmt.Sprintf("%.1f s", v) }
func megabytes(v float64) string { return fmt.Sprintf("%.0f MB", v/1e6) }
func kilobytes(v float64) string { return fmt.Sprintf("%.0f KB", v/1e3) }
func tenths(v float64) string    { return fmt.Sprintf("%.1f", v) }
func percent(v float64) string   { return fmt.Sprintf("%.2f%%", v*100) }
func pieces(v float64) string    { return fmt.Sprintf("%.0f", v) }

func milliseconds(v float64) string {
	if v < 0.01 {
		return fmt.Sprintf("%.1f ms", v*1000)
	}
	return fmt.Sprintf("%.0f ms", v*1000)
}

type table struct {
	lines  []string
	missed int
}

// atMost adds a figure with a fixed target.
func (t *table) atMost(work string, in unit, sluice, baseline, limit float64) {
	t.add(work, in(sluice), in(baseline), "≤ "+in(limit), sluice <= limit)
}

// atMostAlone adds such a figure for which there is no baseline.
func (t *table) atMostAlone(work string, in unit, sluice, limit float64) {
	t.add(work, in(sluice), "", "≤ "+in(limit), sluice <= limit)
}

// within adds a figure whose target is a multiple of its baseline.
func (t *table) within(work string, in unit, sluice, baseline, factor float64) {
	t.add(work, fmt.Sprintf("%s (%.2f×)", in(sluice), sluice/baseline), in(baseline), fmt.Sprintf("≤ %g×", factor), sluice <= factor*baseline)
}

// note adds a figure that has no target.
func (t *table) note(work string, in unit, sluice, baseline float64) {
	t.lines = append(t.lines, strings.Join([]string{work, in(sluice), in(baseline), "", ""}, "\t"))
}

// noteAlone adds a figure with neither a target nor a baseline.
func (t *table) noteAlone(work string, in unit, sluice float64) {
	t.lines = append(t.lines, strings.Join([]string{work, in(sluice), "", "", ""}, "\t"))
}

func (t *table) add(work, sluice, baseline, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
		t.missed++
	}
	t.lines = append(t.lines, strings.Join([]string{work, sluice, baseline, target, verdict}, "\t"))
}

// print returns an error if a target has been missed.
func (t *table) print(out io.Writer) error {
	aligned := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(aligned, "Work, on %d cores\tSluice\tBaseline\tTarget\t\n%s\n", runtime.NumCPU(), strings.Join(t.lines, "\n"))
	if err := aligned.Flush(); err != nil || t.missed == 0 {
		return err
	}
	return fmt.Errorf("%d of the targets missed", t.missed)
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}
