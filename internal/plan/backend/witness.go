package backend

import (
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Witness is the name of a Service that exists only at the end of a release
// whose old pods drain in the background or stay on standby.
//
// A proxy that still has the old endpoints of the user's Service gives itself away
// when those pods have gone, but those that stay would answer. So it is asked to reach a
// Service made after the switch: it learns of endpoints in order, and cannot know
// this one's without knowing the switch.
func Witness(t *v1alpha1.Traffic) string {
	return names.Join(string(t.Service), "-canary-witness", validation.DNS1035LabelMaxLength)
}

// KeepWitness keeps that Service.
func KeepWitness(s *state.State) []write.Request {
	t, to := s.Status.Release.Traffic, s.Status.Release.To
	return keepTwin(s, list.Named(s.Services, string(t.Service)), Witness(t), to, to.PodTemplateHash)
}

// MoveWitness is the name of the Service that shows, in the same way, that the proxies know which pods a release's latest move
// has taken out. Each move has a name of its own, since a proxy that lags may still know the endpoints of an earlier one.
func MoveWitness(release *v1alpha1.Release) string {
	return names.Join(string(release.Traffic.Service), fmt.Sprintf("-witness-%d-%d", release.Number, release.Moves), validation.DNS1035LabelMaxLength)
}

var moveWitnessName = regexp.MustCompile(`-witness-\d+-\d+$`)

func isMoveWitness(service *corev1.Service) bool {
	return MadeFor(service) != "" && moveWitnessName.MatchString(service.Name)
}

// KeepMoveWitness keeps that Service, for those of a revision's pods that have a value of the pin's label.
func KeepMoveWitness(s *state.State, pods v1alpha1.RevisionRef, pin string) []write.Request {
	release := s.Status.Release
	return keepTwin(s, list.Named(s.Services, string(release.Traffic.Service)), MoveWitness(release), pods, pin)
}

// DropMoveWitnesses deletes the witnesses of moves, but for one that is still needed, once neither the claim nor a route names them.
func DropMoveWitnesses(s *state.State, needed string) (writes []write.Request) {
	claim := s.StoredClaim()
	for _, witness := range list.Filter(twins(s), isMoveWitness) {
		claimed := claim != nil && string(claim.WitnessService) == witness.Name
		if witness.Name != needed && !claimed && witness.DeletionTimestamp == nil && routeNaming(s, witness.Name) == nil {
			writes = append(writes, write.Delete(write.Service, witness, "delete the witness of a move"))
		}
	}
	return writes
}

// Listing returns a Service that is to select only one side, and still lists any of some pods. It returns nil if none does.
func Listing(s *state.State, pods []*workload.Pod) *corev1.Service {
	return list.Find(slices.Concat(Pinned(s), twins(s)), func(service *corev1.Service) bool {
		return !isMoveWitness(service) && slices.ContainsFunc(pods, func(pod *workload.Pod) bool { return s.Lists(service.Name, pod) })
	})
}
