package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"sluice.dev/sluice/api/v1alpha1"
)

// sprintf groups the digits of numbers.
func sprintf(format string, args ...any) string {
	return message.NewPrinter(language.English).Sprintf(format, args...)
}

// DescribeErrors puts both sides' failed requests in words.
func DescribeErrors(c v1alpha1.Counts) string { return compare(c, "failed") }

func compare(c v1alpha1.Counts, what string) string {
	return sprintf("canary %d of %d %s%s, stable %d of %d%s", c.Canary.Bad, c.Canary.Requests, what, percent(c.Canary), c.Stable.Bad, c.Stable.Requests, percent(c.Stable))
}

func percent(c v1alpha1.Count) string {
	switch share := 100 * rate(c); {
	case c.Requests == 0:
		return ""
	case share > 0 && share < 0.05:
		return fmt.Sprintf(" (%.3f%%)", share)
	default:
		return fmt.Sprintf(" (%.1f%%)", share)
	}
}

func describe(signal v1alpha1.Signal) string {
	switch c := signal.Counts; signal.Kind {
	case v1alpha1.SignalLatency:
		return compare(c, "took over "+describeDuration(time.Duration(signal.BoundMillis)*time.Millisecond))
	case v1alpha1.SignalUnfinished:
		return sprintf("canary finished %d requests where its weight sent it about %d, stable finished %d", c.Canary.Requests-c.Canary.Bad, c.Canary.Requests, c.Stable.Requests)
	default:
		return DescribeErrors(c)
	}
}

// describeDuration leaves out the seconds of whole minutes.
func describeDuration(d time.Duration) string {
	if d >= time.Minute && d%time.Minute == 0 {
		return strings.TrimSuffix(d.String(), "0s")
	}
	return d.String()
}

// describePass gives the counts of the errors, and of the histogram's lowest bound.
func describePass(signals []v1alpha1.Signal) string {
	var parts []string
	if signals[0].Kind == v1alpha1.SignalErrors {
		parts = append(parts, describe(signals[0]))
	}
	if at := slices.IndexFunc(signals, func(signal v1alpha1.Signal) bool { return signal.Kind == v1alpha1.SignalLatency }); at >= 0 {
		parts = append(parts, describe(signals[at]))
	}
	if len(parts) == 0 {
		return describe(signals[0])
	}
	return strings.Join(parts, "; ")
}

func describeWeakest(signals []v1alpha1.Signal) string {
	if len(signals) == 0 {
		return "errors are ignored, and the source has counted no request's latency"
	}
	return describe(slices.MinFunc(signals, byEvidence))
}

// DescribeEvidence puts in words how near a release's judge steps are to a verdict, or returns nothing before the first of them.
func DescribeEvidence(record *v1alpha1.Judgement, release *v1alpha1.Release) (lines []string) {
	if round := record.Round; round != nil && round.Step == release.Step && round.Stage == release.Stage && len(round.For) > 0 {
		elapsed := (time.Duration(round.ElapsedMillis) * time.Millisecond).Round(time.Second)
		lines = append(lines, fmt.Sprintf("that it is fine, %s after %s: %s", progress(evidenceFor(round.For), passEvidence), describeDuration(elapsed), describeWeakest(round.For)))
	}
	if len(record.Against) > 0 {
		against := evidenceAgainst(record.Against)
		line := "that it is worse, " + progress(against, strikeEvidence(release.Restart != nil))
		if against > 1 {
			line += ": " + describe(slices.MaxFunc(record.Against, byEvidence))
		}
		lines = append(lines, line)
	}
	return lines
}

func progress(have, need float64) string { return fmt.Sprintf("%.1f of %.0f", min(have, need), need) }
