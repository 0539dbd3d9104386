package reconcile

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/internal/adapter/kube"
)

// MaxPasses is enough passes for any plan, unless another controller keeps undoing its writes.
const MaxPasses = 40

// maxConflicts is how many passes in a row may meet a conflict. After that it is for the workflow to try again, later.
const maxConflicts = 12

// ErrAgain is returned by a pass that has made progress, and that another must follow.
var ErrAgain = errors.New("another pass must follow")

// ErrNotConverging says that the passes have run out.
var ErrNotConverging = errors.New("its objects keep changing; another controller may be undoing Sluice's writes")

// Retry is the one retry loop. It repeats a pass that returns ErrAgain, or whose write has failed because what it
// had read was out of date. When it gives up, it returns that failure or else ErrNotConverging.
func (k Kube) Retry(ctx context.Context, maxPasses int, pass func() error) error {
	var conflicts, outdated int
	for passes := 1; ; passes++ {
		err := pass()
		switch {
		case apierrors.IsConflict(err):
			conflicts, outdated = conflicts+1, outdated+1
		case kube.Outdated(err):
			conflicts, outdated = 0, outdated+1
		case errors.Is(err, ErrAgain):
			conflicts, outdated, err = 0, 0, nil
		default:
			return err
		}
		if passes == maxPasses || conflicts == maxConflicts {
			return cmp.Or(err, ErrNotConverging)
		}
		// Short plans and single conflicts are common, and go on at once.
		if backoff := max(outdated-2, passes-maxPasses/2); backoff > 0 {
			k.Sleep(ctx, time.Duration(backoff)*10*time.Millisecond)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}
