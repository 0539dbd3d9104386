// Package control holds the rules for what a person may ask of a Rollout: pause, promote, abort, retry, restart
// and undo. Each rule takes the stored objects, and returns the writes that carry the request out or a Refusal.
package control

import (
	"cmp"
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
)

// FieldManager is the name under which a request changes a Deployment. It differs from the worker's, because
// the admission policies let the worker's writes through, and a new template would then ship with no steps.
const FieldManager = "sluice-cli"

// Refusal says why a request cannot be carried out, and what to do instead. Asking again gives the same
// answer until the objects change.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// StatusMessage returns the message in a Rollout's status on one line, or says that no worker has written one.
func StatusMessage(rollout *v1alpha1.Rollout) string {
	return cmp.Or(text.Line(rollout.Status.Message, 1024), "No worker has reconciled this Rollout yet; if that lasts, run `sluice doctor`")
}
