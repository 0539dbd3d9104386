package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/internal/adapter/probe"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	// drain is how long old pods stay, for Sluice and for the script alike.
	drain = 2 * time.Second
	// probeEvery is Sluice's own interval for a proxy that takes a second or two.
	probeEvery = 40 * time.Millisecond
)

// script is the baseline: one release in straight-line code. It makes Sluice's writes to
// the Deployment, ReplicaSets, Services and route, and its probes. It records nothing,
// checks nothing, and repairs nothing. After an error it skips all that follows.
type script struct {
	*stage
	app, canary string
	err         error
}

// releaseByScript returns how long the old pods stayed, once all is over.
func (s *stage) releaseByScript(ctx context.Context, app string, weights []int32, sizeFirst bool) (time.Duration, error) {
	began, image, old := time.Now(), s.nextImage(), s.stable(app)
	patch := fmt.Appendf(nil, `{"spec":{"paused":true,"template":{"spec":{"containers":[{"name":"app","image":%q}]}}}}`, image)
	d, err := s.Client.AppsV1().Deployments(namespace).Patch(ctx, app, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return 0, fmt.Errorf("set the image: %w", err)
	}
	hash, replicas := strings.TrimPrefix(image, "app:"), *d.Spec.Replicas
	r := &script{stage: s, app: app, canary: app + "-" + hash}
	r.pin(ctx, strconv.Quote(old.Labels[workload.HashLabel]))
	r.createCanary(ctx, d, hash)
	r.scale(ctx, 1)
	r.shift(ctx, 0, app+"-canary")
	if sizeFirst {
		r.scale(ctx, replicas)
	}
	for _, weight := range append(slices.Clone(weights), 100) {
		if !sizeFirst {
			r.scale(ctx, (replicas*weight+99)/100)
		}
		r.shift(ctx, weight, app+"-canary")
	}
	r.pin(ctx, strconv.Quote(hash))
	r.until(ctx, func() bool { return len(s.gateways) == 0 || s.lists(app, r.canary, replicas) })
	drained := time.Now().Add(drain)
	r.write(ctx, write.ReplicaSet, old.Name, `{"metadata":{"ownerReferences":null,"labels":{"app":null}}}`)
	r.write(ctx, write.ReplicaSet, r.canary, `{"metadata":{"labels":{"app":%q},"ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","name":%[1]q,"uid":%q,"controller":true}]}}`, app, d.UID)
	sleep(ctx, time.Until(drained))
	r.write(ctx, write.ReplicaSet, old.Name, `{"spec":{"replicas":0}}`)
	r.until(ctx, func() bool { return s.runsOnly(app, image) })
	gone := time.Since(began)

	r.pin(ctx, "null")
	r.shift(ctx, 100, app)
	r.shift(ctx, 0, "")
	r.write(ctx, write.HTTPRoute, app, `{"spec":{"rules":[%s]}}`, usersRule(app))
	r.write(ctx, write.Deployment, app, `{"spec":{"paused":null}}`)
	return gone, cmp.Or(r.err, s.Client.CoreV1().Services(namespace).Delete(ctx, app+"-canary", metav1.DeleteOptions{}))
}

func usersRule(app string) string { return fmt.Sprintf(`{"backendRefs":[{"name":%q,"port":80}]}`, app) }

func (r *script) write(ctx context.Context, kind write.Kind, name, format string, args ...any) {
	if r.err == nil {
		r.err = r.patch(ctx, kind, name, format, args...)
	}
}

func (r *script) until(ctx context.Context, done func() bool) {
	if r.err == nil {
		r.err = r.await(ctx, "the pods of "+r.app, done)
	}
}

func (r *script) pin(ctx context.Context, hash string) {
	if len(r.gateways) > 0 {
		r.write(ctx, write.Service, r.app, `{"spec":{"selector":{%q:%s}}}`, workload.HashLabel, hash)
	}
}

func (r *script) createCanary(ctx context.Context, d *appsv1.Deployment, hash string) {
	template := d.Spec.Template
	template.Labels[workload.HashLabel] = hash
	_, err := r.Client.AppsV1().ReplicaSets(namespace).Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: r.canary, Labels: map[string]string{workload.HashLabel: hash}},
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}, metav1.CreateOptions{})
	r.err = cmp.Or(r.err, err, r.create(ctx, namespace, write.Service, sandbox.Service(r.app+"-canary", r.app+", "+workload.HashLabel+": "+hash)))
}

func (r *script) scale(ctx context.Context, pods int32) {
	if !r.lists(r.app+"-canary", r.canary, pods) {
		r.write(ctx, write.ReplicaSet, r.canary, `{"spec":{"replicas":%d}}`, pods)
		r.until(ctx, func() bool { return r.lists(r.app+"-canary", r.canary, pods) })
	}
}

// shift writes a weight or, with no Service to reach, the user's rule, and asks every gateway until it has that.
func (r *script) shift(ctx context.Context, weight int32, reach string) {
	if len(r.gateways) == 0 {
		return
	}
	question := traffic.Question{Path: "/.bare/version", Answer: fmt.Sprintf("w%d-%s-%s.sluice.invalid", weight, reach, r.canary)}
	rules := usersRule(r.app)
	if reach != "" {
		question.Reach = traffic.Reach{Service: reach, Path: "/.bare/" + reach, Pods: r.addresses(reach)}
		rules = fmt.Sprintf(`{"backendRefs":[{"name":%q,"port":80,"weight":%d},{"name":"%[1]s-canary","port":80,"weight":%[3]d}]},
			{"matches":[{"path":{"type":"Exact","value":%q}}],"backendRefs":[{"name":%q,"port":80}]}`, r.app, 100-weight, weight, question.Reach.Path, reach)
	}
	r.write(ctx, write.HTTPRoute, r.app, `{"spec":{"rules":[%s,{"matches":[{"path":{"type":"Exact","value":%q}}],
		"filters":[{"type":"RequestRedirect","requestRedirect":{"hostname":%q}}]}]}}`, rules, question.Path, question.Answer)
	httpPort, _ := r.GatewayPorts()
	for _, instance := range r.gateways {
		question.Targets = []traffic.Target{{Address: net.JoinHostPort(instance.Address, strconv.Itoa(httpPort)), Host: host(r.app)}}
		if r.err == nil {
			r.err = wait.PollUntilContextTimeout(ctx, probeEvery, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
				return probe.Ask(ctx, question).Result == traffic.Current, nil
			})
		}
	}
}

func (r *script) addresses(service string) (pods []string) {
	for _, slice := range ofApp[*discoveryv1.EndpointSlice](r.slices, service) {
		for _, endpoint := range slice.Endpoints {
			pods = append(pods, net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(r.PodPort())))
		}
	}
	return pods
}
