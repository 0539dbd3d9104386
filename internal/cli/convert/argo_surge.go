package convert

import (
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	// argoMaxSurge is Argo's default for maxSurge.
	argoMaxSurge = "25%"
	// largestSurge is the greatest count that spec.surge takes.
	largestSurge = 1_000_000
)

// surge limits the extra pods wherever Argo shrinks the stable side. Argo always does that without
// trafficRouting. With trafficRouting it does so only for dynamicStableScale, and never reads maxSurge.
func (a *argo) surge(canary *field) {
	given, dynamic := canary.get("maxSurge"), canary.get("dynamicStableScale")
	limit := intstr.FromString(argoMaxSurge)
	if given.present() {
		limit = given.pods()
	}
	if shrinks := dynamic.flag(); a.routers.present() && !shrinks {
		given.drop("Argo ignores this with trafficRouting, so a release runs up to twice as many pods, as it did before. To limit them, set spec.surge")
		return
	}
	switch {
	case limit == intstr.FromInt32(0) || limit == intstr.FromString("0%"):
		limit = intstr.FromInt32(1)
		given.differ("Sluice starts a new pod before it deletes an old one, so this became `surge: 1`. Leave room for one more pod")
	case limit.IntVal > largestSurge:
		limit = allReplicas
	}
	a.spec.Surge = &limit
	if a.routers.present() {
		dynamic.differ("this became `surge: %s`, from maxSurge or its default. Argo started all the pods of a step at once, whereas Sluice stays within that limit. Raise spec.surge for faster steps and aborts", limit.String())
	}
}

// maxUnavailable moves that field to the Deployment, where Sluice reads it.
func (a *argo) maxUnavailable(f *field) {
	if !f.present() {
		return
	}
	limit := f.pods()
	if spec, generated := a.deployment["spec"].(map[string]any); generated {
		spec["strategy"] = map[string]any{"rollingUpdate": map[string]any{"maxUnavailable": limit}}
	} else {
		f.drop(moveMaxUnavailable)
	}
}

// noteSurge says that a step which starts pods without giving them traffic may get fewer than it did under Argo.
func (a *argo) noteSurge(action *field) {
	if a.spec.Surge != nil {
		action.differ("the canary gets only the pods that fit within spec.surge. Raise that if this step needs more")
	}
}
