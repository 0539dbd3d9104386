package workflows

import (
	"strings"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/engine/revisions"
	"sluice.dev/sluice/internal/plan/text"
)

var (
	workloads  *activities.Revisions
	components *activities.Components
)

// The kinds of object that own a history.
const (
	OwnerDeployment  = "deployment"
	OwnerStatefulSet = "statefulset"
	OwnerComponent   = "component"
)

// HistoryKey names the owner of a history.
type HistoryKey struct {
	Kind string `json:"kind"`
	activities.Key
}

// Revision keeps the history of an adopted workload or a Component: it calls the
// hook, creates and records revisions, and collects garbage.
func Revision(ctx workflow.Context, key HistoryKey) error {
	var keep any = workloads.SyncRevisions
	switch key.Kind {
	case OwnerStatefulSet:
		keep = workloads.SyncStatefulSetRevisions
	case OwnerComponent:
		keep = components.SyncComponent
	}
	return serve(ctx, key, func() (next, error) {
		record, err := retryOnConflict[revisions.Result](ctx, "Keep the history of "+key.Name, keep, key.Key)
		var news []string
		for _, line := range [][2]string{
			{"Created ", text.List(record.Created)}, {"Applied ", record.Applied},
			{"Collected ", text.List(record.Deleted)}, {"Stalled, and will try again: ", record.Stalled},
		} {
			if line[1] != "" {
				news = append(news, line[0]+text.Markdown(line[1]))
			}
		}
		workflow.SetCurrentDetails(ctx, strings.Join(news, "\n\n"))
		return wait, err
	})
}
