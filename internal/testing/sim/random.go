package sim

import (
	"fmt"
	"strings"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
)

// releasesPerRun is how many new templates a random run brings, besides those that the user's moods add.
const releasesPerRun = 4

// applicationCounters lets a release with no route have judge steps too.
const applicationCounters = `prometheus: {address: "http://prometheus", requests: 'all{hash="{{side.hash}}"}', errors: 'failed{hash="{{side.hash}}"}'}`

// RandomRun makes a cluster, a Rollout, faults and a user from a seed, and runs some releases to their end. The log may be nil.
func RandomRun(seed uint64, log func(string)) *Cluster {
	return randomRun(randomConfig(seed, log), "")
}

// RandomLimitedRun is RandomRun with a surge limit or, for an odd seed, with a StatefulSet.
func RandomLimitedRun(seed uint64, log func(string)) *Cluster {
	dice, config := &scheduler{random: newRandom(seed, 2)}, randomConfig(seed, log)
	if seed%2 == 0 {
		return randomRun(config, "surge: "+oneOf(dice, "1", "1", "2", "25%", "50%", "100%"))
	}
	config.Replicas, config.Stateful = max(config.Replicas, 2), &Stateful{Parallel: dice.chance(0.5), Start: oneOf(dice, 0, 0, 9)}
	return randomRun(config, "")
}

func randomConfig(seed uint64, log func(string)) Config {
	dice := &scheduler{random: newRandom(seed, 1)}
	return Config{
		Seed: seed, Log: log, Replicas: oneOf(dice, 1, 2, 3, 4, 4, 8), Proxies: oneOf(dice, 1, 2, 3), Policies: oneOf(dice, OnChange, OnChange, Always, NoPolicies),
		Faults: Faults{
			CacheLag: oneOf(dice, 0, 100*time.Millisecond, 3*time.Second), ProxyLag: oneOf(dice, 0, time.Second, 8*time.Second), EndpointLag: oneOf(dice, 0, 0, time.Second),
			Crash: oneOf(dice, 0, 0.01, 0.05), LateWrite: oneOf(dice, 0, 0.01, 0.05), LostAnswer: oneOf(dice, 0, 0.02), Hang: oneOf(dice, 0, 0.002),
		},
	}
}

// randomRun gives the Rollout a further field of its spec, unless that is empty.
func randomRun(config Config, more string) *Cluster {
	c := New(config)
	defer c.Close()
	u := &randomUser{Cluster: c, version: 1}
	u.install(more)
	for range releasesPerRun {
		u.release()
	}
	u.finish()
	return c
}

func oneOf[T any](s *scheduler, choices ...T) T { return choices[s.random.IntN(len(choices))] }

// randomUser does what people and their tools do to a cluster, at random moments.
type randomUser struct {
	*Cluster
	spec    string
	version int
	// versioned is true if the Rollout lists the ConfigMap and the Secret.
	versioned bool
}

func (u *randomUser) pick(choices ...string) string { return oneOf(u.scheduler, choices...) }

func (u *randomUser) install(more string) {
	plain := []string{"{pause: {}}", "{pause: {duration: 20s}}", "{analysis: {template: errors}}", "{replicas: 2}"}
	routed := []string{"{match: [{headers: [{type: Exact, name: x-canary, value: 'yes'}]}]}", "{mirror: {percent: 20}}"}
	spec := []string{"confirm: {" + u.pick("", "", "drain: 1s", "drain: 40s", "timeout: 1m", "timeout: 1m, onTimeout: Hold", "register: 10s") + "}"}
	if more != "" {
		spec = append(spec, more)
	}
	switch u.pick("own", "own", "own", "own", "own", "shared", "none") {
	case "own":
		plain = append(plain, routed...)
	case "shared":
		u.Apply(fmt.Sprintf("{kind: TrafficRouting, metadata: {name: shared}, spec: {settle: 30s, evidence: Strongest, strategy: {weight: %s}, "+
			"traffic: [{service: web, routes: [{kind: HTTPRoute, name: web}]}]}}", u.pick("0", "20", "50")))
		spec = append(spec, "traffic: null, trafficRoutingRef: shared")
	case "none":
		spec = append(spec, "traffic: null")
		u.Excuse(NoLostRequest)
	}
	if u.versioned = u.config.Policies == OnChange && u.chance(0.6); u.versioned {
		spec = append(spec, VersionedConfig)
	}
	u.SetCounters(u.chance(0.6))
	spec = append(spec, "judge: {"+u.pick("", "", "onUndecided: Hold, ", "onUndecided: Abort, ")+applicationCounters+"}")
	var steps []string
	if u.chance(0.15) {
		steps = append(steps, "{replicas: 100%}", u.pick("{replicas: 1}", "{replicas: 50%}", "{pause: {duration: 5s}}"))
	}
	for _, weight := range []int{10, 25, 50} {
		if u.chance(0.6) {
			steps = append(steps, fmt.Sprintf("{weight: %d}", weight))
			if u.counters && u.chance(0.5) {
				steps = append(steps, "{judge: {}}")
			}
		}
		if len(steps) > 0 && u.chance(0.35) {
			steps = append(steps, u.pick(plain...))
		}
	}
	spec = append(spec, "steps: ["+strings.Join(steps, ", ")+"]", u.pick("", "", "", "analysis: {background: {template: errors}},",
		"standby: {duration: 1m, replicas: 1},", "standby: {duration: 1m, replicas: 50%}, analysis: {afterPromotion: {template: errors}},"))
	if u.chance(0.2) {
		u.Apply("{kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}\n---\n" +
			"{kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {scaleTargetRef: {kind: " + u.Kind().Name + ", name: web}, maxReplicas: 9, " +
			"metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]}}")
	}
	u.spec = "{" + strings.Join(spec, ", ") + "}"
	u.adopt()
}

func (u *randomUser) adopt() {
	u.logf("The Rollout has the spec %s", u.spec)
	u.CreateRollout(u.spec)
	u.Await(10*time.Minute, func() bool { return u.Status().Hold != nil && u.Status().Stable != nil })
}

func (u *randomUser) newTemplate() {
	u.version++
	// Under the policies of Always, a template may be refused while Sluice adopts the Deployment.
	_ = u.SetImage(fmt.Sprint("web:v", u.version, u.pick("", "", "", "", "", "", "", Slow, Flapping, Flapping, NeverReady, Crashing, Missing, Faulty, Failing, Worse, Unlucky, Unlucky, Quiet)))
}

// release brings a new template, and meddles with its release a few times.
func (u *randomUser) release() {
	releases := u.Releases
	if u.versioned && u.chance(0.5) {
		u.editConfig()
	} else {
		u.newTemplate()
	}
	for range u.random.IntN(4) {
		// Most writes come in bursts, so a moment is picked by counting them.
		writes := u.api.version + u.random.IntN(80)
		u.Await(time.Minute, func() bool { return u.api.version >= writes })
		u.meddle()
	}
	for range 10 {
		u.Await(time.Minute, func() bool { return u.Releases > releases || u.awaitsPerson() })
		if u.Releases > releases {
			break
		}
		u.Run(u.upTo(5 * time.Second))
		u.Promote()
	}
	u.Run(u.upTo(oneOf(u.scheduler, 100*time.Millisecond, time.Minute)))
}

func (u *randomUser) awaitsPerson() bool {
	status := u.Status()
	return status.Phase == v1alpha1.PhasePaused && strings.Contains(status.Message, "sluice promote")
}

func (u *randomUser) meddle() {
	if u.versioned && u.chance(0.3) {
		u.editConfig()
		return
	}
	switch status := u.Status(); u.pick("abort", "abort", "pause", "promote", "promote in full", "retry", "undo", "revert", "new template", "scale", "evict", "evict",
		"reapply", "reapply", "unpause", "freeze a proxy", "stop Temporal", "act directly", "remove the Rollout",
		"replace", "delete Sluice's", "scale to zero", "force an abort", "edit the steps", "lift the hold") {
	case "abort":
		u.Request("{abort: true}")
	case "pause":
		u.Request("{pause: true}")
	case "promote":
		u.Promote()
	case "promote in full":
		u.Request("{promoteFull: true}")
	case "retry":
		u.Request("{retry: true}")
	case "undo":
		u.Undo(status.PreviousRevision)
	case "revert":
		if status.Stable != nil {
			u.Undo(status.Stable.Revision)
		}
	case "new template":
		u.newTemplate()
	case "scale":
		must(nil, u.Patch(u.Kind(), app, "{spec: {replicas: %d}}", max(oneOf(u.scheduler, 1, 2, 4, 6), u.fewestReplicas())))
	case "evict":
		pods := u.Pods()
		for range min(len(pods), 1+u.random.IntN(3)) {
			u.Delete(write.Pod, oneOf(u.scheduler, pods...).Name)
		}
	case "reapply":
		u.Reapply(oneOf(u.scheduler, write.Service, write.HTTPRoute))
	case "unpause":
		if u.config.Policies == NoPolicies {
			u.takeOver()
		}
		_ = u.Patch(u.Kind(), app, "{spec: %s}", u.paused(false))
	case "lift the hold":
		u.takeOver()
		must(nil, u.Patch(u.Kind(), app, "{metadata: {labels: {sluice.dev/hold: lifted}}, spec: %s}", u.paused(false)))
		u.Run(u.upTo(time.Minute))
		must(nil, u.Patch(u.Kind(), app, "{metadata: {labels: {sluice.dev/hold: null}}}"))
	case "replace":
		// No policy can keep a pin or a split through this.
		u.Excuse(audit.BackendsAreOneSided, audit.StableHasCapacity, audit.WeightHasCapacity)
		kind := oneOf(u.scheduler, write.Service, write.HTTPRoute)
		u.Delete(kind, app)
		u.Run(u.upTo(100 * time.Millisecond))
		u.Reapply(kind)
		if u.chance(0.5) {
			// The proxy may be stuck with what it has learnt before the repair.
			u.Run(u.upTo(100 * time.Millisecond))
			oneOf(u.scheduler, u.Proxies...).Freeze(u.upTo(3 * time.Minute))
		}
	case "delete Sluice's":
		u.Excuse(audit.BackendsExist, audit.StableHasCapacity, audit.WeightHasCapacity)
		if u.chance(0.5) {
			u.Delete(write.Service, canaryService)
		} else {
			u.Delete(write.TrafficRouting, app)
		}
	case "scale to zero":
		u.Excuse(NoLostRequest)
		must(nil, u.Patch(u.Kind(), app, "{spec: {replicas: 0}}"))
		u.Run(u.upTo(time.Minute))
		must(nil, u.Patch(u.Kind(), app, "{spec: {replicas: 2}}"))
	case "force an abort":
		u.Excuse(NoLostRequest, audit.StableHasCapacity, audit.BackendsHavePods)
		u.Request("{abort: true, force: true}")
	case "edit the steps":
		_ = u.Patch(write.Rollout, app, "{spec: {steps: [{weight: %s}, {pause: {duration: 5s}}]}}", u.pick("5", "30", "80"))
		_ = u.Patch(write.TrafficRouting, "shared", "{spec: {strategy: {weight: %s}}}", u.pick("0", "10", "60"))
	case "freeze a proxy":
		oneOf(u.scheduler, u.Proxies...).Freeze(u.upTo(2 * time.Minute))
	case "stop Temporal":
		u.StopTemporal(u.upTo(time.Minute))
	case "act directly":
		u.runBesideWorkflows()
	case "remove the Rollout":
		u.Delete(write.Rollout, app)
		if u.Await(20*time.Minute, func() bool { return u.Rollout() == nil }) {
			u.adopt()
		}
	}
}

// fewestReplicas is the least with which the workload can be released behind a route.
func (u *randomUser) fewestReplicas() int {
	return map[write.Kind]int{write.Deployment: 1, write.StatefulSet: 2}[u.Kind()]
}

// paused returns the patch of the spec with which a person pauses or resumes the workload.
func (u *randomUser) paused(paused bool) string {
	if u.Kind() == write.StatefulSet {
		return fmt.Sprintf("{updateStrategy: {rollingUpdate: {partition: %d}}}", map[bool]int{true: workload.HeldPartition}[paused])
	}
	return map[bool]string{true: "{paused: true}", false: "{paused: null}"}[paused]
}

// takeOver excuses what the workload's controller does once a person has let it loose.
func (u *randomUser) takeOver() {
	u.Excuse(NoLostRequest, WithinSurge, audit.OneReplicaSet, audit.HeldDuringARelease, audit.CommitsLast, audit.BackendsAreOneSided, audit.BackendsHavePods, audit.StableHasCapacity, audit.WeightHasCapacity)
}

// fixConfigOf mends the pods of a revision that has no copy of the configuration, because a bad edit has reached them.
func (u *randomUser) fixConfigOf(ref v1alpha1.RevisionRef) {
	if viewOf[*revision.Revision](u.api.get(write.Revision, ref.Revision)).Template.Stamped() {
		return
	}
	u.SetConfig(write.ConfigMap, "fixed")
	for _, pod := range u.Pods() {
		if audit.Limited(u.Rollout()) && !pod.Ready && pod.Hash() == ref.PodTemplateHash {
			u.Delete(write.Pod, pod.Name)
		}
	}
}

// finish ends the faults, lets every release end, and checks what is left. Half the time it removes the Rollout too.
func (u *randomUser) finish() {
	u.calm = true
	if u.excused[audit.HeldDuringARelease] {
		// A Deployment that has been let loose on a broken image never settles.
		u.Run(time.Minute)
		_ = u.Patch(u.Kind(), app, "{spec: %s}", u.paused(true))
		_ = u.SetImage("web:fixed")
		u.SetConfig(write.ConfigMap, "fixed")
		// If that image has become stable, a release cannot return traffic to it, and says how to end anyway.
		u.Run(time.Minute)
		if strings.Contains(u.Status().Message, "keeps all the traffic until") {
			u.Request("{abort: true, force: true}")
		}
	}
	if status := u.Status(); u.versioned && status.Stable != nil {
		u.fixConfigOf(*status.Stable)
		if status.Release.Active() && status.Release.Reverses != "" {
			u.fixConfigOf(status.Release.To)
		}
	}
	for range 20 {
		u.Await(2*time.Hour, func() bool { return len(u.events) == 0 || u.awaitsPerson() })
		if !u.awaitsPerson() {
			break
		}
		u.Promote()
		u.Run(time.Second)
	}
	u.Settle()
	u.CheckRest()
	if u.chance(0.5) {
		u.Delete(write.Rollout, app)
		u.Settle()
		u.CheckRest()
	}
}
