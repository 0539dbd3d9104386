package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/fleet"
)

// maxColumns is how many Rollouts get a column each. A larger Fleet's grid has one sign for each.
const maxColumns = 6

const unseenByHub = "The hub's worker has not acted on the last request or edit yet. If that lasts, run `sluice doctor`; `sluice abort ROLLOUT` still works in every other cluster"

func fleetMessage(shown *v1alpha1.Fleet) string {
	return cmp.Or(plain(shown.Status.Message), "No worker has reconciled this Fleet yet; if that lasts, run `sluice doctor`")
}

func (s *screen) fleetPage(shown *v1alpha1.Fleet, now time.Time) string {
	p, status := &page{screen: s}, &shown.Status
	p.add("Fleet", shown.Namespace+"/"+shown.Name)
	p.add("Status", s.phase(status.Phase)+"  "+fleetMessage(shown))
	if r := status.Release; r != nil {
		p.add("Release", plain(fmt.Sprintf("%s  %s  %s", r.ID, strings.TrimPrefix(r.Previous+" → "+r.Version, " → "), r.Outcome)))
		p.add("Started", fmt.Sprintf("%s, %s ago", clock(r.StartedAt.Time), age(r.StartedAt.Time, now)))
	}
	if len(status.Clusters) > 0 {
		p.rows = slices.Concat(p.rows, []string{""}, s.grid(status), []string{""})
	}
	label, members := "Members", status.Members()
	for _, c := range status.Clusters {
		for i, member := range c.Members {
			if member.Message != "" && i < len(members) && !strings.Contains(status.Message, member.Message) {
				p.add(label, plain(fmt.Sprintf("%s in %s: %s", members[i], c.Name, member.Message)))
				label = ""
			}
		}
	}
	if status.Phase != "" && status.ObservedGeneration < shown.Generation {
		p.add("Warning", s.busy.Render(unseenByHub))
	}
	for _, warning := range status.Warnings {
		p.add("Warning", s.busy.Render(plain(warning)))
	}
	p.addLinks(fleet.Hints(shown), status.TemporalUI)
	return strings.TrimRight(strings.Join(p.rows, "\n"), "\n")
}

// grid has a row for each cluster, and a column for each Rollout. An arrow marks where a group waits for the one before it.
func (s *screen) grid(status *v1alpha1.FleetStatus) []string {
	members := status.Members()
	compact := len(members) > maxColumns
	header := []string{"WAVE", "CLUSTER"}
	for i, group := range status.Rollouts {
		for j, name := range group {
			if header = append(header, string(name)); i > 0 && j == 0 {
				header[len(header)-1] = "→ " + string(name)
			}
		}
	}
	if compact {
		header = []string{"WAVE", "CLUSTER", "ROLLOUTS", "NOW"}
	}
	rows := [][]string{append(header, "")}
	for i := range rows[0] {
		rows[0][i] = s.faint.Render(plain(rows[0][i]))
	}
	for i, c := range status.Clusters {
		wave, note := "", ""
		if i == 0 || status.Clusters[i-1].Wave != c.Wave {
			wave, note = fmt.Sprint(c.Wave), s.waveNote(status, c.Wave)
		}
		if c.Silent {
			note = strings.TrimSpace(s.bad.Render("no answer") + "  " + note)
		}
		cells := make([]gridCell, len(members))
		for j, name := range members {
			cells[j] = s.gridCell(status.Release, &c, j, name)
		}
		row := []string{wave, plain(string(c.Name))}
		if compact {
			row = append(row, compactCells(cells, members)...)
		} else {
			for _, cell := range cells {
				row = append(row, cell.style.Render(cell.sign+" "+cell.words))
			}
		}
		rows = append(rows, append(row, note))
	}
	return align(rows)
}

// gridCell is how one member is shown. It is busy if the release is waiting for it, or has failed there.
type gridCell struct {
	sign, words string
	style       lipgloss.Style
	busy        bool
}

func (s *screen) gridCell(release *v1alpha1.FleetRelease, c *v1alpha1.ClusterStatus, index int, name v1alpha1.RolloutName) gridCell {
	member := v1alpha1.MemberStatus{State: v1alpha1.MemberUnknown}
	if index < len(c.Members) {
		member = c.Members[index]
	}
	words, shows := plain(string(member.State)), plain(cmp.Or(member.Version, c.Version, "no version"))
	if member.Weight > 0 {
		words += fmt.Sprintf(" %d%%", member.Weight)
	}
	switch member.State {
	case v1alpha1.MemberReleased, v1alpha1.MemberAnalysing:
		return gridCell{sign: "✓", words: words, style: s.good}
	case v1alpha1.MemberReverted, v1alpha1.MemberAborted:
		return gridCell{sign: "↶", words: words, style: s.good}
	case v1alpha1.MemberFailed:
		return gridCell{sign: "✗", words: words, style: s.bad, busy: true}
	case v1alpha1.MemberUnchanged:
		return gridCell{sign: "=", words: words, style: s.faint}
	case v1alpha1.MemberReleasing, v1alpha1.MemberPaused, v1alpha1.MemberReverting:
		return gridCell{sign: "▸", words: words, style: s.busy, busy: true}
	}
	switch {
	case release.Skips(c.Name, name):
		return gridCell{sign: "-", words: "Skipped", style: s.faint}
	case member.State == v1alpha1.MemberOtherVersion && member.Arriving:
		return gridCell{sign: "·", words: "Arriving", style: s.faint}
	case member.State == v1alpha1.MemberOtherVersion:
		return gridCell{sign: "?", words: "Has " + shows, style: s.busy, busy: true}
	case member.State == v1alpha1.MemberStalled || member.State == v1alpha1.MemberMissing || member.State == v1alpha1.MemberNotAgreed:
		return gridCell{sign: "!", words: words, style: s.bad, busy: true}
	default:
		return gridCell{sign: "·", words: words, style: s.faint}
	}
}

// compactCells returns one sign for each member, and the first busy member in words.
func compactCells(cells []gridCell, members []v1alpha1.RolloutName) []string {
	var signs, now string
	for i, cell := range cells {
		if signs += cell.style.Render(cell.sign); cell.busy && now == "" {
			now = cell.style.Render(plain(string(members[i])) + ": " + cell.words)
		}
	}
	return []string{signs, now}
}

// waveNote says what a wave waits for now or, failing that, what it has been told to wait for.
func (s *screen) waveNote(status *v1alpha1.FleetStatus, number int32) string {
	if r := status.Release; r.Forward() && r.Wave == number {
		switch {
		case r.Stage == v1alpha1.FleetApproving:
			return s.busy.Render("waits for approval")
		case r.BakeUntil != nil:
			return s.busy.Render("bakes until " + clock(r.BakeUntil.Time))
		}
	}
	var settings []string
	wave := status.Waves[number-1]
	if wave.Approve {
		settings = append(settings, "approve")
	}
	if wave.Parallel > 0 {
		settings = append(settings, fmt.Sprint(wave.Parallel, " at a time"))
	}
	if wave.Bake != "" {
		settings = append(settings, "bake "+plain(string(wave.Bake)))
	}
	return s.faint.Render(strings.Join(settings, ", "))
}

// align pads cells that may be coloured, which a tabwriter would count wrongly.
func align(rows [][]string) []string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		for j, cell := range row {
			lines[i] += cell + strings.Repeat(" ", widths[j]-lipgloss.Width(cell)+3)
		}
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return lines
}
