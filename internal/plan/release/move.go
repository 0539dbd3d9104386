package release

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// A move removes some pods from a side that still gets traffic. It runs beside the stages, and like them it
// stores each phase before anything is written for it. From its start, the pods do not count as capacity.

// movePhases is the order of a move. Each gate ends its phase.
var movePhases = []struct {
	name v1alpha1.MovePhase
	gate gate
}{
	{v1alpha1.MoveShifting, proxiesConfirm},
	{v1alpha1.MoveUnlisting, podsUnlisted},
	{v1alpha1.MoveWitnessing, moveWitnessListsPods},
	{v1alpha1.MoveConfirming, proxiesConfirm},
	// A proxy may have joined during the drain, or the route been overwritten and repaired.
	{v1alpha1.MoveDraining, func(r run) verdict { return check(r, movedPodsDrained, proxiesConfirm) }},
	{v1alpha1.MoveDeleting, podsRemoved},
}

// followMove begins a move, takes it to its next phase, or ends it. It reports whether it did.
func followMove(r run) bool {
	move := r.Release.Move
	switch {
	case move == nil:
		return sharesRoom(r) && beginMove(r)
	case !sharesRoom(r) || mustCancel(r):
		setMove(r, nil)
		return true
	}
	for i, phase := range movePhases {
		if phase.name != move.Phase || phase.gate(r).closed {
			continue
		}
		if i+1 == len(movePhases) {
			setMove(r, nil)
			return true
		}
		move.Phase, move.Since = movePhases[i+1].name, metav1.NewMicroTime(r.Now)
		if move.Phase == v1alpha1.MoveDeleting && r.Driver.Replacement() == workload.AddsPods {
			// A pod that somebody else has deleted has a successor by now, which serves and must stay.
			move.Replicas += int32(len(move.Pods) - len(movedPods(r)))
		}
		return true
	}
	return false
}

// setMove stores a move, or its end, together with the weight that goes with that.
func setMove(r run, move *v1alpha1.Move) {
	r.Release.Move = move
	if r.At().Unwinding() {
		// The way back has its progress deadline for each move.
		r.Release.Since = metav1.NewMicroTime(r.Now)
	}
	followCapacity(r)
}

// mustCancel reports whether the pods are to stay after all. Those that have been taken out are then put back.
func mustCancel(r run) bool {
	move, pods := r.Release.Move, movedPods(r)
	if move.Phase == v1alpha1.MoveDeleting {
		return r.Workload.Replicas == 0 || (r.At().Unwinding() && !returning(r))
	}
	from, _ := surplus(r)
	if from == nil || from.Hash != move.From.PodTemplateHash || len(pods) == 0 || !mayRemovePods(r) {
		return true
	}
	_, blocked := r.Driver.NextToGo(from, r.Now)
	oneAtATime := r.Driver.Replacement() == workload.ReplacesPods
	return slices.ContainsFunc(pods, isReady) && ((oneAtATime && blocked != "") || sparePods(r, mayLack(r)) < 0)
}

func isReady(pod *workload.Pod) bool { return pod.Ready }

// movedPods returns those of the move's pods that have not been deleted.
func movedPods(r run) []*workload.Pod {
	move := r.Release.Move
	if move == nil || r.PodSet(move.From) == nil {
		return nil
	}
	return list.Filter(r.PodSet(move.From).Pods, func(pod *workload.Pod) bool { return pod.DeletionTimestamp == nil && workload.Moves(move, pod) })
}

// moveID is the value that the latest move gives the pin's label on its pods.
func moveID(release *v1alpha1.Release) string {
	return fmt.Sprintf("%s-%s-%d", workload.Leaving, release.ID, release.Moves)
}

func inPhase(r run, phases ...v1alpha1.MovePhase) bool {
	return r.Release.Move != nil && slices.Contains(phases, r.Release.Move.Phase)
}

func podsUnlisted(r run) verdict {
	pods := movedPods(r)
	return openIf(backend.Listing(r.State, pods) == nil && !slices.ContainsFunc(pods, func(pod *workload.Pod) bool { return pod.TakenOut() != moveID(r.Release) }))
}

// witnessed returns the pods for the move's witness to select: the move's own, which are few, or else any that are ready. It reports whether there are any.
func witnessed(r run) (_ v1alpha1.RevisionRef, pin string, found bool) {
	release := r.Release
	if slices.ContainsFunc(movedPods(r), isReady) {
		return release.Move.From, moveID(release), true
	}
	for _, ref := range []v1alpha1.RevisionRef{release.From, release.To} {
		if readyPods(r, ref) > 0 {
			return ref, ref.PodTemplateHash, true
		}
	}
	return release.Move.From, moveID(release), false
}

func moveWitnessListsPods(r run) verdict {
	name := backend.MoveWitness(r.Release)
	matching, others := r.Endpoints(name, "")
	_, _, anyReady := witnessed(r)
	return openIf(matching+others > 0 || (!anyReady && list.Named(r.Services, name) != nil))
}

// keepMoveWitness keeps the witness while the move needs it, and then deletes it.
func keepMoveWitness(r run) []write.Request {
	if !hasRoute(r) || r.Release.Moves == 0 {
		return nil
	}
	if !inPhase(r, v1alpha1.MoveWitnessing, v1alpha1.MoveConfirming) {
		return backend.DropMoveWitnesses(r.State, "")
	}
	pods, pin, _ := witnessed(r)
	return append(backend.KeepMoveWitness(r.State, pods, pin), backend.DropMoveWitnesses(r.State, backend.MoveWitness(r.Release))...)
}

func endOfMoveDrain(r run) time.Time {
	move := r.Release.Move
	if !slices.ContainsFunc(movedPods(r), mayHaveRequests) && r.Rollout.Spec.Confirm.Drain == "" {
		return move.Since.Add(shortDrain)
	}
	return move.Since.Add(drainTime(r.State, move.From))
}

func movedPodsDrained(r run) verdict { return closed.upTo(r, endOfMoveDrain(r)) }

func moveDeadlines(r run) []time.Time {
	if inPhase(r, v1alpha1.MoveDraining) {
		return []time.Time{endOfMoveDrain(r)}
	}
	return nil
}

func podsRemoved(r run) verdict {
	_, progress := r.Driver.Arrange(arrangementOf(r, false))
	return openIf(progress.Removed)
}

func describeMove(r run) string {
	move := r.Release.Move
	pods := fmt.Sprintf("%d pods of %s", len(move.Pods), move.From.Revision)
	if len(move.Pods) == 1 {
		pods = "pod " + move.Pods[0].Name
	}
	switch tally := answerOf(r).tally; {
	case move.Phase == v1alpha1.MoveDeleting:
		return "replacing " + pods
	case move.Phase == v1alpha1.MoveDraining && !r.Reached(endOfMoveDrain(r)):
		return fmt.Sprintf("draining %s for %s", pods, endOfMoveDrain(r).Sub(move.Since.Time))
	case tally != nil && tally.Result != v1alpha1.ResultConfirmed:
		return fmt.Sprintf("taking %s out of the proxies: %s", pods, tally.Message)
	default:
		return fmt.Sprintf("taking %s out of the proxies", pods)
	}
}
