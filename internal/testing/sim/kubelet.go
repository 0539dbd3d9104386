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

func (c *Cluster) startPod(replicaSet *object) {
	template, number := at(replicaSet.fields, "spec", "template"), c.api.version
	name, image := fmt.Sprintf("%s-%d", replicaSet.view.GetName(), number), imageOf(template)
	must(c.api.create(kubernetes, write.Pod, fields{
		"metadata": fields{"name": name, "labels": at(template, "metadata", "labels"), "annotations": at(template, "metadata", "annotations"), "ownerReferences": ownedBy(replicaSet)},
		"spec":     at(template, "spec"),
		"status":   fields{"podIP": fmt.Sprintf("10.1.%d.%d", number/256%256, number%256)},
	}))
	gated := c.GateReadiness
	c.mount(name, viewOf[*workload.ReplicaSet](replicaSet), func(config string) {
		c.runPod(name, gated, func(ending string) bool { return strings.HasSuffix(image, ending) || strings.HasSuffix(config, ending) })
	})
}

func (c *Cluster) runPod(name string, gated bool, is func(ending string) bool) {
	waiting := func(reason string, restarts int64) func() {
		return func() {
			c.setPodStatus(name, fields{"containerStatuses": []any{fields{"name": "app", "restartCount": restarts, "state": fields{"waiting": fields{"reason": reason}}}}})
		}
	}
	start := c.upTo(3 * time.Second)
	switch {
	case gated || is(NeverReady):
	case is(Crashing):
		c.after(start+10*time.Second, waiting("CrashLoopBackOff", 3))
	case is(Missing):
		c.after(start, waiting("ImagePullBackOff", 0))
	case is(Slow):
		c.after(c.upTo(2*time.Minute), func() { c.SetReady(name, true) })
	case is(Flapping):
		for turn := range 1 + 2*c.random.IntN(3) {
			c.after(start, func() { c.SetReady(name, turn%2 == 0) })
			start += time.Second + c.upTo(15*time.Second)
		}
	default:
		c.after(start, func() { c.SetReady(name, true) })
	}
}

// SetReady sets a pod's readiness, if the pod still exists.
func (c *Cluster) SetReady(pod string, ready bool) {
	status := map[bool]string{true: "True", false: "False"}[ready]
	c.setPodStatus(pod, fields{"conditions": []any{fields{"type": "Ready", "status": status}}})
}

func (c *Cluster) setPodStatus(name string, status fields) {
	if c.api.get(write.Pod, name) != nil {
		must(c.api.patch(kubernetes, write.Pod, name, fields{"status": status}))
	}
}

// stopPod deletes a pod, which answers no request once its preStop sleep has ended. The cause is who has asked for that.
func (c *Cluster) stopPod(pod *workload.Pod, cause writer) {
	if c.config.PreStop == 0 {
		c.stopped[pod.Name] = cause
	} else {
		c.after(c.config.PreStop, func() {
			c.stopped[pod.Name] = cause
			c.checkTraffic()
		})
	}
	must(c.api.patch(kubernetes, write.Pod, pod.Name, fields{"metadata": fields{"deletionTimestamp": c.api.timestamp(30 * time.Second)}}))
	c.after(c.config.PreStop+c.upTo(2*time.Second), func() { c.api.remove(kubernetes, c.api.get(write.Pod, pod.Name)) })
}
