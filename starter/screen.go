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

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/text"
)

// screen shows something that changes: as a page that is redrawn on a terminal, and as plain lines elsewhere.
type screen struct {
	out io.Writer
	// size is nil when out is not a terminal.
	size                   func() (width, height int, err error)
	good, busy, bad, faint lipgloss.Style
	// last is what was printed last, and rows is its height on the terminal.
	last string
	rows int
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

// redraw replaces the last page on a terminal with another.
func (s *screen) redraw(page string) error {
	var erase string
	if s.rows > 0 {
		erase = fmt.Sprintf("\x1b[%dA\x1b[J", s.rows)
	}
	page, s.rows = s.fit(page)
	return s.printNew(erase, page)
}

// fit cuts a page to the terminal's height, because the cursor cannot go back above the top.
// It also returns the number of rows that the page takes once the terminal has wrapped its long lines.
func (s *screen) fit(page string) (_ string, rows int) {
	lines := strings.Split(page, "\n")
	width, height, err := s.size()
	if err != nil || width < 1 || height < 3 {
		return page, len(lines)
	}
	for i, line := range lines {
		needs := max((lipgloss.Width(line)+width-1)/width, 1)
		if rows+needs > height-2 {
			return strings.Join(append(lines[:i], fmt.Sprintf("(%d more)", len(lines)-i)), "\n"), rows + 1
		}
		rows += needs
	}
	return page, rows
}

// printLine prints a line with the time, unless it is the same as the last.
func (s *screen) printLine(line string, now time.Time) error {
	return s.printNew(now.Format(time.TimeOnly)+" ", line)
}

func (s *screen) printNew(prefix, text string) error {
	if text == s.last {
		return nil
	}
	s.last = text
	_, err := fmt.Fprintln(s.out, prefix+text)
	return err
}

// clock shows a time in the user's zone.
func clock(at time.Time) string { return at.Local().Format(time.DateTime + " MST") }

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
