package ack

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// conditionFinished lists the reporters that have finished with a generation. It is stored on the resource, so it outlives
// every workflow, and ends with the resource or the generation.
const conditionFinished = "ReportersFinished"

// Resource is a view of something that has the Reconciled condition. Conditions stay unstructured, since most are other people's.
type Resource struct {
	metav1.ObjectMeta
	Kind       write.Kind
	Conditions []write.Fields
}

// DecodeResource returns the function that makes views of one kind.
func DecodeResource(kind write.Kind) func(map[string]any) (*Resource, error) {
	return func(object map[string]any) (*Resource, error) {
		stored := unstructured.Unstructured{Object: object}
		r := &Resource{Kind: kind, ObjectMeta: metav1.ObjectMeta{
			Namespace: stored.GetNamespace(), Name: stored.GetName(), UID: stored.GetUID(), ResourceVersion: stored.GetResourceVersion(), Generation: stored.GetGeneration(),
		}}
		conditions, _, err := unstructured.NestedSlice(object, "status", "conditions")
		for _, condition := range conditions {
			if fields, ok := condition.(write.Fields); ok {
				r.Conditions = append(r.Conditions, fields)
			}
		}
		return r, err
	}
}

// ResourceOf returns the view of a TrafficRouting.
func ResourceOf(routing *v1alpha1.TrafficRouting) *Resource {
	r := &Resource{ObjectMeta: routing.ObjectMeta, Kind: write.TrafficRouting}
	for _, condition := range routing.Status.Conditions {
		// A condition holds only text, numbers and a time.
		fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&condition)
		r.Conditions = append(r.Conditions, fields)
	}
	return r
}

func (r *Resource) key() ResourceKey {
	return ResourceKey{r.Kind.GroupResource(), types.NamespacedName{Namespace: r.Namespace, Name: r.Name}}
}

func (r *Resource) condition(kind string) write.Fields {
	if at := slices.IndexFunc(r.Conditions, func(c write.Fields) bool { return c["type"] == kind }); at >= 0 {
		return r.Conditions[at]
	}
	return nil
}

// Tracked reports whether a reporter other than Sluice's xDS server has ever reported on the resource.
func (r *Resource) Tracked() bool { return r.condition(conditionFinished) != nil }

// memoryPrefix holds the generation, which older Istio CRDs have no field for.
func (r *Resource) memoryPrefix() string { return fmt.Sprintf("Generation %d:", r.Generation) }

func (r *Resource) finished() []string {
	message, _ := r.condition(conditionFinished)["message"].(string)
	if reporters, current := strings.CutPrefix(message, r.memoryPrefix()); current {
		return strings.Fields(reporters)
	}
	return nil
}

// Reconcile returns the write that brings a resource's conditions in line with the reports and
// with the answers of its xDS clients, or nil when they are.
func (s ReportSet) Reconcile(r *Resource, clients []Answer, now time.Time) *write.Request {
	conditions, changed, stamp := slices.Clone(r.Conditions), false, now.UTC().Format(time.RFC3339)
	set := func(kind string, status metav1.ConditionStatus, reason, message string) {
		last := r.condition(kind)
		next := write.Fields{"type": kind, "status": string(status), "reason": reason, "message": message, "observedGeneration": r.Generation, "lastTransitionTime": stamp}
		if last["status"] == next["status"] && last["lastTransitionTime"] != nil {
			next["lastTransitionTime"] = last["lastTransitionTime"]
		}
		if r.Kind != write.TrafficRouting {
			next["lastProbeTime"] = stamp
		} else if last["observedGeneration"] != r.Generation || last["reason"] != reason {
			changed = true
		}
		changed = changed || last["status"] != next["status"] || last["message"] != message
		if at := slices.IndexFunc(conditions, func(c write.Fields) bool { return c["type"] == kind }); at >= 0 {
			conditions[at] = next
		} else {
			conditions = append(conditions, next)
		}
	}
	answers, finished := s.reported(r)
	if !s.Counts(r) {
		answers = nil
	}
	switch tally := Count(append(answers, clients...)); {
	case tally.Expected == 0:
		set(v1alpha1.ConditionReconciled, metav1.ConditionUnknown, ReasonNoProxies, "No running xDS server reports a proxy that uses this resource.")
	case tally.Result == v1alpha1.ResultConfirmed:
		set(v1alpha1.ConditionReconciled, metav1.ConditionTrue, tally.Reason, upToDate(tally))
	default:
		set(v1alpha1.ConditionReconciled, metav1.ConditionFalse, tally.Reason, upToDate(tally))
	}
	if s.Counts(r) {
		set(conditionFinished, metav1.ConditionTrue, "Remembered", strings.Join(append([]string{r.memoryPrefix()}, finished...), " "))
	}
	if !changed {
		return nil
	}
	status := write.Fields{"conditions": conditions}
	if r.Kind != write.TrafficRouting {
		status["observedGeneration"] = r.Generation
	}
	return new(write.PatchStatus(r.Kind, r, status, "report how many proxies are up to date"))
}

func upToDate(tally v1alpha1.Confirmation) string {
	return fmt.Sprintf("%d/%d proxies up to date.", tally.Confirmed, tally.Expected)
}
