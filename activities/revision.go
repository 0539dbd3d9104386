package activities

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/kube"
	"sluice.dev/sluice/internal/revision"
	"sluice.dev/sluice/internal/workload"
)

// Revisions holds the activities of the Revision workflow.
type Revisions struct {
	*Cluster
	Waiters Waiters
}

// Cuts names the revisions that CutRevisions created.
type Cuts struct {
	Created []string `json:"created,omitempty"`
}

// CutRevisions gives each template of an adopted Deployment a revision.
func (r *Revisions) CutRevisions(ctx context.Context, key Key) (Cuts, error) {
	defer heartbeat(ctx)()
	_, leave := r.Waiters.join(key)
	defer leave(false)

	var cuts Cuts
	// taken is the highest number whose name is known to belong to somebody else.
	var taken int64
	for failures := 0; failures < maxPasses; {
		d, cut, err := nextCut(ctx, r.Client.Live, key)
		if err != nil || cut == nil {
			return cuts, err
		}
		cut.Number = max(cut.Number, taken+1)
		write := cut.Write()
		outdated, err := r.apply(ctx, []change.Write{write})
		if kube.Refused(err) {
			r.Events.Record(change.Warning(change.Deployment, d, "RevisionRefused", "%v", err))
		}
		if err != nil {
			return cuts, err
		}
		if outdated == nil {
			cuts.Created = append(cuts.Created, write.Name)
			continue
		}
		failures++
		if apierrors.IsAlreadyExists(outdated) {
			holder, err := r.Client.Live.Revisions.Get(ctx, key.Namespace, write.Name)
			if err != nil {
				return cuts, err
			}
			if holder != nil && workload.Owner(holder) != d.UID {
				taken = cut.Number
			}
		}
	}
	return cuts, fmt.Errorf("cut a revision of Deployment %s: no free name up to %s", key, revision.Name(key.Name, taken))
}

// Due decides on the cache alone whether a Deployment lacks a revision. It is not an activity.
func (r *Revisions) Due(ctx context.Context, key Key) (Due, error) {
	_, cut, err := nextCut(ctx, r.Cache.View, key)
	return Due{Now: cut != nil}, err
}

func nextCut(ctx context.Context, view *kube.View, key Key) (*workload.Deployment, *revision.Cut, error) {
	d, err := view.Deployments.Get(ctx, key.Namespace, key.Name)
	if err != nil || d == nil || d.AdoptedBy() == "" {
		return nil, nil, err
	}
	history, err := readHistory(ctx, view, key.Namespace, d.UID, d)
	if err != nil {
		return nil, nil, err
	}
	return d, revision.Next(d, history), nil
}
