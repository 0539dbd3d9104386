package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

const (
	labelWidth = 9
	barWidth   = 25
	// shownRequests is how many of a release's requests its page shows.
	shownRequests = 3
)

var holdMeanings = map[write.Kind]map[v1alpha1.HoldMode]string{
	write.Deployment: {
		v1alpha1.HoldOnChange: "the Deployment is paused while its template is not stable",
		v1alpha1.HoldAlways:   "the Deployment is always paused",
	},
	write.StatefulSet: {
		v1alpha1.HoldOnChange: "the StatefulSet's partition holds it while its template is not stable",
		v1alpha1.HoldAlways:   "the StatefulSet's partition always holds it",
	},
}

// page is the rows of `sluice status`, each with a label.
type page struct {
	*screen
	rows []string
}

// add gives the label to the first of some texts.
func (p *page) add(label string, texts ...string) {
	for _, text := range texts {
		if p.size != nil {
			if width, _, err := p.size(); err == nil && width > 2*labelWidth && lipgloss.Width(text) >= width-labelWidth {
				text = p.faint.UnsetFaint().Width(width - labelWidth - 1).Render(text)
			}
		}
		p.addUnwrapped(label, text)
		label = ""
	}
}

// addUnwrapped is for what people copy, which a line break would spoil.
func (p *page) addUnwrapped(label, text string) {
	for part := range strings.SplitSeq(text, "\n") {
		p.rows = append(p.rows, p.faint.Render(fmt.Sprintf("%-*s", labelWidth, label))+strings.TrimRight(part, " "))
		label = ""
	}
}

func (s *screen) page(rollout *v1alpha1.Rollout, details details) string {
	p, status, kind := &page{screen: s}, &rollout.Status, state.WorkloadOf(rollout).Kind
	p.add("Rollout", rollout.Namespace+"/"+rollout.Name)
	p.add("Status", s.phase(status.Phase)+"  "+control.StatusMessage(rollout))
	if failure := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionRecorded); failure != nil {
		p.add("Recorded", plain(failure.Message))
	}
	if hold := status.Hold; hold != nil {
		p.add("Hold", string(hold.Mode)+"  "+s.faint.Render(holdMeanings[kind][hold.Mode]))
	}
	if m := rollout.Membership(); m != nil {
		fleet := m.Fleet.From(rollout.Namespace, v1alpha1.ClusterName(status.Cluster))
		p.add("Fleet", plain(fmt.Sprintf("%s/%s in cluster %s; the %s has version %s", fleet.Namespace, fleet.Name, fleet.Cluster, kind.Name, cmp.Or(m.Version, "none"))))
	}
	for _, side := range sidesOf(rollout) {
		p.add(side.label, plain(side.revision+"  "+details.images[side.revision]))
	}
	if status.Release != nil {
		p.addRelease(status)
	}
	for _, run := range status.Analyses {
		p.add("Analysis", plain(fmt.Sprintf("%s (%s)  %s  %s", run.Template, run.Role, run.Verdict, run.Message)))
		for _, check := range run.Checks {
			p.add("", s.marks(check)+" "+plain(analysis.Describe(check)))
		}
	}
	if standby := status.Standby; standby != nil {
		p.add("Standby", plain(fmt.Sprintf("%s of %s until %s", text.Count(standby.Replicas, "pod"), standby.Revision, clock(standby.Until.Time))))
	}
	for _, drain := range status.Draining {
		p.add("Draining", plain(fmt.Sprintf("%s until %s", drain.Revision, clock(drain.Until.Time))))
	}
	for _, warning := range status.Warnings {
		p.add("Warning", s.busy.Render(plain(warning)))
	}
	p.addLinks(control.Hints(rollout), details.link)
	return strings.Join(p.rows, "\n")
}

// addLinks ends a page with the commands that apply, and the workflow's page in Temporal's UI.
func (p *page) addLinks(hints []control.Hint, link string) {
	label := "Commands"
	for _, hint := range hints {
		p.addUnwrapped(label, p.faint.Render(hint.Purpose+": ")+plain(hint.Command))
		label = ""
	}
	if link != "" {
		p.addUnwrapped("Temporal", plain(link))
	}
}

func (p *page) addRelease(status *v1alpha1.RolloutStatus) {
	r := status.Release
	p.add("Release", plain(fmt.Sprintf("%s  %s → %s  %s", r.ID, r.From.Revision, r.To.Revision, r.Outcome)))
	p.add("Started", fmt.Sprintf("%s, %s ago", clock(r.StartedAt.Time), age(r.StartedAt.Time, time.Now())))
	if r.TrafficRouting != "" {
		p.add("Routing", plain("shared, by TrafficRouting "+string(r.TrafficRouting)))
	}
	if r.Active() {
		p.add("Weight", fmt.Sprintf("%s  requested %d%%, confirmed %d%%", p.bar(status), status.RequestedWeight, status.ConfirmedWeight))
	}
	if pods := status.Pods; pods != nil {
		stable := fmt.Sprint(pods.StableReady)
		if r.Shrunk && r.Unwind == nil {
			stable += fmt.Sprint(" of ", pods.StableWanted)
		}
		p.add("Pods", fmt.Sprintf("stable %s ready, canary %d of %d ready", stable, pods.CanaryReady, pods.CanaryWanted))
	}
	if tally := status.Confirmation; tally != nil {
		p.add("Proxies", plain(tally.Message)+p.faint.Render(plain(strings.TrimSuffix("  evidence: "+string(tally.Evidence), "  evidence: "))))
		for _, proxy := range tally.Lagging {
			p.add("", p.busy.Render(plain(proxy.Name))+" "+plain(proxy.Detail))
		}
	}
	p.add("Steps", p.steps(r))
	p.addJudge(status)
	requests, label := list.Filter(status.Log, func(e v1alpha1.LogEntry) bool { return e.Release == r.ID && !e.Action.IsOutcome() }), "Requests"
	for _, e := range requests[max(len(requests)-shownRequests, 0):] {
		p.add(label, p.faint.Render(clock(e.At.Time))+"  "+plain(control.WithReason(control.Who(e)+" "+control.What(e), e)))
		label = ""
	}
}

func (p *page) addJudge(status *v1alpha1.RolloutStatus) {
	r, record := status.Release, status.CurrentJudgement()
	stepping := r.Position().Course == v1alpha1.Stepping
	switch {
	case record == nil:
	case record.NotWatched != "" && stepping:
		p.add("Judge", p.busy.Render("not watched")+": "+plain(record.NotWatched))
	case record.Source != "":
		p.add("Judge", plain(judge.DescribeErrors(record.Errors))+p.faint.Render(plain("  counted by "+record.Source)))
		for _, note := range record.Notes {
			p.add("", p.faint.Render(plain(note)))
		}
		if stepping {
			p.add("Evidence", judge.DescribeEvidence(record, r)...)
		}
	}
	var verdicts []string
	for _, verdict := range r.Verdicts {
		verdicts = append(verdicts, plain(release.DescribeVerdict(r, verdict)))
	}
	p.add("Verdicts", verdicts...)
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
func (s *screen) bar(status *v1alpha1.RolloutStatus) string {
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
