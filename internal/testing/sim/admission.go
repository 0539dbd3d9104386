package sim

import (
	"errors"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Policies says which of Sluice's admission policies the cluster has.
type Policies string

// The values of Policies.
const (
	OnChange   Policies = "OnChange"
	Always     Policies = "Always"
	NoPolicies Policies = "None"
)

// admit stands in for the admission policies. It holds workloads as they do. Of a guarded Service or
// route it only keeps the spec, which is what they do with a manifest that has not changed. Those of
// Always let a route's manifest through while the canary gets no requests, and the probe is then lost.
func (c *Cluster) admit(was *object, is fields) (fields, error) {
	labels := was.view.GetLabels()
	switch {
	case c.config.Policies == NoPolicies || at(is, "metadata", "labels")[v1alpha1.LabelHold] == v1alpha1.HoldLifted:
		return is, nil
	case was.kind == write.Deployment:
		return c.hold(was, is)
	case was.kind == write.StatefulSet:
		return c.holdPartition(was, is)
	case c.config.Policies == Always && was.kind == write.HTTPRoute && was.view.GetAnnotations()[v1alpha1.AnnotationRelease] == "":
		return is, nil
	case labels[v1alpha1.LabelGuarded] != "" && (was.kind == write.Service || was.kind == write.HTTPRoute):
		kept := merge(is, fields{"spec": nil})
		kept["spec"] = was.fields["spec"]
		return kept, nil
	default:
		return is, nil
	}
}

func (c *Cluster) hold(was *object, is fields) (fields, error) {
	d, rollout := viewOf[*workload.Workload](was), c.Rollout()
	if d.AdoptedBy() == "" && (rollout == nil || rollout.DeletionTimestamp != nil) {
		return is, nil
	}
	mustPause := d.Paused || !reflect.DeepEqual(at(was.fields, "spec", "template"), at(is, "spec", "template"))
	switch {
	case !mustPause || at(is, "spec")["paused"] == true:
		return is, nil
	case c.config.Policies == OnChange:
		return merge(is, fields{"spec": fields{"paused": true}}), nil
	default:
		return nil, apierrors.NewForbidden(write.Deployment.GroupResource(), d.Name, errors.New("Sluice holds this Deployment")) //nolint:staticcheck // The policy's own words.
	}
}

// holdPartition keeps the partition of a StatefulSet on hold, and puts one with a new template on hold.
func (c *Cluster) holdPartition(was *object, is fields) (fields, error) {
	set, rollout := viewOf[*workload.Workload](was), c.Rollout()
	if set.AdoptedBy() == "" && (rollout == nil || rollout.DeletionTimestamp != nil) {
		return is, nil
	}
	wanted := int64(set.Stateful.Partition)
	if !reflect.DeepEqual(at(was.fields, "spec", "template"), at(is, "spec", "template")) {
		wanted = workload.HeldPartition
	} else if !set.Paused {
		return is, nil
	}
	switch partition := at(is, "spec", "updateStrategy", "rollingUpdate")["partition"]; {
	case partition == wanted || partition == int64(workload.HeldPartition):
		return is, nil
	case c.config.Policies == OnChange:
		return merge(is, fields{"spec": fields{"updateStrategy": fields{"rollingUpdate": fields{"partition": wanted}}}}), nil
	default:
		return nil, apierrors.NewForbidden(write.StatefulSet.GroupResource(), set.Name, errors.New("Sluice holds this StatefulSet")) //nolint:staticcheck // The policy's own words.
	}
}
