package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/text"
)

const (
	labelWidth = 9
	barWidth   = 25
)

// screen shows a Rollout: as a page that is redrawn on a terminal, and as plain lines elsewhere.
type screen struct {
	out io.Writer
	// size is nil when out is not a terminal.
	size                   func() (width, height int, err error)
	good, busy, bad, faint lipgloss.Style
	last                   string
}

func newScreen(out io.Writer) *screen {
	style := lipgloss.NewRenderer(out).NewStyle()
	s := &screen{
		out: out, faint: style.Faint(true),
		good: style.Foreground(lipgloss.Color("2")), busy: style.Foreground(lipgloss.Color("3")), bad: style.Foreground(lipgloss.Color("1")),
	}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.size = func() (int, int, error) { return term.GetSize(int(file.Fd())) }
	}
	return s
}

// update shows a new version of the Rollout, unless it looks like the last.
func (s *screen) update(rollout *v1alpha1.Rollout, now time.Time) error {
	text, prefix := line(rollout), now.Format(time.TimeOnly)+" "
	if s.size != nil {
		text, prefix = s.page(rollout), ""
		if _, height, err := s.size(); err == nil && height > 1 {
			// The cursor cannot go back above the top of the terminal.
			text = s.faint.UnsetFaint().MaxHeight(height - 1).Render(text)
		}
		if s.last != "" {
			prefix = fmt.Sprintf("\x1b[%dA\x1b[J", lipgloss.Height(s.last))
		}
	}
	if text == s.last {
		return nil
	}
	s.last = text
	_, err := fmt.Fprintln(s.out, prefix+text)
	return err
}

// plain keeps text from the cluster from acting on the terminal.
func plain(words string) string { return text.Line(words, 1024) }

func proxyCount(tally *v1alpha1.Confirmation) string {
	switch {
	case tally == nil:
		return ""
	case tally.Expected > 0:
		return fmt.Sprintf("%d/%d", tally.Confirmed, tally.Expected)
	case tally.Result == v1alpha1.ResultUnverifiable:
		return "unverified"
	default:
		return ""
	}
}

func line(rollout *v1alpha1.Rollout) string {
	status := rollout.Status
	text := fmt.Sprintf("%-11s", cmp.Or(status.Phase, "Unknown"))
	if status.Release.Active() {
		text += fmt.Sprintf(" step %s  requested %3d%%  confirmed %3d%%  proxies %s ",
			plain(status.Step), status.RequestedWeight, status.ConfirmedWeight, cmp.Or(proxyCount(status.Confirmation), "-"))
	}
	return text + " " + control.StatusMessage(rollout)
}

func (s *screen) page(rollout *v1alpha1.Rollout) string {
	var rows []string
	add := func(label, text string) {
		if s.size != nil {
			if width, _, err := s.size(); err == nil && width > 2*labelWidth && lipgloss.Width(text) >= width-labelWidth {
				text = s.faint.UnsetFaint().Width(width - labelWidth - 1).Render(text)
			}
		}
		for part := range strings.SplitSeq(text, "\n") {
			rows = append(rows, s.faint.Render(fmt.Sprintf("%-*s", labelWidth, label))+strings.TrimRight(part, " "))
			label = ""
		}
	}
	status := rollout.Status
	add("Rollout", rollout.Namespace+"/"+rollout.Name)
	add("Status", s.phase(status.Phase)+"  "+control.StatusMessage(rollout))
	if failure := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionRecorded); failure != nil {
		add("Recorded", plain(failure.Message))
	}
	if hold := status.Hold; hold != nil {
		add("Hold", string(hold.Mode))
	}
	if r := status.Release; r != nil {
		add("Release", plain(fmt.Sprintf("%s  %s → %s  %s", r.ID, r.From.Revision, r.To.Revision, r.Outcome)))
		if r.TrafficRouting != "" {
			add("Routing", plain("shared, by TrafficRouting "+string(r.TrafficRouting)))
		}
		if r.Active() {
			add("Weight", fmt.Sprintf("%s  requested %d%%, confirmed %d%%", s.bar(status), status.RequestedWeight, status.ConfirmedWeight))
		}
		if pods := status.Pods; pods != nil {
			add("Pods", fmt.Sprintf("stable %d ready, canary %d of %d ready", pods.StableReady, pods.CanaryReady, pods.CanaryWanted))
		}
		if tally := status.Confirmation; tally != nil {
			add("Proxies", plain(tally.Message)+s.faint.Render(plain(strings.TrimSuffix("  evidence: "+string(tally.Evidence), "  evidence: "))))
			for _, proxy := range tally.Lagging {
				add("", s.busy.Render(plain(proxy.Name))+" "+plain(proxy.Detail))
			}
		}
		add("Steps", s.steps(r))
	}
	for _, run := range status.Analyses {
		add("Analysis", plain(fmt.Sprintf("%s (%s)  %s  %s", run.Template, run.Role, run.Verdict, run.Message)))
		for _, check := range run.Checks {
			add("", s.marks(check)+" "+plain(analysis.Describe(check)))
		}
	}
	if standby := status.Standby; standby != nil {
		add("Standby", plain(fmt.Sprintf("%s of %s until %s", text.Count(standby.Replicas, "pod"), standby.Revision, standby.Until.Local().Format(time.DateTime))))
	}
	for _, drain := range status.Draining {
		add("Draining", plain(fmt.Sprintf("%s until %s", drain.Revision, drain.Until.Local().Format(time.DateTime))))
	}
	for _, warning := range status.Warnings {
		add("Warning", s.busy.Render(plain(warning)))
	}
	return strings.Join(rows, "\n")
}

func (s *screen) phase(phase v1alpha1.Phase) string {
	switch phase {
	case v1alpha1.PhaseHealthy:
		return s.good.Render(string(phase))
	case v1alpha1.PhaseProgressing, v1alpha1.PhasePaused:
		return s.busy.Render(string(phase))
	default:
		return s.bad.Render(string(cmp.Or(phase, "Unknown")))
	}
}

// marks has one sign for each of a check's last measurements.
func (s *screen) marks(check v1alpha1.CheckStatus) (text string) {
	signs := map[v1alpha1.Verdict]string{
		v1alpha1.VerdictPassed: s.good.Render("✓"), v1alpha1.VerdictFailed: s.bad.Render("✗"), v1alpha1.VerdictNoData: s.busy.Render("?"), v1alpha1.VerdictError: s.busy.Render("!"),
	}
	for _, measurement := range check.Measurements {
		text += signs[measurement.Verdict]
	}
	return text
}

// bar is solid as far as both weights agree, and shaded where the proxies have yet to follow.
func (s *screen) bar(status v1alpha1.RolloutStatus) string {
	cells := func(weight int32) int { return min(max(int(weight)*barWidth+99, 0)/100, barWidth) }
	low, high := cells(min(status.RequestedWeight, status.ConfirmedWeight)), cells(max(status.RequestedWeight, status.ConfirmedWeight))
	return s.good.Render(strings.Repeat("█", low)) + s.busy.Render(strings.Repeat("▒", high-low)) + s.faint.Render(strings.Repeat("·", barWidth-high))
}

func (s *screen) steps(r *v1alpha1.Release) string {
	var rows []string
	for number := int32(1); int(number) <= len(r.Steps)+1; number++ {
		text := plain(release.DescribeStep(v1alpha1.StepAt(r.Steps, number), r.To.Revision))
		if int(number) > len(r.Steps) {
			text = "   " + text + ", and promote it"
		} else {
			text = fmt.Sprintf("%2d %s", number, text)
		}
		switch {
		case number < r.Step || r.Outcome == v1alpha1.OutcomeSucceeded:
			text = s.good.Render("✓") + " " + text
		case number == r.Step && r.Unwind != nil:
			text = s.bad.Render("✗") + " " + text
		case number == r.Step:
			text = s.busy.Render("▸") + " " + text
		default:
			text = s.faint.Render("· " + text)
		}
		rows = append(rows, text)
	}
	return strings.Join(rows, "\n")
}
