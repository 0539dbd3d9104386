package main

import (
	"fmt"
	"strings"

	"sluice.dev/sluice/internal/cli/analysisrun"
)

// analysisReport shows the result of `sluice analysis run`. Lines are not wrapped, so that a query can be copied.
func (s *screen) analysisReport(report analysisrun.Report) string {
	var rows []string
	for _, analysis := range report.Analyses {
		rows = append(rows, templateHeading(analysis), describeSides(analysis.Sides), "")
		for _, mistake := range analysis.Mistakes {
			rows = append(rows, s.verdict(analysisrun.Invalid, "template")+mistake, "")
		}
		for _, check := range analysis.Checks {
			rows = append(append(rows, s.checkRows(check)...), "")
		}
	}
	for _, warning := range report.Warnings {
		rows = append(rows, s.busy.Render("Warning: ")+warning)
	}
	var counts []string
	for _, verdict := range []analysisrun.Verdict{analysisrun.Passed, analysisrun.Failed, analysisrun.Inconclusive, analysisrun.Invalid, analysisrun.Skipped} {
		if n := report.Count(verdict); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, strings.ToLower(string(verdict))))
		}
	}
	return strings.Join(append(rows, "Checks: "+strings.Join(counts, ", ")), "\n")
}

func templateHeading(analysis analysisrun.Analysis) string {
	heading := "AnalysisTemplate " + analysis.Template
	if analysis.File != "" {
		heading += " from " + analysis.File
	}
	if len(analysis.UsedIn) > 0 {
		heading += " (" + strings.Join(analysis.UsedIn, ", ") + ")"
	}
	return heading
}

func describeSides(sides analysisrun.Sides) string {
	if sides.Release == "" {
		return fmt.Sprintf("There is no canary, so the variables of both sides stand for the stable revision, %s.", sides.Stable)
	}
	return fmt.Sprintf("The variables stand for the sides of release %s: canary %s, stable %s.", sides.Release, sides.Canary, sides.Stable)
}

// verdict begins the line of a check or a template.
func (s *screen) verdict(verdict analysisrun.Verdict, subject string) string {
	mark, words := s.bad.Render("✗"), "is invalid"
	switch verdict {
	case analysisrun.Passed:
		mark, words = s.good.Render("✓"), "passed"
	case analysisrun.Failed:
		words = "failed"
	case analysisrun.Inconclusive:
		mark, words = s.busy.Render("?"), "is inconclusive"
	case analysisrun.Skipped:
		mark, words = s.faint.Render("-"), "was skipped"
	}
	return fmt.Sprintf("%s %s %s: ", mark, subject, words)
}

func (s *screen) checkRows(check analysisrun.Check) []string {
	rows := []string{s.verdict(check.Verdict, fmt.Sprintf("check %q", check.Name)) + check.Message}
	add := func(label, block string) {
		for line := range strings.Lines(block) {
			rows = append(rows, "  "+s.faint.Render(fmt.Sprintf("%-*s", labelWidth, label))+strings.TrimSuffix(line, "\n"))
			label = ""
		}
	}
	for _, request := range check.Requests {
		add("Side", request.Side)
		if request.Method == "" {
			add("Server", request.URL)
		} else {
			add("Request", request.Method+" "+request.URL)
		}
		add("Query", request.Query)
		add("Body", request.Body)
		add("Answer", describeAnswer(request))
	}
	add("Log", strings.Join(check.Log, "\n"))
	add("Note", strings.Join(check.Notes, "\n"))
	add("Warning", strings.Join(check.Warnings, "\n"))
	return rows
}

func describeAnswer(request analysisrun.Request) string {
	switch {
	case request.Status == 0:
		return "none"
	case request.Value != nil:
		return fmt.Sprintf("HTTP %d, value %.6g", request.Status, *request.Value)
	case request.Query != "":
		return fmt.Sprintf("HTTP %d, no value", request.Status)
	default:
		return fmt.Sprintf("HTTP %d", request.Status)
	}
}
