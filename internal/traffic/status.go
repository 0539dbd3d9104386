package traffic

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/ack"
	"sluice.dev/sluice/internal/phrase"
	"sluice.dev/sluice/internal/traffic/httproute"
)

// blockedAfter is how long a probe must be turned away before it counts as
// blocked. A proxy that merely lags passes the probe to the application, which
// may turn it away just the same.
const blockedAfter = 5 * time.Second

// Sighting is what came of asking one Question.
type Sighting string

// The values of Sighting.
const (
	// Current: the proxy routes by the change and reaches the pods.
	Current Sighting = "Current"
	// Behind: the proxy answers probes, but not yet as it should.
	Behind Sighting = "Behind"
	// Silent: no answer, or one that a proxy without the probe would give.
	Silent Sighting = "Silent"
	// Blocked: something in front of the routes turned the probe away.
	Blocked Sighting = "Blocked"
	// Down: nothing listens.
	Down Sighting = "Down"
)

// Reply is a proxy's reply to a Question.
type Reply struct {
	Sighting Sighting
	Detail   string
}

// Status returns the status of a TrafficRouting, given a reply to each question of the survey.
func Status(s Snapshot, survey Survey, replies []Reply, now time.Time) v1alpha1.TrafficRoutingStatus {
	previous := s.Routing.Status
	status := v1alpha1.TrafficRoutingStatus{ObservedGeneration: s.Routing.Generation}
	if len(s.Claims()) > 0 {
		status.Routes, status.Survey = survey.Routes, survey.Digest()
		status.ProbedGateways = probedGateways(previous.ProbedGateways, survey, replies)
		if previous.ObservedGeneration != status.ObservedGeneration {
			previous.Confirmation = nil
		}
		tally := ack.Tally(answers(survey, replies, status.ProbedGateways, blockedForLong(previous.Confirmation, now)))
		tally.Since = metav1.NewMicroTime(now.Truncate(time.Microsecond))
		// Settle and drain count from the routes' last change; a timeout does not.
		if last := previous.Confirmation; last != nil && last.Result == tally.Result &&
			(tally.Result == v1alpha1.ResultPending || slices.Equal(previous.Routes, status.Routes)) {
			tally.Since = last.Since
		}
		status.Confirmation = &tally
	}
	status.Phase, status.Message = s.phase(status.Confirmation, survey)
	return status
}

// Settled reports whether a status still speaks for a survey, so that nobody need be asked.
func Settled(s Snapshot, survey Survey) bool {
	status := s.Routing.Status
	phase, message := s.phase(status.Confirmation, survey)
	if status.ObservedGeneration != s.Routing.Generation || status.Phase != phase || status.Message != message {
		return false
	}
	if len(s.Claims()) == 0 {
		return status.Confirmation == nil
	}
	return status.Survey == survey.Digest() && !AwaitsReplies(survey, status.Confirmation)
}

// AwaitsReplies reports whether asking again could change a tally. Everything
// else that could change it is an object that the worker watches.
func AwaitsReplies(survey Survey, tally *v1alpha1.Confirmation) bool {
	return tally != nil && tally.Result == v1alpha1.ResultPending && len(survey.Questions) > 0 &&
		(tally.Confirmed < tally.Expected || tally.Expected == 0)
}

func blockedForLong(last *v1alpha1.Confirmation, now time.Time) bool {
	return last != nil && (last.Result == v1alpha1.ResultUnverifiable || now.Sub(last.Since.Time) >= blockedAfter)
}

func probedGateways(known []string, survey Survey, replies []Reply) []string {
	probed := slices.Clone(known)
	for i, reply := range replies {
		if reply.Sighting == Current || reply.Sighting == Behind {
			probed = append(probed, survey.Questions[i].Gateway)
		}
	}
	slices.Sort(probed)
	return slices.Compact(probed)
}

func answers(survey Survey, replies []Reply, probed []string, blockedForLong bool) []ack.Answer {
	all := slices.Clone(survey.Findings)
	for i, reply := range replies {
		question := survey.Questions[i]
		answer := ack.Answer{Proxy: question.Proxy, Result: v1alpha1.ResultPending, Detail: reply.Detail}
		switch {
		case reply.Sighting == Current:
			answer.Result = v1alpha1.ResultConfirmed
		case reply.Sighting == Down && !question.Ready:
			// Not ready and not listening: it serves nothing, and loads its config afresh if it starts.
			continue
		case reply.Sighting == Blocked && blockedForLong && !slices.Contains(probed, question.Gateway):
			answer.Result, answer.Reason = v1alpha1.ResultUnverifiable, ReasonProbeBlocked
			answer.Detail = fmt.Sprintf("Gateway %s blocks the probe: %s; exempt paths under /.sluice/ from its authentication",
				question.Gateway, reply.Detail)
		}
		all = append(all, answer)
	}
	return all
}

func (s Snapshot) phase(tally *v1alpha1.Confirmation, survey Survey) (v1alpha1.RoutingPhase, string) {
	var holders []string
	phase := v1alpha1.RoutingFinalizing
	for _, claim := range s.Claims() {
		holders = append(holders, string(claim.Rollout))
		if claim.State != v1alpha1.ClaimWithdrawn {
			phase = v1alpha1.RoutingProgressing
		}
	}
	deleting := s.Routing.DeletionTimestamp != nil
	if deleting {
		phase = v1alpha1.RoutingTerminating
	}
	switch {
	case deleting && len(holders) > 0:
		return phase, "Waiting for the release of Rollout " + phrase.List(holders) + " to end"
	case len(holders) > 0 && tally != nil:
		return phase, tally.Message
	}
	for _, finding := range survey.Findings {
		if finding.Result == v1alpha1.ResultRejected {
			return phase, "Cannot restore the routes: " + phrase.Line(finding.Detail, 600)
		}
	}
	if deleting {
		return phase, "The routes have been restored"
	}
	for _, name := range RouteNames(s.Routing.Spec.Traffic...) {
		if !slices.ContainsFunc(s.Routes, func(r *httproute.Route) bool { return r.Name == name }) {
			return v1alpha1.RoutingInitial, fmt.Sprintf("HTTPRoute %s does not exist", name)
		}
	}
	return v1alpha1.RoutingHealthy, "The routes are as their owner wrote them"
}
