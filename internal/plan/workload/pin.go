package workload

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
)

// The labels by which Kubernetes' controllers tell the pods of two revisions apart.
const (
	HashLabel     = "pod-template-hash"
	RevisionLabel = "controller-revision-hash"
)

// PinLabels are the labels that a pin may use. The admission policies have the same list.
var PinLabels = []string{HashLabel, RevisionLabel, v1alpha1.LabelServing}

// Leaving begins the value that such a label has on a pod that Sluice has taken out of its Services.
const Leaving = "sluice-leaving"

// PinOf returns the pin among some labels or in a selector. Both results are empty if there is none.
func PinOf(set map[string]string) (label, hash string) {
	for _, label := range PinLabels {
		if set[label] != "" {
			return label, set[label]
		}
	}
	return "", ""
}

// HashIn returns the hash of that pin.
func HashIn(set map[string]string) string {
	_, hash := PinOf(set)
	return hash
}

// WithoutPin returns a copy of some labels or of a selector, without any pin.
func WithoutPin(set map[string]string) map[string]string {
	rest := maps.Clone(set)
	maps.DeleteFunc(rest, func(key, _ string) bool { return slices.Contains(PinLabels, key) })
	return rest
}

// Hash is that of the pod's revision, also while it has been taken out of its Services.
func (p *Pod) Hash() string {
	if strings.HasPrefix(p.Labels[RevisionLabel], Leaving) {
		return p.Annotations[v1alpha1.AnnotationLeftRevision]
	}
	return cmp.Or(p.Labels[HashLabel], p.Labels[RevisionLabel])
}

// TakenOut returns the value of the label by which Sluice keeps the pod out of its Services, or nothing.
func (p *Pod) TakenOut() string {
	for _, label := range PinLabels {
		if strings.HasPrefix(p.Labels[label], Leaving) {
			return p.Labels[label]
		}
	}
	return ""
}
