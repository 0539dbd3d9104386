package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/text"
)

const (
	// kept is how many measurements of a check stay in status.
	kept = 5
	// heldInterval is the longest wait before an inconclusive check is measured again.
	heldInterval = time.Minute
)

// StatusOf returns the record of a check, which is empty before its first measurement.
func StatusOf(run *v1alpha1.AnalysisRun, name string) v1alpha1.CheckStatus {
	if at := slices.IndexFunc(run.Checks, func(s v1alpha1.CheckStatus) bool { return s.Name == name }); at >= 0 {
		return run.Checks[at]
	}
	return v1alpha1.CheckStatus{Name: name}
}

// Next returns when a check is to be measured next, if it is.
func (c *Check) Next(run *v1alpha1.AnalysisRun) (time.Time, bool) {
	status := StatusOf(run, c.Name)
	if run.Since == nil || run.Verdict == v1alpha1.VerdictFailed || c.done(run, status) {
		return time.Time{}, false
	}
	next := run.Since.Add(c.interval())
	if c.Delay != "" {
		next = run.Since.Add(c.Delay.Value())
	}
	interval := c.interval()
	if status.Held > 0 {
		interval = min(interval, heldInterval)
	}
	if last := lastOf(status).At; !last.IsZero() && last.Add(interval).After(next) {
		next = last.Add(interval)
	}
	return next, true
}

func lastOf(status v1alpha1.CheckStatus) (last v1alpha1.Measurement) {
	if n := len(status.Measurements); n > 0 {
		last = status.Measurements[n-1]
	}
	return last
}

// Record adds a measurement to a run, and judges the run anew.
func (t *Template) Record(run *v1alpha1.AnalysisRun, check *Check, reading Reading, at time.Time) {
	status := StatusOf(run, check.Name)
	measurement := v1alpha1.Measurement{At: metav1.NewMicroTime(at.Truncate(time.Microsecond)), Verdict: reading.Verdict, Message: text.Line(reading.Message, 200)}
	status.Measurements = append(slices.Clone(status.Measurements[max(len(status.Measurements)-kept+1, 0):]), measurement)
	status.Taken++
	switch treatment := check.Treatment(reading.Verdict); {
	case treatment == v1alpha1.TreatPass:
		status.Passed, status.Held, status.HeldSince = status.Passed+1, 0, nil
	case treatment == v1alpha1.TreatFail:
		status.Failed, status.Held, status.HeldSince = status.Failed+1, 0, nil
	case !status.Waived:
		status.Held, status.HeldSince = status.Held+1, cmp.Or(status.HeldSince, &measurement.At)
	}
	run.Checks = append([]v1alpha1.CheckStatus{status}, run.Checks...)
	t.align(run)
	t.Judge(run)
}

// align keeps the first record of each of the template's checks, in its order. The template may have been edited.
func (t *Template) align(run *v1alpha1.AnalysisRun) {
	checks := make([]v1alpha1.CheckStatus, len(t.Checks))
	for i, check := range t.Checks {
		// No measurement would come to end its wait.
		if checks[i] = StatusOf(run, check.Name); check.done(run, checks[i]) {
			checks[i].Held, checks[i].HeldSince = 0, nil
		}
	}
	run.Checks = checks
}

func (c *Check) done(run *v1alpha1.AnalysisRun, status v1alpha1.CheckStatus) bool {
	return run.Role != v1alpha1.RoleBackground && (status.Passed >= c.Count || status.Waived)
}

// Treatment says what a measurement with a verdict counts as in a release.
func (c *Check) Treatment(verdict v1alpha1.Verdict) v1alpha1.Treatment {
	return map[v1alpha1.Verdict]v1alpha1.Treatment{
		v1alpha1.VerdictPassed: v1alpha1.TreatPass, v1alpha1.VerdictFailed: v1alpha1.TreatFail, v1alpha1.VerdictNoData: c.OnNoData, v1alpha1.VerdictError: c.OnError,
	}[verdict]
}

// lastFailure is the last measurement's message, unless the limit has been lowered since a failure.
func (c *Check) lastFailure(status v1alpha1.CheckStatus) string {
	for _, measurement := range slices.Backward(status.Measurements) {
		if c.Treatment(measurement.Verdict) == v1alpha1.TreatFail {
			return measurement.Message
		}
	}
	return text.Count(status.Failed, "earlier measurement") + " failed"
}

// Judge sets a run's verdict from its counts. A failure is final.
func (t *Template) Judge(run *v1alpha1.AnalysisRun) {
	if run.Verdict == v1alpha1.VerdictFailed {
		return
	}
	if len(run.Checks) > 0 {
		t.align(run)
	}
	var held v1alpha1.Verdict
	var why, waived string
	var passed, needed int64
	for _, check := range t.Checks {
		status := StatusOf(run, check.Name)
		last := lastOf(status)
		if status.Waived {
			waived += fmt.Sprintf("; check %q was waived", check.Name)
		} else {
			passed, needed = passed+int64(min(status.Passed, check.Count)), needed+int64(check.Count)
		}
		switch {
		case status.Failed > check.FailureLimit:
			run.Verdict, run.Message = v1alpha1.VerdictFailed, fmt.Sprintf("check %q failed: %s", check.Name, check.lastFailure(status))
			return
		case status.Held > 0 && held == "":
			held, why = last.Verdict, fmt.Sprintf("check %q is inconclusive: %s", check.Name, last.Message)
		}
	}
	verdict := v1alpha1.VerdictRunning
	if passed == needed {
		verdict = v1alpha1.VerdictPassed
	}
	run.Verdict, run.Message = cmp.Or(held, verdict), cmp.Or(why, fmt.Sprintf("%d of %d measurements passed%s", passed, needed, waived))
}

// LimitHolds fails a run if one of its checks has been inconclusive for its holdTimeout. It returns when one next will have been.
func (t *Template) LimitHolds(run *v1alpha1.AnalysisRun, now time.Time) (next time.Time) {
	for _, check := range t.Checks {
		status := StatusOf(run, check.Name)
		// After a stop of the clock, the check gets one more measurement.
		if last := lastOf(status); status.HeldSince == nil || last.At.Before(run.Since) || run.Verdict == v1alpha1.VerdictFailed {
			continue
		}
		switch end := status.HeldSince.Add(check.HoldLimit()); {
		case !now.Before(end):
			run.Verdict, run.Message = v1alpha1.VerdictFailed, fmt.Sprintf("check %q was inconclusive for %s: %s", check.Name, check.HoldLimit(), lastOf(status).Message)
			return time.Time{}
		case next.IsZero() || end.Before(next):
			next = end
		}
	}
	return next
}

// Interrupt records that a run's clock stops because the canary has lost its pods. Each stop
// puts the next measurement off, so it counts toward holdTimeout like an inconclusive measurement.
func (t *Template) Interrupt(run *v1alpha1.AnalysisRun, now time.Time) {
	t.align(run)
	for i, check := range t.Checks {
		status := &run.Checks[i]
		if status.Waived || check.done(run, *status) || run.Verdict == v1alpha1.VerdictFailed {
			continue
		}
		status.HeldSince = cmp.Or(status.HeldSince, new(metav1.NewMicroTime(now)))
		if now.After(status.HeldSince.Add(check.HoldLimit())) {
			run.Verdict = v1alpha1.VerdictFailed
			run.Message = fmt.Sprintf("check %q could not be measured for %s: the canary keeps losing all its ready pods", check.Name, check.HoldLimit())
		}
	}
}

// Waive lets a run go on without the result of an inconclusive check, and reports whether there is such a check.
// In the background the check goes on being measured, and can still fail.
func (t *Template) Waive(run *v1alpha1.AnalysisRun, name string) bool {
	at := slices.IndexFunc(run.Checks, func(s v1alpha1.CheckStatus) bool { return s.Name == name && s.Held > 0 })
	if at < 0 || run.Verdict == v1alpha1.VerdictFailed {
		return false
	}
	run.Checks[at].Waived, run.Checks[at].Held, run.Checks[at].HeldSince = true, 0, nil
	t.Judge(run)
	return true
}

// Describe puts a check's record in one line.
func Describe(status v1alpha1.CheckStatus) string {
	text := fmt.Sprintf("%s: %d passed, %d failed", status.Name, status.Passed, status.Failed)
	if status.Waived {
		text += ", waived"
	}
	if last := lastOf(status); last.Verdict != "" {
		text += fmt.Sprintf("; last measurement: %s (%s)", last.Verdict, last.Message)
	}
	return text
}

// RunID names a run in a form that fits a label.
func RunID(run *v1alpha1.AnalysisRun) string {
	return names.Digest(16, run.Release, string(run.Role), fmt.Sprint(run.Step))
}
