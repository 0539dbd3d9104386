package activities

import (
	"go.temporal.io/sdk/temporal"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Conflict is the type of an activity's failure when another writer has kept changing its objects first.
const Conflict = "Conflict"

// Classify gives an activity's error the type by which its workflow knows it. Every activity's error passes through it.
func Classify(err error) error {
	if apierrors.IsConflict(err) {
		return temporal.NewApplicationError(err.Error(), Conflict)
	}
	return err
}
