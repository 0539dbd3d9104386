package release

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
)

// pullGrace gives the kubelet time for a second and a third try at an image.
const pullGrace = 30 * time.Second

// observePods counts both sides' pods, and keeps the time since a canary that lacks some last reached a new high.
func (p *planner) observePods() {
	last, pods, release := p.Status.Pods, &v1alpha1.PodCounts{}, p.Status.Release
	if from := p.replicaSet(release.From); from != nil {
		pods.StableReady = from.Available
	}
	to := p.replicaSet(release.To)
	if to != nil {
		pods.CanaryReady, pods.CanaryWanted = to.Available, to.Replicas
	}
	switch {
	case pods.CanaryReady >= pods.CanaryWanted:
	case p.held() || (p.at(v1alpha1.StagePausing) && !p.inTimedPause() && pods.CanaryReady > 0):
		// As for a Deployment, the deadline does not run while a person is waited for.
	case to.OverQuota && len(p.Status.Draining) > 0:
		// The pods that drain will make room.
	case last != nil && last.ShortSince != nil && max(last.CanaryHigh, last.CanaryReady) >= pods.CanaryReady:
		pods.ShortSince, pods.CanaryHigh = last.ShortSince, max(last.CanaryHigh, last.CanaryReady)
	default:
		pods.ShortSince, pods.CanaryHigh = new(metav1.NewTime(p.now.Truncate(time.Second))), pods.CanaryReady
	}
	if slices.ContainsFunc(p.unreadyCanaryPods(), func(pod *workload.Pod) bool { return pod.Trouble.Severity == workload.CannotPull }) {
		if pods.PullFailingSince = new(metav1.NewTime(p.now.Truncate(time.Second))); last != nil && last.PullFailingSince != nil {
			pods.PullFailingSince = last.PullFailingSince
		}
	}
	p.Status.Pods = pods
}

// notServing says what is missing for requests to reach the stable pods, if anything is.
func (p *planner) notServing(t *v1alpha1.Traffic) string {
	stable := *p.Status.Stable
	if p.Deployment.Replicas == 0 {
		return ""
	}
	if rs := p.replicaSet(stable); rs == nil || rs.Available == 0 {
		return stable.Revision + " has no ready pod"
	}
	if t == nil {
		return ""
	}
	if listed, _ := p.endpoints(string(t.Service), stable.PodTemplateHash); listed == 0 {
		return fmt.Sprintf("%s has no ready pod in Service %s", stable.Revision, t.Service)
	}
	canary := traffic.CanaryService(t)
	for _, ref := range t.Routes {
		switch r := route.Find(p.Routes, ref); {
		case ref.Kind == v1alpha1.KindMesh:
		case r == nil || !r.LeadsTo(p.Rollout.Namespace, string(t.Service)):
			return fmt.Sprintf("%s does not lead to Service %s", ref, t.Service)
		case r.LeadsTo(p.Rollout.Namespace, canary) && named(p.Services, canary) == nil:
			return fmt.Sprintf("%s leads to Service %s, which does not exist", ref, canary)
		}
	}
	return ""
}

func (p *planner) unreadyCanaryPods() []*workload.Pod {
	canary := p.replicaSet(p.Status.Release.To)
	return filter(p.Pods, func(pod *workload.Pod) bool {
		return canary != nil && workload.Owner(pod) == canary.UID && !pod.Ready && pod.DeletionTimestamp == nil
	})
}

// canaryFailure says why the canary's pods will not do, in a pod's own words, if they will not.
func (p *planner) canaryFailure() *v1alpha1.Unwind {
	canary := p.replicaSet(p.Status.Release.To)
	if canary == nil {
		return nil
	}
	reason := canary.Failure
	for _, pod := range p.unreadyCanaryPods() {
		said := fmt.Sprintf("pod %s: %s", pod.Name, cmp.Or(pod.Trouble.Message, "it is not ready"))
		if severity := pod.Trouble.Severity; severity == workload.Fatal || (severity == workload.CannotPull && p.elapsed(p.Status.Pods.PullFailingSince.Add(pullGrace))) {
			return &v1alpha1.Unwind{Reason: v1alpha1.UnwindPodFailed, Message: said}
		}
		reason = cmp.Or(reason, said)
	}
	deadline := p.Deployment.ProgressDeadline
	if since := p.Status.Pods.ShortSince; since != nil && deadline > 0 && p.elapsed(since.Add(deadline)) {
		return &v1alpha1.Unwind{Reason: v1alpha1.UnwindProgressDeadline, Message: fmt.Sprintf(
			"no further pod became available within the Deployment's progress deadline of %s; %s", deadline, cmp.Or(reason, "the pods do not stay ready"))}
	}
	return nil
}
