// Package condition sets the conditions by which Flux, Helm and other users of kstatus read an object's phase.
package condition

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

// List is the conditions of one generation of an object, at a moment.
type List struct {
	Conditions *[]metav1.Condition
	Generation int64
	Now        time.Time
}

// Set sets one condition.
func (l List) Set(kind string, holds bool, reason, message string) {
	value := metav1.ConditionFalse
	if holds {
		value = metav1.ConditionTrue
	}
	meta.SetStatusCondition(l.Conditions, metav1.Condition{
		Type: kind, Status: value, Reason: reason, Message: message,
		ObservedGeneration: l.Generation, LastTransitionTime: metav1.NewTime(l.Now.Truncate(time.Second)),
	})
}

// SetPhase sets Ready. Reconciling and Stalled are present only while they are true.
func (l List) SetPhase(phase v1alpha1.Phase, reason, message string) {
	abnormal := func(kind string, holds bool) {
		if holds {
			l.Set(kind, true, reason, message)
		} else {
			meta.RemoveStatusCondition(l.Conditions, kind)
		}
	}
	ready, stalled := phase == v1alpha1.PhaseHealthy, phase == v1alpha1.PhaseStalled || phase == v1alpha1.PhaseAborted
	l.Set(v1alpha1.ConditionReady, ready, reason, message)
	abnormal(v1alpha1.ConditionReconciling, !ready && !stalled)
	abnormal(v1alpha1.ConditionStalled, stalled)
}
