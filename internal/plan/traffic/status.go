package traffic

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// blockedAfter is how long a probe must be turned away before it counts as
// blocked. A proxy that merely lags passes the probe to the application, which
// may turn it away just the same.
const blockedAfter = 5 * time.Second

// unblockAdvice says how to let the probe through.
func unblockAdvice(question Question) string {
	const exempt = "exempt paths under /.sluice/ and /sluice.probe_ from its authentication"
	if question.Shared {
		return "let the worker reach its address, and " + exempt
	}
	return exempt
}

// ProbeResult is what came of asking one Question.
type ProbeResult string

// The values of ProbeResult.
const (
	// Current: the proxy routes by the change and reaches the pods.
	Current ProbeResult = "Current"
	// Behind: the proxy answers probes, but not yet as it should.
	Behind ProbeResult = "Behind"
	// Silent: no answer, or one that a proxy without the probe would give.
	Silent ProbeResult = "Silent"
	// Blocked: something in front of the routes turned the probe away.
	Blocked ProbeResult = "Blocked"
	// Down: nothing listens.
	Down ProbeResult = "Down"
)

// Reply is a proxy's reply to a Question.
type Reply struct {
	Result ProbeResult
	Detail string
}

// Status returns the status of a TrafficRouting, given a reply to each question of the ProbePlan.
func Status(s Snapshot, probePlan ProbePlan, replies []Reply, now time.Time) v1alpha1.TrafficRoutingStatus {
	previous := s.Routing.Status
	status := v1alpha1.TrafficRoutingStatus{ObservedGeneration: s.Routing.Generation, ProbedGateways: s.probed(probePlan, replies), Conditions: previous.Conditions}
	if s.Active() {
		status.Routes, status.ProbePlan = probePlan.Routes, probePlan.Digest()
		// tally counts the answers about one Service, or about all.
		tally := func(service string, last *v1alpha1.Confirmation) v1alpha1.Confirmation {
			next := ack.Count(s.answers(service, probePlan, replies, status.ProbedGateways, blockedForLong(last, now)))
			next.Since = metav1.NewMicroTime(now.Truncate(time.Microsecond))
			// The settle time and the drain restart when the routes change. The timeout of a pending tally does not.
			if last != nil && last.Result == next.Result && (next.Result == v1alpha1.ResultPending || slices.Equal(previous.Routes, status.Routes)) {
				next.Since = last.Since
			}
			return next
		}
		if previous.ObservedGeneration != status.ObservedGeneration {
			previous.Confirmation = nil
		}
		status.Confirmation = new(tally("", previous.Confirmation))
		for _, claim := range s.Claims() {
			next := v1alpha1.ClaimStatus{Service: string(claim.Service), Digest: route.Digest(claim, s.Routing.Spec.Evidence)}
			var last *v1alpha1.Confirmation
			// Another claim's change must not restart this one's timeout.
			if slices.ContainsFunc(previous.Claims, func(c v1alpha1.ClaimStatus) bool { return c.Digest == next.Digest }) {
				last = previous.TallyOf(claim.Service)
			}
			next.Confirmation = tally(next.Service, last)
			status.Claims = append(status.Claims, next)
		}
	}
	status.Phase, status.Message = s.phase(status.Confirmation, probePlan)
	return status
}

// Failed returns the status of a TrafficRouting whose routes could not be read or written. It confirms nothing.
func Failed(routing *v1alpha1.TrafficRouting, cause error) v1alpha1.TrafficRoutingStatus {
	status := v1alpha1.TrafficRoutingStatus{
		ObservedGeneration: routing.Generation, ProbedGateways: routing.Status.ProbedGateways, Conditions: routing.Status.Conditions,
		Phase: v1alpha1.RoutingInitial, Message: "Failed, and will try again: " + text.Line(cause.Error(), 600),
	}
	if s := (Snapshot{Routing: routing}); s.Active() || routing.DeletionTimestamp != nil || routing.Status.Confirmation != nil {
		status.Phase = s.busyPhase()
	}
	return status
}

// Settled reports whether the stored status is still valid for a ProbePlan, so that no proxy needs to be asked.
func Settled(s Snapshot, probePlan ProbePlan) bool {
	status := s.Routing.Status
	phase, message := s.phase(status.Confirmation, probePlan)
	if status.ObservedGeneration != s.Routing.Generation || status.Phase != phase || status.Message != message {
		return false
	}
	if !s.Active() {
		return status.Confirmation == nil
	}
	return status.ProbePlan == probePlan.Digest() && !AwaitsReplies(probePlan, status)
}

// AwaitsReplies reports whether asking again could change a tally. Everything
// else that could change one is an object that the worker watches.
func AwaitsReplies(probePlan ProbePlan, status v1alpha1.TrafficRoutingStatus) bool {
	return len(probePlan.Questions) > 0 && anyTally(status, func(tally v1alpha1.Confirmation) bool {
		return tally.Result == v1alpha1.ResultPending && (tally.Confirmed < tally.Expected || (tally.Expected == 0 && tally.Reason == ack.ReasonNoProxies))
	})
}

// SeemsBlocked reports whether any tally says that a gateway blocks the probe.
func SeemsBlocked(status v1alpha1.TrafficRoutingStatus) bool {
	return anyTally(status, func(tally v1alpha1.Confirmation) bool { return tally.Reason == ReasonProbeBlocked })
}

func anyTally(status v1alpha1.TrafficRoutingStatus, is func(v1alpha1.Confirmation) bool) bool {
	return (status.Confirmation != nil && is(*status.Confirmation)) ||
		slices.ContainsFunc(status.Claims, func(claim v1alpha1.ClaimStatus) bool { return is(claim.Confirmation) })
}

func blockedForLong(last *v1alpha1.Confirmation, now time.Time) bool {
	return last != nil && (last.Result == v1alpha1.ResultUnverifiable || now.Sub(last.Since.Time) >= blockedAfter)
}

func (s Snapshot) answers(service string, probePlan ProbePlan, replies []Reply, probed []string, blockedForLong bool) []ack.Answer {
	var all []ack.Answer
	for _, finding := range probePlan.Findings {
		if service == "" || finding.Service == service {
			all = append(all, finding.Answer)
		}
	}
	for i, reply := range replies {
		question := probePlan.Questions[i]
		if service != "" && question.Service != service {
			continue
		}
		answer := ack.Answer{Proxy: question.Proxy, Result: v1alpha1.ResultPending, Detail: reply.Detail}
		switch {
		case reply.Result == Current:
			answer = question.IfCurrent()
		case reply.Result == Down && !question.Ready:
			// Not ready and not listening: it serves nothing, and loads its config afresh if it starts.
			continue
		case reply.Result != Blocked || !blockedForLong:
		case blocks(question, probePlan, replies, probed):
			answer.Result, answer.Reason = v1alpha1.ResultUnverifiable, ReasonProbeBlocked
			answer.Detail = fmt.Sprintf("Gateway %s blocks the probe: %s; %s", question.Gateway, reply.Detail, unblockAdvice(question))
		case !anyAnswer(question, probePlan, replies):
			all = append(all, ack.Answer{Result: v1alpha1.ResultPending, Detail: fmt.Sprintf(
				"Gateway %s has answered the probe before, but now %s; if it is not just slow to apply the change, %s, %s", question.Gateway, reply.Detail, unblockAdvice(question), settleAdvice(s.Routing))})
		}
		all = append(all, answer)
	}
	return all
}

// busyPhase is the phase of a TrafficRouting that is not at rest.
func (s Snapshot) busyPhase() v1alpha1.RoutingPhase {
	switch {
	case s.Routing.DeletionTimestamp != nil:
		return v1alpha1.RoutingTerminating
	case slices.ContainsFunc(s.Claims(), func(c v1alpha1.Claim) bool { return c.State != v1alpha1.ClaimWithdrawn }):
		return v1alpha1.RoutingProgressing
	default:
		return v1alpha1.RoutingFinalizing
	}
}

func (s Snapshot) phase(tally *v1alpha1.Confirmation, probePlan ProbePlan) (v1alpha1.RoutingPhase, string) {
	var holders []string
	for _, claim := range s.Claims() {
		if !s.Departed[claim.RolloutUID] {
			holders = append(holders, string(claim.Rollout))
		}
	}
	phase := s.busyPhase()
	switch {
	case phase == v1alpha1.RoutingTerminating && len(holders) > 0:
		return phase, "Waiting for the release of Rollout " + strings.Join(holders, ", ") + " to end"
	case len(holders) > 0 && tally != nil:
		return phase, "In use by Rollout " + text.List(holders) + ": " + tally.Message
	case s.Active() && tally != nil:
		return phase, "Restoring the routes: " + tally.Message
	case len(probePlan.Findings) > 0:
		return phase, "Cannot restore the routes: " + text.Line(probePlan.Findings[0].Detail, 600)
	case phase == v1alpha1.RoutingTerminating:
		return phase, "The routes have been restored"
	}
	if err := s.problem(); err != nil {
		return v1alpha1.RoutingInitial, text.Line(err.Error(), 600)
	}
	return v1alpha1.RoutingHealthy, "The routes are as their owner wrote them"
}
