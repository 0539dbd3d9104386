package workflows

import (
	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/phrase"
)

var revisions *activities.Revisions

// RevisionID is the ID of the Revision workflow of an adopted Deployment.
func RevisionID(key activities.Key) string { return id("revision/deployment", key) }

// Revision gives every template of an adopted Deployment a numbered ControllerRevision.
func Revision(ctx workflow.Context, key activities.Key) error {
	return serve(ctx, key, func() (next, error) {
		cuts, err := call[activities.Cuts](ctx, "Record the templates of "+key.Name, revisions.CutRevisions, key)
		if len(cuts.Created) > 0 {
			workflow.SetCurrentDetails(ctx, "Created "+phrase.Markdown(phrase.List(cuts.Created)))
		}
		return wait, err
	})
}
