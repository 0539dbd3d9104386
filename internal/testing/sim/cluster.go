// Package sim is a cluster in memory, with a fake clock. Sluice's real planners and converge loops release
// an application in it, while the invariants are checked after every write. A seed replays a run exactly.
//
// The API server, Kubernetes' controllers, the kubelet, the proxies, the dispatcher and Temporal are stand-ins.
// An end-to-end test holds them against the real ones.
package sim

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
)

// The workload, its Service, its route and its Rollout all have one name.
const app, canaryService = "web", "web-canary"

// Config describes a cluster. The zero value has 4 replicas, 2 proxies, the policies of OnChange, and no faults.
type Config struct {
	Seed              uint64
	Replicas, Proxies int
	Policies          Policies
	Faults            Faults
	// Stateful, if set, makes the workload a StatefulSet.
	Stateful *Stateful
	// PreStop is how long a deleted pod goes on answering, as with a preStop sleep.
	PreStop time.Duration
	// Log, if set, gets a line for each thing that happens.
	Log func(line string)
}

// Faults says how badly the cluster behaves.
type Faults struct {
	// These are the most by which each may lag.
	CacheLag, ProxyLag, EndpointLag time.Duration
	// These are probabilities: that a worker dies at a write, that a write lands late, that its answer is lost, and that a worker hangs at a request.
	Crash, LateWrite, LostAnswer, Hang float64
}

// Cluster is one run.
type Cluster struct {
	*scheduler
	Proxies []*Proxy
	// Events are those that Sluice has recorded.
	Events []write.Event
	// OnChange, if set, is called after each write.
	OnChange func(audit.State)
	// Refuse, if set, returns the error with which the API server answers Sluice's writes to an object, or nil.
	Refuse func(kind write.Kind, name string) error
	// GateReadiness keeps the pods that start while it is true from getting ready, other than by SetReady.
	GateReadiness bool

	config Config
	// calm is true once the faults have been switched off.
	calm bool
	// counters is true while the judge has any to read.
	counters bool
	api      *apiServer
	// route is the application's HTTPRoute, decoded.
	route *gatewayv1.HTTPRoute

	deployments, statefulSets, replicaSets, endpoints, garbage, mounts, analyses, verdicts controller
	// scaledBy holds who has last changed each ReplicaSet's size or StatefulSet's partition, and stopped on whose behalf each pod has been deleted.
	scaledBy  map[types.UID]writer
	stopped   map[types.UID]writer
	measureAt time.Time
	// podConfig holds what each pod has read, and unmounted the starts of those that wait for a missing object.
	podConfig map[string]string
	unmounted []func()

	workers     []*worker
	workflows   map[string][]*workflow
	outageUntil time.Time
	// down is true while no worker runs.
	down bool

	checks
}

// New returns a cluster in which image web:v1 serves behind a gateway. It has no Rollout yet.
func New(config Config) *Cluster {
	return newOn(&scheduler{random: newRandom(config.Seed, 0), now: epoch}, config)
}

// newOn is New on a clock that other clusters may share.
func newOn(clock *scheduler, config Config) *Cluster {
	config.Replicas, config.Proxies, config.Policies = cmp.Or(config.Replicas, 4), cmp.Or(config.Proxies, 2), cmp.Or(config.Policies, OnChange)
	c := &Cluster{
		scheduler: clock,
		config:    config, scaledBy: map[types.UID]writer{}, stopped: map[types.UID]writer{}, workflows: map[string][]*workflow{}, podConfig: map[string]string{},
		checks: checks{judge: audit.NewJudge(config.Policies != NoPolicies), excused: map[string]bool{}, deleted: map[string]writer{}, stampConfig: map[string]string{}},
	}
	c.onPanic = func(message string) { c.violate(NoPanic, "%s", message) }
	c.api = &apiServer{scheduler: c.scheduler, objects: map[string]map[string]*object{}, live: newStore(), admit: c.admit, stored: c.stored}
	c.deployments.sync, c.replicaSets.sync, c.endpoints.sync = c.syncDeployments, c.syncReplicaSets, c.syncEndpoints
	c.garbage.sync, c.analyses.sync, c.verdicts.sync = c.collectGarbage, c.measure, c.judgeCanary
	c.statefulSets.sync, c.mounts.sync = c.syncStatefulSets, c.mountWaitingPods
	c.workers = []*worker{c.newWorker(1), c.newWorker(2)}
	var addresses []string
	for i := range config.Proxies {
		addresses = append(addresses, fmt.Sprint("10.0.0.", i+1))
		c.Proxies = append(c.Proxies, &Proxy{cluster: c, address: addresses[i], endpoints: map[string]*discoveryv1.EndpointSlice{}, weights: map[int32]bool{}})
	}
	c.Apply(fmt.Sprintf(gatewayManifests, strings.Join(addresses, ", ")) + serviceManifest + routeManifest + configManifests)
	body := parse(fmt.Sprintf(deploymentManifest[len("\n---\n"):], config.Replicas))
	if config.Stateful != nil {
		body = merge(body, fields{"spec": config.Stateful.spec()})
	}
	c.apply(c.Kind(), body)
	c.calm = true
	c.Settle()
	c.calm = false
	return c
}

func (c *Cluster) stored(changed change) {
	c.logChange(changed)
	if rs, was := changed.object(), changed.was; rs.kind == write.ReplicaSet &&
		(was == nil || changed.is == nil || viewOf[*workload.ReplicaSet](was).Replicas != viewOf[*workload.ReplicaSet](rs).Replicas) {
		c.scaledBy[rs.view.GetUID()] = changed.by
	}
	if set, was := changed.is, changed.was; set != nil && was != nil && set.kind == write.StatefulSet &&
		viewOf[*workload.Workload](was).Stateful.Partition != viewOf[*workload.Workload](set).Stateful.Partition {
		c.scaledBy[set.view.GetUID()] = changed.by
	}
	if changed.object().kind == write.Rollout {
		c.enqueue(&c.analyses, controllerLag)
		c.enqueue(&c.verdicts, controllerLag)
	}
	c.wakeKubernetes(changed)
	c.tellProxies(changed)
	for _, w := range c.workers {
		w.hear(changed)
	}
	c.checkWrite(changed)
}

func (c *Cluster) faults() Faults {
	if c.calm {
		return Faults{}
	}
	return c.config.Faults
}

// Await runs the cluster until a condition holds, for at most a time on the fake clock. It reports whether the condition has come true.
func (c *Cluster) Await(limit time.Duration, condition func() bool) bool {
	return c.await(limit, condition, c.checkQuietUntil)
}

// Run runs the cluster for a time.
func (c *Cluster) Run(d time.Duration) { c.Await(d, func() bool { return false }) }

// Settle runs the cluster until nothing more will ever happen by itself. That it gets there is an invariant.
func (c *Cluster) Settle() {
	if !c.Await(2*time.Hour, func() bool { return len(c.events) == 0 }) {
		c.violate(ComesToRest, "it is still busy after two hours")
	}
	c.checkQuietUntil(c.now.Add(24 * time.Hour))
}

// Close ends the tasks that are still waiting.
func (c *Cluster) Close() {
	for _, w := range c.workers {
		for _, t := range w.tasks {
			t.stop()
		}
	}
}

// Rollout returns the application's Rollout, or nil. Like every object that a Cluster returns, it must not be modified.
func (c *Cluster) Rollout() *v1alpha1.Rollout {
	return viewOf[*v1alpha1.Rollout](c.api.get(write.Rollout, app))
}

// Kind is that of the application's workload.
func (c *Cluster) Kind() write.Kind {
	if c.config.Stateful != nil {
		return write.StatefulSet
	}
	return write.Deployment
}

// Workload returns the application's Deployment or StatefulSet, or nil.
func (c *Cluster) Workload() *workload.Workload {
	return viewOf[*workload.Workload](c.api.get(c.Kind(), app))
}

// Service returns a Service, or nil.
func (c *Cluster) Service(name string) *corev1.Service {
	return viewOf[*corev1.Service](c.api.get(write.Service, name))
}

// ReplicaSets returns all ReplicaSets.
func (c *Cluster) ReplicaSets() []*workload.ReplicaSet {
	return viewsOf[*workload.ReplicaSet](c.api.list(write.ReplicaSet))
}

// Pods returns all pods.
func (c *Cluster) Pods() []*workload.Pod { return viewsOf[*workload.Pod](c.api.list(write.Pod)) }

// View reads any object as it is now.
func (c *Cluster) View() *kube.View { return c.api.live.View }

func (c *Cluster) logf(format string, args ...any) {
	if c.config.Log != nil {
		c.config.Log(fmt.Sprintf("%10.3f ", c.now.Sub(epoch).Seconds()) + fmt.Sprintf(format, args...))
	}
}

func (c *Cluster) logChange(changed change) {
	if c.config.Log == nil {
		return
	}
	o, now := changed.object(), "deleted"
	if changed.is != nil {
		now = c.describe(o)
	}
	c.logf("%-10s %s %s: %s", changed.by.name, o.kind.Name, o.view.GetName(), now)
}
