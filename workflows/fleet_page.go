package workflows

import (
	"fmt"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/text"
)

// fleetPage returns a Fleet's current details, which Temporal's UI renders as Markdown.
func fleetPage(at fleet.Progress) string {
	paragraphs := []string{"**" + text.Markdown(strings.TrimPrefix(fmt.Sprintf("%s: %s", at.Phase, at.Title), ": ")) + "**"}
	if at.Message != at.Title {
		paragraphs = append(paragraphs, text.Markdown(at.Message))
	}
	waves := make([]string, len(at.Waves))
	for i, wave := range at.Waves {
		if waves[i] = wave; int(at.Wave) == i+1 && at.Stage != v1alpha1.FleetFinished {
			waves[i] += " ← now"
		}
	}
	return strings.Join(append(paragraphs, bullets(waves)), "\n\n")
}
