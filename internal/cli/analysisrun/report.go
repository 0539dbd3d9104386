package analysisrun

import (
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
)

// Verdict is the result of a check.
type Verdict string

// The values of Verdict.
const (
	Passed Verdict = "Passed"
	Failed Verdict = "Failed"
	// Inconclusive: the source had no data, returned an error or could not be reached.
	Inconclusive Verdict = "Inconclusive"
	// Invalid: the template has a mistake, or the source or the worker's rules refuse the request.
	Invalid Verdict = "Invalid"
	// Skipped: the check is a Job, which was validated but not run.
	Skipped Verdict = "Skipped"
)

// Report is the result of a run. Every text in it is safe to show on a terminal.
type Report struct {
	Namespace string `json:"namespace"`
	Rollout   string `json:"rollout"`
	// Passed is true if every check was measured and passed.
	Passed   bool       `json:"passed"`
	Analyses []Analysis `json:"analyses"`
	Warnings []string   `json:"warnings,omitempty"`
}

// Analysis is the result of one template with one set of arguments.
type Analysis struct {
	Template string `json:"template"`
	// File is where the template was read from, if not from the cluster.
	File string `json:"file,omitempty"`
	// UsedIn lists where the Rollout names it, such as "step 2" and "background".
	UsedIn []string `json:"usedIn,omitempty"`
	Sides  Sides    `json:"sides"`
	// Mistakes keep the whole template from being measured.
	Mistakes []string `json:"mistakes,omitempty"`
	Checks   []Check  `json:"checks"`
}

// Sides says which pods the variables stood for.
type Sides struct {
	// Release is the ID of the release whose sides they are. Without one, both are the stable revision.
	Release string `json:"release,omitempty"`
	Stable  string `json:"stable"`
	Canary  string `json:"canary"`
}

// Check is the result of one check.
type Check struct {
	Name     string    `json:"name"`
	Verdict  Verdict   `json:"verdict"`
	Message  string    `json:"message"`
	Requests []Request `json:"requests,omitempty"`
	// Log is the end of the log of a Job that did not pass.
	Log      []string `json:"log,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Request is one request to a check's source, and its answer. It has no headers, since they may hold Secrets.
type Request struct {
	// Side is canary or stable, in a comparison.
	Side string `json:"side,omitempty"`
	// Method is set for an HTTP check, and Query for a Prometheus check.
	Method string `json:"method,omitempty"`
	URL    string `json:"url"`
	Query  string `json:"query,omitempty"`
	Body   string `json:"body,omitempty"`
	// Status is the HTTP status of the answer, if one came.
	Status int `json:"status,omitempty"`
	// Value is the number that the answer gave, if it gave one.
	Value *float64 `json:"value,omitempty"`
}

// Count returns how many checks have a verdict. A template with mistakes counts as one invalid check.
func (r Report) Count(verdict Verdict) (n int) {
	for _, analysis := range r.Analyses {
		if verdict == Invalid && len(analysis.Mistakes) > 0 {
			n++
		}
		for _, check := range analysis.Checks {
			if check.Verdict == verdict {
				n++
			}
		}
	}
	return n
}

// verdictOf translates the verdict of a measurement. One that is refused would stall a release, however often it was repeated.
func verdictOf(measured v1alpha1.Verdict, refused bool) Verdict {
	switch {
	case measured == v1alpha1.VerdictPassed:
		return Passed
	case measured == v1alpha1.VerdictFailed:
		return Failed
	case refused:
		return Invalid
	default:
		return Inconclusive
	}
}

// maxLine is longer than any query or body that a template can hold, before its variables are filled in.
const maxLine = 16 << 10

// safe keeps text from the cluster or from a source from acting on a terminal.
func safe(line string) string { return text.Line(line, maxLine) }

// safeLines is safe for a text whose line breaks matter.
func safeLines(block string) (lines []string) {
	for line := range strings.Lines(strings.TrimRight(block, "\n")) {
		lines = append(lines, safe(strings.TrimRight(line, "\r\n")))
	}
	return lines
}
