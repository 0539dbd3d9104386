package release

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/state"
)

// A load balancer that registers pods itself gets time with the canary's new pods before they get
// weight, and again while a Service selects both sides. Package backend says which ones do.

func needsOverlap(r run) bool { return hasRoute(r) && len(backend.Balanced(r.State)) > 0 }

func startOverlap(r run) state.Decision {
	// The pods of an earlier release's standby would be selected too. This release ends that standby in any case.
	r.Status.Standby, r.Release.Overlapped = nil, true
	return state.Decision{}
}

func bothSidesListed(r run) verdict {
	if third := backend.ThirdSide(r.State); third != nil {
		return waiting("Waiting for the pods of %s to be deleted, before the Services select the old and the new pods together", third.Title)
	}
	for _, balanced := range backend.Balanced(r.State) {
		if listed, _ := r.Endpoints(balanced.Name, r.Release.To.PodTemplateHash); listed < readyCanary(r) {
			return waiting("Waiting for Service %s to list the pods of %s", balanced.Name, r.Release.To.Revision)
		}
	}
	return open
}

func overlapOver(r run) verdict {
	var wait time.Duration
	for _, balanced := range backend.Balanced(r.State) {
		wait = max(wait, backend.OverlapTime(r.State, balanced))
	}
	if since := r.Release.RegisteringSince; since != nil {
		return registering(r, wait).upTo(r, since.Add(wait))
	}
	return closed
}

// canaryRegistered is open when the routes' load balancers have had their time with the pods that the canary has gained.
// Once the stable side has shrunk, each pod has that time before it counts as ready.
func canaryRegistered(r run) verdict {
	if wait := backend.RegisterTime(r.State, r.Routes, 0); r.At().Routed() && (!r.Shrunk() || r.At().BeforeSteps()) && wait > 0 && wantedCanary(r) > r.Release.RegisteredPods {
		return registering(r, wait)
	}
	return open
}

func registering(r run, wait time.Duration) verdict {
	return waiting("Allowing %s for the load balancer to find the pods of %s healthy", wait, r.Release.To.Revision)
}

// keepRegisterClock runs the clock while a load balancer has pods that have yet to have their time, and counts them once they have had it.
func keepRegisterClock(r run) {
	release, running := r.Release, false
	switch {
	case !r.InControl():
	case r.stage.target.pin == bothSides:
		running = !bothSidesListed(r).closed
	case r.At().Course == v1alpha1.Stepping && r.stage.target.claim == v1alpha1.ClaimSplitting && canaryRegistered(r).closed:
		// A load balancer learns of the canary's pods from the route.
		running = !canaryHasPods(r).closed && (release.RegisteringSince != nil || !r.stage.newRouting || routingInForce(r))
	}
	if !running {
		release.RegisteringSince = nil
		return
	}
	release.RegisteringSince = cmp.Or(release.RegisteringSince, new(metav1.NewMicroTime(r.Now)))
	if end := registerDeadline(r); len(end) > 0 && r.Reached(end[0]) {
		release.RegisteredPods, release.RegisteringSince = wantedCanary(r), nil
	}
}

func registerDeadline(r run) []time.Time {
	if since := r.Release.RegisteringSince; since != nil && r.At().Course == v1alpha1.Stepping {
		return []time.Time{since.Add(backend.RegisterTime(r.State, r.Routes, 0))}
	}
	return nil
}
