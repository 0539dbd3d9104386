package activities

import (
	"context"
	"errors"

	engine "sluice.dev/sluice/internal/engine/control"
	"sluice.dev/sluice/internal/plan/control"
)

// RequestAbort asks for an abort on behalf of whoever has cancelled the release's workflow, by the rules of `sluice abort`.
// It returns what has come of that in words. A refusal, as for a release that is committed, is an answer and no error.
func (r *Rollouts) RequestAbort(ctx context.Context, key ReleaseKey) (string, error) {
	requests := engine.Controller{Client: r.Client, Namespace: key.Namespace, InTemporal: true}
	rollout, err := requests.Rollout(ctx, key.Name)
	var result engine.Result
	if err == nil {
		result, err = requests.Ask(ctx, rollout, key.Release, control.Cancel{})
	}
	if refusal, refused := errors.AsType[control.Refusal](err); refused {
		return "it had no effect, because " + string(refusal), nil
	}
	return result.Message, err
}
