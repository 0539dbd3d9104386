package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/probe"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

const (
	askEvery = 50 * time.Millisecond
	// failsAfter is how long a feature may go on failing at a proxy that has its route, unless a load balancer needs longer.
	failsAfter = 10 * time.Second
)

// rehearsal sends a release's probes through scratch routes.
type rehearsal struct {
	*scratch
	proxies []proxy
	timeout time.Duration
}

// run tries the probe first, since the other trials tell by it when their routes are in force.
func (r *rehearsal) run(ctx context.Context) {
	created, err := r.try(ctx, probeTrial, 1)
	var changed time.Duration
	if err == nil {
		changed, err = r.try(ctx, probeTrial, 2)
	}
	if r.check = probeTrial.name; ctx.Err() != nil {
		return
	}
	if err != nil {
		r.find(Failed, "%v", err)
		return
	}
	r.find(OK, "Every proxy that was asked confirmed a new route after %s, and a change after %s", created.Round(time.Millisecond), changed.Round(time.Millisecond))

	results := make([]Finding, len(trials))
	var group panics.WaitGroup
	for i, t := range trials {
		group.Go(func() { results[i] = r.judge(ctx, t) })
	}
	if group.Wait(); ctx.Err() == nil {
		r.findings = append(r.findings, results...)
	}
}

// judge fails only a trial that every release needs. A feature that is missing only limits the steps.
func (r *rehearsal) judge(ctx context.Context, t trial) Finding {
	via := r.backends[t.kind()]
	if t.needsPods && via == nil {
		return Finding{t.name, Skipped, fmt.Sprintf("Not tried: no %s of this Gateway in namespace %s leads to a Service that has a ready pod and no filter of its own", t.kind().Name, r.namespace)}
	}
	_, err := r.try(ctx, t, 1)
	problem, refused := errors.AsType[*stall.Problem](err)
	switch {
	case refused:
		// The message goes on to advise on a route of the user's.
		why, _, _ := strings.Cut(strings.TrimPrefix(problem.Message, t.kind().Name+" "+r.name(t)+": "), ";")
		return Finding{t.name, Skipped, "Not available: " + why}
	case err != nil && t.split.Plain():
		return Finding{t.name, Failed, err.Error()}
	case err != nil:
		return Finding{t.name, Warning, "Does not work, so leave it out of your steps: " + err.Error()}
	case t.needsPods && !t.split.Plain():
		return Finding{t.name, OK, "Accepted; a rule with this filter reached the pods of Service " + via.service + ", though its effect cannot be seen from here"}
	case t.needsPods:
		return Finding{t.name, OK, "Works; the probe reached the pods of Service " + via.service}
	default:
		return Finding{t.name, OK, "Works; a matching request was routed by the rule, and another request was not"}
	}
}

// try writes a version of a trial's route, and returns how long it took until every proxy routed by it.
func (r *rehearsal) try(ctx context.Context, t trial, version int64) (time.Duration, error) {
	spec, probe, err := r.render(t, version)
	if err == nil {
		err = r.write(ctx, t, version, spec)
	}
	if err != nil {
		return 0, err
	}
	written := time.Now()
	var lag string
	var failingSince time.Time
	err = wait.PollUntilContextTimeout(ctx, askEvery, r.timeout, true, func(ctx context.Context) (bool, error) {
		now, arrived := r.lag(ctx, t, probe)
		if ctx.Err() == nil {
			lag = now
		}
		if now == "" {
			return true, nil
		}
		if !arrived || failingSince.IsZero() {
			failingSince = time.Now()
		}
		if time.Since(failingSince) > max(failsAfter, 2*r.class.Profile.Registers) {
			return false, errors.New(lag)
		}
		return false, r.refusal(ctx, t)
	})
	if wait.Interrupted(err) {
		err = fmt.Errorf("after %s, %s; see the log of the gateway's controller, or raise --timeout", r.timeout, lag)
	}
	return time.Since(written), err
}

// lag says what the first proxy that fails a trial does instead, and whether waiting for the route itself would be in vain there.
func (r *rehearsal) lag(ctx context.Context, t trial, rule route.Probe) (_ string, arrived bool) {
	question := traffic.Question{
		Path: rule.Path, Answer: rule.Answer, GRPC: rule.GRPC, Form: rule.Form, ErrorPages: r.class.Profile.ErrorPages, KnownGateway: r.class.Profile.Known(),
	}
	if via := r.backends[t.kind()]; t.needsPods {
		question.Reach = traffic.Reach{Service: via.service, Path: rule.Sides[stable].Path, Pods: via.pods}
	}
	for _, p := range r.proxies {
		target := r.target(p, t)
		question.Targets = []traffic.Target{target}
		if reply := probe.Ask(ctx, question); reply.Result != traffic.Current {
			return p.name + " " + reply.Detail, reply.Result == traffic.Blocked || (reply.Result == traffic.Behind && t.needsPods)
		}
		if len(t.split.Matches) == 0 {
			continue
		}
		if probe.Redirect(ctx, target, r.userPath(t), t.query, t.header) != matched {
			return p.name + " has the route, but ignores the rule with the match", true
		}
		if probe.Redirect(ctx, target, r.userPath(t), "", nil) == matched {
			return p.name + " has the route, but also applies the rule to requests that do not match", true
		}
	}
	return "", true
}

// refusal returns what the gateway says in a trial's status against its route, if anything.
func (r *rehearsal) refusal(ctx context.Context, t trial) error {
	// A read that fails is made again in the next round.
	stored, _ := r.Client.Live.Routes[v1alpha1.RouteKind(t.kind().Name)].Get(ctx, r.namespace, r.name(t))
	if stored == nil {
		return nil
	}
	parent := stored.Parents(stored)[0]
	if traffic.IsRejection(parent.Accepted) {
		return fmt.Errorf("the gateway rejected the route: %s %s", parent.Accepted.Reason, parent.Accepted.Message)
	}
	for _, fault := range parent.Faults {
		if fault.Dropped {
			return fmt.Errorf("the gateway dropped part of the route: %s", fault)
		}
	}
	return nil
}
