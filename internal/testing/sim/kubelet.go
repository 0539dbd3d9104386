package sim

import (
	"fmt"
	"strings"
	"time"

	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// The end of an image's name says how its pods behave. Any other image is ready within three seconds.
const (
	// Slow pods take up to two minutes to get ready.
	Slow = "-slow"
	// Flapping pods lose their readiness a few times.
	Flapping = "-flapping"
	// NeverReady pods run, and never get ready.
	NeverReady = "-never-ready"
	// Crashing pods end up in CrashLoopBackOff.
	Crashing = "-crashing"
	// Missing images cannot be pulled.
	Missing = "-missing"
	// Faulty pods get ready, and fail every analysis.
	Faulty = "-faulty"
)

func imageOf(template fields) string {
	containers, _ := at(template, "spec")["containers"].([]any)
	return containers[0].(fields)["image"].(string)
}

// startPod creates a pod from a template, which names some copies of its configuration.
func (c *Cluster) startPod(name string, owner *object, template fields, copies workload.Versions) *workload.Pod {
	number, image := c.api.version, imageOf(template)
	created, err := c.api.create(kubernetes, write.Pod, fields{
		"metadata": fields{"name": name, "labels": at(template, "metadata", "labels"), "annotations": at(template, "metadata", "annotations"), "ownerReferences": ownedBy(owner)},
		"spec":     at(template, "spec"),
		"status":   fields{"podIP": fmt.Sprintf("10.1.%d.%d", number/256%256, number%256)},
	})
	must(nil, err)
	pod, gated := viewOf[*workload.Pod](created), c.GateReadiness
	c.mount(pod, copies, func(config string) {
		c.runPod(pod, gated, func(ending string) bool { return strings.HasSuffix(image, ending) || strings.HasSuffix(config, ending) })
	})
	return pod
}

// exists reports whether a pod is still there. The successor of a StatefulSet's pod has the same name.
func (c *Cluster) exists(pod *workload.Pod) bool {
	stored := c.api.get(write.Pod, pod.Name)
	return stored != nil && stored.view.GetUID() == pod.UID
}

func (c *Cluster) runPod(pod *workload.Pod, gated bool, is func(ending string) bool) {
	after := func(d time.Duration, act func()) {
		c.after(d, func() {
			if c.exists(pod) {
				act()
			}
		})
	}
	name := pod.Name
	waiting := func(reason string, restarts int64) func() {
		return func() {
			c.setPodStatus(name, fields{"containerStatuses": []any{fields{"name": "app", "restartCount": restarts, "state": fields{"waiting": fields{"reason": reason}}}}})
		}
	}
	start := c.upTo(3 * time.Second)
	switch {
	case gated || is(NeverReady):
	case is(Crashing):
		after(start+10*time.Second, waiting("CrashLoopBackOff", 3))
	case is(Missing):
		after(start, waiting("ImagePullBackOff", 0))
	case is(Slow):
		after(c.upTo(2*time.Minute), func() { c.SetReady(name, true) })
	case is(Flapping):
		for turn := range 1 + 2*c.random.IntN(3) {
			after(start, func() { c.SetReady(name, turn%2 == 0) })
			start += time.Second + c.upTo(15*time.Second)
		}
	default:
		after(start, func() { c.SetReady(name, true) })
	}
}

// SetReady sets a pod's readiness, if the pod still exists.
func (c *Cluster) SetReady(pod string, ready bool) {
	status := map[bool]string{true: "True", false: "False"}[ready]
	c.setPodStatus(pod, fields{"conditions": []any{fields{"type": "Ready", "status": status, "lastTransitionTime": c.api.timestamp(0)}}})
}

func (c *Cluster) setPodStatus(name string, status fields) {
	if c.api.get(write.Pod, name) != nil {
		must(c.api.patch(kubernetes, write.Pod, name, fields{"status": status}))
	}
}

// stopPod deletes a pod, which answers no request once its preStop sleep has ended. The cause is who has asked for that.
func (c *Cluster) stopPod(pod *workload.Pod, cause writer) {
	if c.config.PreStop == 0 {
		c.stopped[pod.UID] = cause
	} else {
		c.after(c.config.PreStop, func() {
			c.stopped[pod.UID] = cause
			c.checkTraffic()
		})
	}
	must(c.api.patch(kubernetes, write.Pod, pod.Name, fields{"metadata": fields{"deletionTimestamp": c.api.timestamp(30 * time.Second)}}))
	c.after(c.config.PreStop+c.upTo(2*time.Second), func() { c.api.remove(kubernetes, c.api.get(write.Pod, pod.Name)) })
}
