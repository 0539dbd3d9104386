package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// The application's pods mount a ConfigMap and a Secret, which have its name and one key.
const (
	configManifests = `
---
{kind: ConfigMap, metadata: {name: web}, data: {value: c1}}
---
{kind: Secret, metadata: {name: web}, data: {value: s1}}`
	configVolumes = `[{name: settings, configMap: {name: web}}, {name: keys, secret: {secretName: web}}]`
	// VersionedConfig is the field of a Rollout's spec that lists both.
	VersionedConfig = "config: {configMaps: [web], secrets: [web]}"
)

var mounted = []v1alpha1.ConfigRef{{Kind: v1alpha1.KindSecret, Name: app}, {Kind: v1alpha1.KindConfigMap, Name: app}}

// SetConfig edits the value in the application's ConfigMap or Secret. The end of a ConfigMap's value counts like that of an image.
func (c *Cluster) SetConfig(kind write.Kind, value string) {
	must(nil, c.Patch(kind, app, "{data: {value: %q}}", value))
}

// ConfigOf returns the values that a pod has read, the Secret's and then the ConfigMap's, as in "s1 c1". It is empty until the pod has started.
func (c *Cluster) ConfigOf(pod string) string { return c.podConfig[pod] }

// Copies returns the copies of the ConfigMap and of the Secret.
func (c *Cluster) Copies() []*config.Object {
	all := viewsOf[*config.Object](slices.Concat(c.api.list(write.ConfigMap), c.api.list(write.Secret)))
	return slices.DeleteFunc(all, func(o *config.Object) bool { return o.Labels[v1alpha1.LabelConfig] == "" })
}

// readConfig stands in for the policy that points a pod at copies, and for the kubelet that reads them. It names what is missing, if anything is.
func (c *Cluster) readConfig(stamp workload.Versions) (content string, missing v1alpha1.ConfigRef) {
	var values []string
	for _, ref := range mounted {
		if version := stamp[ref]; version != "" && c.config.Policies == OnChange {
			ref = v1alpha1.ConfigVersion{ConfigRef: ref, Version: version}.Copy()
		}
		stored := c.api.get(config.Kinds[ref.Kind], ref.Name)
		if stored == nil {
			return "", ref
		}
		values = append(values, fmt.Sprint(at(stored.fields, "data")["value"]))
	}
	return strings.Join(values, " "), missing
}

// mount gives a pod its configuration and then starts it, now or when the missing object has appeared.
func (c *Cluster) mount(pod *workload.Pod, stamp workload.Versions, start func(content string)) {
	content, missing := c.readConfig(stamp)
	if content == "" {
		if c.exists(pod) {
			if c.deleted[string(missing.Kind)+missing.Name].name == sluice {
				c.violate(PodsGetTheirConfig, "pod %s needs %s, which Sluice has deleted", pod.Name, missing)
			}
			c.unmounted = append(c.unmounted, func() { c.mount(pod, stamp, start) })
		}
		return
	}
	c.podConfig[pod.Name] = content
	if len(stamp) == len(mounted) {
		if first, known := c.stampConfig[stamp.String()]; known && first != content {
			c.violate(PodsGetTheirConfig, "pod %s has read %q, and an earlier pod of its revision %q", pod.Name, content, first)
		}
		c.stampConfig[stamp.String()] = content
	}
	start(content)
}

func (c *Cluster) mountWaitingPods() {
	waiting := c.unmounted
	c.unmounted = nil
	for _, retry := range waiting {
		retry()
	}
}

// checkUnstamping is called when Sluice has written a ReplicaSet. Losing its stamp must not change what its next pod reads.
func (c *Cluster) checkUnstamping(changed change) {
	was, is := viewOf[*workload.ReplicaSet](changed.was), viewOf[*workload.ReplicaSet](changed.is)
	if was == nil || is == nil || was.Template.Equal(is.Template) || !changed.by.decided.After(c.configEdited) {
		return
	}
	before, _ := c.readConfig(was.Template.Copies)
	if after, _ := c.readConfig(is.Template.Copies); before != "" && after != before {
		c.violate(PodsGetTheirConfig, "new pods of %s got %q, and now get %q", is.Name, before, after)
	}
}

// checkConfigAtRest checks that a Healthy Rollout runs the user's content or says why not, and that no copy is left over.
func (c *Cluster) checkConfigAtRest() {
	rollout, d := c.Rollout(), c.Workload()
	if rollout == nil {
		if d.Template.Stamped() || len(d.SeenConfig()) > 0 {
			c.violate(LeavesNothingBehind, "the Rollout has gone, and the template still names copies")
		}
		return
	}
	running, _ := c.readConfig(d.Template.Copies)
	undone := slices.ContainsFunc(rollout.Status.Warnings, func(warning string) bool {
		return strings.HasPrefix(warning, "Since an undo") || (rollout.Status.Phase == v1alpha1.PhaseHealthy && strings.HasPrefix(warning, "The stable pods have no copy"))
	})
	wanted, _ := c.readConfig(nil)
	if !undone && (running != wanted || len(d.Template.Copies) != len(rollout.Spec.Config.Refs())) {
		c.violate(HealthyIsTrue, "the template names %v with %q, and the user's objects have %q", d.Template.Copies, running, wanted)
	}
	stamps := []workload.Versions{d.SeenConfig()}
	for _, r := range viewsOf[*revision.Revision](c.api.list(write.Revision)) {
		stamps = append(stamps, r.Template.Copies)
	}
	for _, pod := range c.Pods() {
		stamps = append(stamps, workload.ParseVersions(pod.Annotations[v1alpha1.AnnotationConfigCopies]))
	}
	left := map[v1alpha1.ConfigRef]bool{}
	for _, o := range c.Copies() {
		left[o.Ref()] = true
	}
	for _, stamp := range stamps {
		for _, version := range stamp.Sorted() {
			delete(left, version.Copy())
		}
	}
	if len(left) > 0 {
		c.violate(LeavesNothingBehind, "nothing uses %v", slices.SortedFunc(maps.Keys(left), workload.CompareRefs))
	}
}

// editConfig does one of the things that people and their tools do to configuration.
func (u *randomUser) editConfig() {
	kind := oneOf(u.scheduler, write.ConfigMap, write.ConfigMap, write.Secret)
	switch u.pick("edit", "edit", "edit", "revert", "touch", "edit with a template", "delete a copy", "stop listing") {
	case "edit":
		u.version++
		u.SetConfig(kind, fmt.Sprint("c", u.version, u.pick("", "", "", Slow, Crashing, NeverReady)))
	case "revert":
		u.SetConfig(kind, map[write.Kind]string{write.ConfigMap: "c1", write.Secret: "s1"}[kind])
	case "touch":
		must(nil, u.Patch(kind, app, "{metadata: {labels: {chart: v%d}}}", u.api.version))
	case "edit with a template":
		u.newTemplate()
		// Admission does this for a template that comes from a manifest.
		_ = u.Patch(u.Kind(), app, "{metadata: {annotations: {%s: null}}}", v1alpha1.AnnotationConfigSeen)
		u.Run(u.upTo(config.SettleTime))
		u.SetConfig(kind, fmt.Sprint("c", u.version))
	case "delete a copy":
		u.deleteACopy(kind)
	case "stop listing":
		if u.Patch(write.Rollout, app, "{spec: {config: null}}") == nil {
			u.Run(u.upTo(oneOf(u.scheduler, config.SettleTime, 20*config.SettleTime)))
			_ = u.Patch(write.Rollout, app, "{spec: {%s}}", VersionedConfig)
		}
	}
}

// deleteACopy deletes the copy of an original's present content, which Sluice must make again.
func (u *randomUser) deleteACopy(kind write.Kind) {
	rollout := u.Rollout()
	if rollout == nil || !config.Observed(rollout, viewsOf[*config.Object]([]*object{u.api.get(write.ConfigMap, app), u.api.get(write.Secret, app)})) {
		return
	}
	for _, o := range rollout.Status.Config.Objects {
		if name := o.Copy().Name; string(o.Kind) == kind.Name && u.Workload().Template.Copies[o.ConfigRef] == o.Version {
			u.Delete(kind, name)
			if !u.Await(20*maxDelay, func() bool { return u.api.get(kind, name) != nil }) {
				u.violate(PodsGetTheirConfig, "%s has not been made again", o.Copy())
			}
		}
	}
}
