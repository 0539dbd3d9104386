package policy

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Monitor is a view of one of the Prometheus Operator's ServiceMonitors. It selects Services by their labels, so a twin needs no copy of it.
type Monitor struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Selector          metav1.LabelSelector `json:"selector"`
		NamespaceSelector struct {
			Any        bool     `json:"any"`
			MatchNames []string `json:"matchNames"`
		} `json:"namespaceSelector"`
		JobLabel     string   `json:"jobLabel"`
		TargetLabels []string `json:"targetLabels"`
	} `json:"spec"`
}

// Namespaces returns those in which the monitor looks for Services. metav1.NamespaceAll stands for all.
func (m *Monitor) Namespaces() []string {
	switch selector := m.Spec.NamespaceSelector; {
	case selector.Any:
		return []string{metav1.NamespaceAll}
	case len(selector.MatchNames) > 0:
		return selector.MatchNames
	default:
		return []string{m.Namespace}
	}
}

// MonitoredLabels returns those of a Service's labels by which some monitors select it, or label its series.
func MonitoredLabels(monitors []*Monitor, service *corev1.Service) labels.Set {
	var keys []string
	for _, m := range monitors {
		selector, err := metav1.LabelSelectorAsSelector(&m.Spec.Selector)
		looks := slices.Contains(m.Namespaces(), metav1.NamespaceAll) || slices.Contains(m.Namespaces(), service.Namespace)
		if err != nil || !looks || !selector.Matches(labels.Set(service.Labels)) {
			continue
		}
		keys = append(append(keys, m.Spec.JobLabel), m.Spec.TargetLabels...)
		requirements, _ := selector.Requirements()
		for _, requirement := range requirements {
			keys = append(keys, requirement.Key())
		}
	}
	needed := maps.Clone(service.Labels)
	maps.DeleteFunc(needed, func(key, _ string) bool { return !slices.Contains(keys, key) })
	return needed
}
