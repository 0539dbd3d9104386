// Package releasepolicy decides what ReleasePolicies mean for a Rollout: whether they cover it, which defaults
// it gets, when it may start a release, and who is next under a cap.
package releasepolicy

import (
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/stall"
)

// ReasonInvalid is the reason of a policy that has a mistake, and of the Rollouts whose releases it then blocks.
const ReasonInvalid = "ReleasePolicyInvalid"

// Check returns a policy's mistakes.
func Check(policy *v1alpha1.ReleasePolicy) (mistakes []stall.Mistake) {
	checkSelector := func(field string, selector *metav1.LabelSelector) {
		if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
			mistakes = append(mistakes, stall.Mistake{Field: field, Message: fmt.Sprintf("%v; write it as you would a Deployment's selector", err)})
		}
	}
	checkSelector("spec.namespaceSelector", policy.Spec.NamespaceSelector)
	checkSelector("spec.selector", policy.Spec.Selector)
	for i, window := range policy.Spec.Windows {
		if loadZone(window.Zone) == nil {
			mistakes = append(mistakes, stall.Mistake{Field: fmt.Sprintf("spec.windows[%d].zone", i),
				Message: fmt.Sprintf("%q is not a time zone; use a name from the IANA database, such as Europe/Berlin or UTC", window.Zone)})
		}
	}
	return mistakes
}

func invalid(policy *v1alpha1.ReleasePolicy) *stall.Problem {
	if mistakes := Check(policy); len(mistakes) > 0 {
		return stall.Problemf(ReasonInvalid, "ReleasePolicy %s allows no release to start until its %s is corrected: %s", policy.Name, mistakes[0].Field, mistakes[0].Message)
	}
	return nil
}

// Covering returns the policies that cover a Rollout, whose namespace has some labels.
func Covering(policies []*v1alpha1.ReleasePolicy, rollout *v1alpha1.Rollout, namespace labels.Set) []*v1alpha1.ReleasePolicy {
	return list.Filter(policies, func(policy *v1alpha1.ReleasePolicy) bool {
		return matches(policy.Spec.NamespaceSelector, namespace) && matches(policy.Spec.Selector, rollout.Labels)
	})
}

// matches takes a selector with a mistake to match everything, so that a typo cannot lift a freeze.
func matches(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(set)
}

// Problem returns what is wrong with the policies that cover a Rollout, or nil.
func Problem(policies []*v1alpha1.ReleasePolicy) *stall.Problem {
	_, problem := Defaults(policies)
	return problem
}

// Defaults returns all the defaults that some policies give. They are nil if there are none, or if there is a problem.
func Defaults(policies []*v1alpha1.ReleasePolicy) (*v1alpha1.Defaults, *stall.Problem) {
	m := merger{givenBy: map[string]string{}}
	var merged v1alpha1.Defaults
	for _, policy := range policies {
		if problem := invalid(policy); problem != nil {
			return nil, problem
		}
		given := policy.Spec.Defaults.DeepCopy()
		take(&m, policy, "steps", &merged.Steps, given.Steps)
		take(&m, policy, "confirm", &merged.Confirm, given.Confirm)
		take(&m, policy, "judge", &merged.Judge, given.Judge)
		take(&m, policy, "standby", &merged.Standby, given.Standby)
		take(&m, policy, "notify", &merged.Notify, given.Notify)
	}
	if m.conflict != nil || len(m.givenBy) == 0 {
		return nil, m.conflict
	}
	return &merged, nil
}

// merger remembers which policy has given each default.
type merger struct {
	givenBy  map[string]string
	conflict *stall.Problem
}

func take[T any](m *merger, policy *v1alpha1.ReleasePolicy, field string, into *T, given T) {
	switch earlier := m.givenBy[field]; {
	case reflect.ValueOf(given).IsZero():
	case earlier != "":
		m.conflict = stall.Problemf("ReleasePolicyConflict",
			"The ReleasePolicies %s and %s both cover this Rollout and both give spec.defaults.%s; remove it from one of them, or narrow a selector", earlier, policy.Name, field)
	default:
		*into, m.givenBy[field] = given, policy.Name
	}
}
