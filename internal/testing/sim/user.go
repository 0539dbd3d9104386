package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// The manifests spell out the defaults that a real API server would fill in.
const (
	gatewayManifests = `
{kind: Gateway, metadata: {name: edge}, spec: {gatewayClassName: any, listeners: [{name: http, protocol: HTTP, port: 80}]}}
---
{kind: GatewayProxy, metadata: {name: edge}, spec: {gateway: edge, instances: {addresses: [%s]}}}
---
{kind: AnalysisTemplate, metadata: {name: errors}, spec: {checks: [
  {name: errors, interval: 10s, count: 2, onNoData: Hold, onError: Hold, http: {url: "http://checks.example"}}]}}`
	serviceManifest = `
---
{kind: Service, metadata: {name: web}, spec: {type: ClusterIP, selector: {app: web}, ports: [{name: http, protocol: TCP, port: 80, targetPort: 8080}]}}`
	routeManifest = `
---
{kind: HTTPRoute, metadata: {name: web, annotations: {sluice.dev/supported-features: "HTTPRouteRequestMirror,HTTPRouteRequestPercentageMirror"}}, spec: {
  parentRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge}],
  rules: [{matches: [{path: {type: PathPrefix, value: /}}], backendRefs: [{group: "", kind: Service, name: web, port: 80, weight: 1}]}]}}`
	deploymentManifest = `
---
{kind: Deployment, metadata: {name: web}, spec: {replicas: %d, progressDeadlineSeconds: 600, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {terminationGracePeriodSeconds: 30, containers: [{name: app, image: "web:v1"}], volumes: ` + configVolumes + `}}}}`
	rolloutDefaults = `{
  workloadRef: {kind: %s, name: web}, traffic: {service: web, routes: [{kind: HTTPRoute, name: web}]},
  confirm: {timeout: 10m, onTimeout: Abort, settle: 30s, evidence: Strongest}}`
)

func parse(text string) (parsed fields) {
	// Without a first line of its own, the library takes a flow mapping for JSON.
	must(nil, yaml.Unmarshal([]byte("---\n"+text), &parsed))
	return parsed
}

// Apply creates each object of some YAML or, if it exists, replaces its spec. Admission may change or refuse that.
func (c *Cluster) Apply(manifests string) {
	for manifest := range strings.SplitSeq(manifests, "\n---\n") {
		if body := parse(manifest); body != nil {
			c.apply(kinds[slices.IndexFunc(kinds, func(kind write.Kind) bool { return kind.Name == body["kind"] })], body)
		}
	}
}

func (c *Cluster) apply(kind write.Kind, body fields) {
	name := at(body, "metadata")["name"].(string)
	if c.api.get(kind, name) == nil {
		must(c.api.create(user, kind, body))
		return
	}
	_, _ = c.api.update(user, kind, name, nil, func(was fields) fields {
		is := maps.Clone(was)
		is["spec"] = body["spec"]
		return is
	})
}

// Patch applies a merge patch, given as YAML, and returns admission's refusal if there is one.
func (c *Cluster) Patch(kind write.Kind, name, format string, args ...any) error {
	_, err := c.api.patch(user, kind, name, parse(fmt.Sprintf(format, args...)))
	return err
}

// Delete deletes an object, if it exists.
func (c *Cluster) Delete(kind write.Kind, name string) {
	if pod := c.api.get(write.Pod, name); kind == write.Pod && pod != nil && pod.view.GetDeletionTimestamp() == nil {
		c.stopPod(viewOf[*workload.Pod](pod), user)
	} else if kind != write.Pod {
		_ = c.api.delete(user, kind, name, nil)
	}
}

// CreateRollout creates the application's Rollout. Its spec is the usual one, with some YAML merged into it.
func (c *Cluster) CreateRollout(spec string) {
	c.apply(write.Rollout, fields{"metadata": fields{"name": app}, "spec": merge(parse(fmt.Sprintf(rolloutDefaults, c.Kind().Name)), parse(spec))})
}

// SetImage changes the workload's template, and returns admission's refusal if there is one.
func (c *Cluster) SetImage(image string) error {
	return c.Patch(c.Kind(), app, "{spec: {template: {spec: {containers: [{name: app, image: %q}]}}}}", image)
}

// Request sets fields of spec.control, given as YAML, for the present release. An abort is also acted on beside the workflows.
func (c *Cluster) Request(control string) {
	rollout := c.Rollout()
	if rollout == nil {
		return
	}
	wanted := parse(control)
	wanted["release"] = rollout.Requests().Release
	if rollout.Spec.Control != nil && rollout.Spec.Control.Release != rollout.Requests().Release {
		must(nil, c.Patch(write.Rollout, app, "{spec: {control: null}}"))
	}
	must(c.api.patch(user, write.Rollout, app, fields{"spec": fields{"control": wanted}}))
	if wanted["abort"] == true {
		c.after(c.upTo(10*time.Millisecond), c.runBesideWorkflows)
	}
}

// Promote ends the pause that the release is at, or one that a person has asked for.
func (c *Cluster) Promote() {
	if rollout := c.Rollout(); rollout != nil && rollout.Status.Release.Active() {
		c.Request(fmt.Sprintf("{pause: false, promoteStep: %d}", rollout.Status.Release.Step))
	}
}

// Undo records the request and puts a revision's template back, as `sluice undo` does.
func (c *Cluster) Undo(to string) {
	if target := viewOf[*revision.Revision](c.api.get(write.Revision, to)); target != nil {
		c.Request("{undoTo: " + to + "}")
		_, _ = c.api.update(user, c.Kind(), app, nil, func(was fields) fields {
			return merge(merge(was, fields{"spec": fields{"template": nil}}), fields{"spec": fields{"template": target.Template.Fields()}})
		})
	}
}

// Reapply writes the manifest of the Service or of the route again, as Helm, Flux or kubectl may at any moment.
func (c *Cluster) Reapply(kind write.Kind) {
	c.Apply(map[write.Kind]string{write.Service: serviceManifest, write.HTTPRoute: routeManifest}[kind])
}

// Status is the status of the application's Rollout. It is empty if there is none.
func (c *Cluster) Status() v1alpha1.RolloutStatus {
	if rollout := c.Rollout(); rollout != nil {
		return rollout.Status
	}
	return v1alpha1.RolloutStatus{}
}
