package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Stateful describes the StatefulSet that a cluster runs in place of the Deployment.
type Stateful struct {
	Parallel bool
	Start    int
}

func (s Stateful) spec() fields {
	policy := map[bool]string{true: "Parallel", false: "OrderedReady"}[s.Parallel]
	return parse(fmt.Sprintf("{serviceName: web-headless, podManagementPolicy: %s, ordinals: {start: %d}, progressDeadlineSeconds: null, "+
		"updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}}", policy, s.Start))
}

// syncStatefulSets follows the real controller. It makes a missing pod from the current revision below the partition, and
// from the template's above it. Once every pod has the template's revision and is ready, that becomes the current one.
func (c *Cluster) syncStatefulSets() {
	for _, stored := range c.api.list(write.StatefulSet) {
		set := viewOf[*workload.Workload](stored)
		update := c.updateRevision(stored)
		current := cmp.Or(viewOf[*revision.Revision](c.api.get(write.Revision, set.Stateful.Current)), update)
		c.syncOrdinals(stored, current, update)

		var ready, updated int32
		for _, pod := range c.Pods() {
			if pod.Ready {
				ready++
			}
			if pod.Live() && pod.Labels[workload.RevisionLabel] == update.Name {
				updated++
			}
		}
		// The admission policies keep the current revision of a StatefulSet that is on hold with no replicas.
		if kept := set.Replicas == 0 && set.Paused && c.config.Policies != NoPolicies; !kept && min(ready, updated) >= set.Replicas {
			current = update
		}
		must(c.api.patch(kubernetes, write.StatefulSet, set.Name, fields{"status": fields{
			"observedGeneration": set.Generation, "availableReplicas": int64(ready), "currentRevision": current.Name, "updateRevision": update.Name,
		}}))
	}
}

// updateRevision finds or makes the controller's revision of the template.
func (c *Cluster) updateRevision(stored *object) *revision.Revision {
	set, number := viewOf[*workload.Workload](stored), int64(1)
	var found *revision.Revision
	for _, own := range viewsOf[*revision.Revision](c.api.list(write.Revision)) {
		// It claims only those that the StatefulSet's selector matches.
		if own.Labels["app"] != app {
			continue
		}
		number = max(number, own.Number+1)
		if own.Template.Equal(set.Template) && (found == nil || own.Number > found.Number) {
			found = own
		}
	}
	if found != nil {
		return found
	}
	created, err := c.api.create(kubernetes, write.Revision, fields{
		"metadata": fields{"name": set.Name + "-" + names.Digest(9, set.Template.Digest()), "labels": fields{"app": app}, "ownerReferences": ownedBy(stored)},
		"revision": number, "data": fields{"spec": fields{"template": merge(at(stored.fields, "spec", "template"), fields{"$patch": "replace"})}},
	})
	must(nil, err)
	return viewOf[*revision.Revision](created)
}

// syncOrdinals creates the missing pods, deletes those beyond the replicas, and then replaces one from the partition on.
func (c *Cluster) syncOrdinals(stored *object, current, update *revision.Revision) {
	set, ordered := viewOf[*workload.Workload](stored), at(stored.fields, "spec")["podManagementPolicy"] != "Parallel"
	name := func(index int32) string { return fmt.Sprint(set.Name, "-", set.Stateful.Start+index) }
	pods, beyond := make([]*workload.Pod, set.Replicas), c.Pods()
	for index := range set.Replicas {
		pod := viewOf[*workload.Pod](c.api.get(write.Pod, name(index)))
		if pod == nil {
			from := map[bool]*revision.Revision{true: current, false: update}[index < set.Stateful.Partition]
			template := merge(from.Template.Fields(), fields{"metadata": fields{"labels": fields{workload.RevisionLabel: from.Name}}})
			pod = c.startPod(name(index), stored, template, from.Template.Copies)
		}
		if ordered && !pod.Ready {
			return
		}
		pods[index], beyond = pod, slices.DeleteFunc(beyond, func(other *workload.Pod) bool { return other == pod })
	}
	slices.SortFunc(beyond, func(a, b *workload.Pod) int { return ordinalOf(b) - ordinalOf(a) })
	for _, pod := range beyond {
		if pod.Live() {
			c.stopPod(pod, kubernetes)
		}
		if ordered {
			return
		}
	}
	for index := set.Replicas - 1; index >= set.Stateful.Partition; index-- {
		switch pod := pods[index]; {
		case pod.Live() && pod.Labels[workload.RevisionLabel] != update.Name:
			c.stopPod(pod, c.scaledBy[set.UID])
			return
		case !pod.Ready:
			return
		}
	}
}

func ordinalOf(pod *workload.Pod) int {
	ordinal, _ := strconv.Atoi(pod.Name[strings.LastIndex(pod.Name, "-")+1:])
	return ordinal
}
