package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// The stand-ins for Kubernetes' own controllers act a moment after a change, on the objects as they are then.

// controllerLag is the most that one of them takes to act.
const controllerLag = 40 * time.Millisecond

// A controller is a function that is run once for any number of changes.
type controller struct {
	sync   func()
	queued bool
}

func (c *Cluster) enqueue(ctl *controller, lag time.Duration) {
	if !ctl.queued {
		ctl.queued = true
		c.after(c.upTo(lag), func() {
			ctl.queued = false
			ctl.sync()
		})
	}
}

func (c *Cluster) wakeKubernetes(changed change) {
	if c.config.Stateful != nil && slices.Contains([]write.Kind{write.StatefulSet, write.Pod, write.Revision}, changed.object().kind) {
		c.enqueue(&c.statefulSets, controllerLag)
	}
	switch changed.object().kind {
	case write.Deployment:
		c.enqueue(&c.deployments, controllerLag)
	case write.ReplicaSet:
		c.enqueue(&c.deployments, controllerLag)
		c.enqueue(&c.replicaSets, controllerLag)
	case write.Pod:
		c.enqueue(&c.replicaSets, controllerLag)
		c.enqueue(&c.endpoints, c.config.Faults.EndpointLag+controllerLag)
	case write.ConfigMap, write.Secret:
		c.enqueue(&c.mounts, controllerLag)
	case write.Service, write.EndpointSlice:
		c.enqueue(&c.endpoints, c.config.Faults.EndpointLag+controllerLag)
	}
	if changed.is == nil || (changed.was == nil && changed.by.name == sluice) {
		c.enqueue(&c.garbage, controllerLag)
	}
}

// must is for a write that cannot fail, since nothing comes between its read and itself.
func must(_ *object, err error) {
	if err != nil {
		panic(err)
	}
}

func ownedBy(owner *object) []any {
	return []any{fields{
		"apiVersion": owner.kind.GroupVersion().String(), "kind": owner.kind.Name, "name": owner.view.GetName(), "uid": string(owner.view.GetUID()), "controller": true,
	}}
}

// syncDeployments follows the real controller in what Sluice relies on. A paused Deployment only scales, and picks an empty
// ReplicaSet if none has pods. Any other finds or makes the ReplicaSet for its template, and empties the others once that is available.
func (c *Cluster) syncDeployments() {
	for _, stored := range c.api.list(write.Deployment) {
		d := viewOf[*workload.Workload](stored)
		owned := slices.DeleteFunc(c.ReplicaSets(), func(rs *workload.ReplicaSet) bool { return workload.Owner(rs) != d.UID })
		slices.SortFunc(owned, func(a, b *workload.ReplicaSet) int { return cmp.Compare(a.UID, b.UID) })
		var current *workload.ReplicaSet
		if at := slices.IndexFunc(owned, func(rs *workload.ReplicaSet) bool { return rs.Template.Equal(d.Template) }); at >= 0 {
			current = owned[at]
		}
		active := slices.DeleteFunc(slices.Clone(owned), func(rs *workload.ReplicaSet) bool { return rs.Replicas == 0 })
		saturated := current != nil && current.Replicas == d.Replicas && current.Available == d.Replicas
		switch {
		case d.Paused && len(active) == 0 && len(owned) > 0:
			c.scale(cmp.Or(current, owned[len(owned)-1]), d.Replicas)
		case d.Paused && len(active) == 1:
			c.scale(active[0], d.Replicas)
		case saturated || d.Replicas == 0:
			for _, rs := range active {
				if rs != current || d.Replicas == 0 {
					c.scale(rs, 0)
				}
			}
		case d.Paused:
		case current == nil:
			c.createReplicaSet(stored, len(owned)+1)
		default:
			c.scale(current, d.Replicas)
		}
		must(c.api.patch(kubernetes, write.Deployment, d.Name, fields{"status": fields{"observedGeneration": d.Generation}}))
	}
}

func (c *Cluster) scale(rs *workload.ReplicaSet, replicas int32) {
	must(c.api.patch(kubernetes, write.ReplicaSet, rs.Name, fields{"spec": fields{"replicas": int64(replicas)}}))
}

func (c *Cluster) createReplicaSet(deployment *object, sequence int) {
	d := viewOf[*workload.Workload](deployment)
	hash := names.Digest(9, d.Template.Digest(), strconv.Itoa(c.api.version))
	template := merge(at(deployment.fields, "spec", "template"), fields{"metadata": fields{"labels": fields{workload.HashLabel: hash}}})
	must(c.api.create(kubernetes, write.ReplicaSet, fields{
		"metadata": fields{
			"name": d.Name + "-" + hash, "labels": at(template, "metadata", "labels"), "ownerReferences": ownedBy(deployment),
			"annotations": fields{workload.SequenceAnnotation: strconv.Itoa(sequence)},
		},
		"spec": fields{"replicas": int64(d.Replicas), "template": template},
	}))
}

// syncReplicaSets creates and deletes pods, those that are not ready first and then those that cost least, and counts them.
func (c *Cluster) syncReplicaSets() {
	all := c.Pods()
	for _, stored := range c.api.list(write.ReplicaSet) {
		rs := viewOf[*workload.ReplicaSet](stored)
		var ready, others []*workload.Pod
		for _, pod := range all {
			switch {
			case workload.Owner(pod) != rs.UID || pod.DeletionTimestamp != nil:
			case pod.Ready:
				ready = append(ready, pod)
			default:
				others = append(others, pod)
			}
		}
		slices.SortStableFunc(ready, func(a, b *workload.Pod) int { return cmp.Compare(c.deletionCost(b), c.deletionCost(a)) })
		pods := slices.Concat(ready, others)
		for range int(rs.Replicas) - len(pods) {
			c.startPod(fmt.Sprint(rs.Name, "-", c.api.version), stored, at(stored.fields, "spec", "template"), rs.Template.Copies)
		}
		for _, pod := range pods[min(int(rs.Replicas), len(pods)):] {
			c.stopPod(pod, c.scaledBy[rs.UID])
		}
		// As with the real controller, the counts are those from before its own writes.
		if !rs.Observed || int(rs.Pods) != len(pods) || int(rs.Available) != len(ready) {
			must(c.api.patch(kubernetes, write.ReplicaSet, rs.Name, fields{"status": fields{
				"observedGeneration": rs.Generation, "replicas": int64(len(pods)), "availableReplicas": int64(len(ready)),
			}}))
		}
	}
}

func (c *Cluster) deletionCost(pod *workload.Pod) int {
	text, _ := at(c.api.get(write.Pod, pod.Name).fields, "metadata", "annotations")[corev1.PodDeletionCost].(string)
	cost, _ := strconv.Atoi(text)
	return cost
}

// syncEndpoints keeps one EndpointSlice for each Service, with its ready pods.
func (c *Cluster) syncEndpoints() {
	pods := c.Pods()
	for _, stored := range c.api.list(write.Service) {
		service, endpoints := viewOf[*corev1.Service](stored), []any{}
		selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
		for _, pod := range pods {
			if pod.Ready && len(service.Spec.Selector) > 0 && selector.Matches(labels.Set(pod.Labels)) {
				endpoints = append(endpoints, fields{"addresses": []any{pod.IP}, "targetRef": fields{"kind": "Pod", "name": pod.Name, "uid": string(pod.UID)}})
			}
		}
		name := fmt.Sprintf("%s-%.8s", service.Name, service.UID)
		if c.api.get(write.EndpointSlice, name) != nil {
			must(c.api.patch(kubernetes, write.EndpointSlice, name, fields{"endpoints": endpoints}))
			continue
		}
		must(c.api.create(kubernetes, write.EndpointSlice, fields{
			"metadata":    fields{"name": name, "labels": fields{discoveryv1.LabelServiceName: service.Name}, "ownerReferences": ownedBy(stored)},
			"addressType": "IPv4", "ports": []any{fields{"name": "http", "port": int64(8080)}}, "endpoints": endpoints,
		}))
	}
}

// collectGarbage deletes the objects whose owner has gone.
func (c *Cluster) collectGarbage() {
	for _, kind := range kinds {
		for _, stored := range c.api.list(kind) {
			owners := stored.view.GetOwnerReferences()
			if len(owners) == 0 || stored.view.GetDeletionTimestamp() != nil {
				continue
			}
			if owner := c.api.objects[owners[0].Kind][owners[0].Name]; owner != nil && owner.view.GetUID() == owners[0].UID {
				continue
			}
			if kind == write.Pod {
				c.stopPod(viewOf[*workload.Pod](stored), c.scaledBy[owners[0].UID])
			} else {
				must(nil, c.api.delete(kubernetes, kind, stored.view.GetName(), nil))
			}
		}
	}
}
