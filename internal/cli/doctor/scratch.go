package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

const (
	// The rules are rendered for a release of these two Services, which do not exist.
	stable, canary = "stable", "canary"
	// matched is where a scratch route redirects the requests that a match would send to the canary.
	matched = "matched" + route.AnswerSuffix
	// abandonedAfter is when a scratch route counts as left behind by a doctor that was killed.
	abandonedAfter = time.Hour
)

// trial is one feature to try, on a scratch route of its own so that one refusal hides no other result.
type trial struct {
	name string
	grpc bool
	// split is the step that needs the feature. Of a match, header and query make a request that fits it.
	split  route.Split
	header http.Header
	query  string
	// needsPods is true if the feature shows only on the way to a backend.
	needsPods bool
}

func matchOf(match v1alpha1.Match) route.Split {
	return route.Split{Strategy: v1alpha1.Strategy{Matches: []v1alpha1.Match{match}}}
}

var (
	probeTrial = trial{name: "Probe"}
	beta       = []v1alpha1.ValueMatch{{NamedValue: v1alpha1.NamedValue{Name: "beta", Value: "yes"}}}
	trials     = []trial{
		{name: "Reach", needsPods: true},
		{name: "Header", split: matchOf(v1alpha1.Match{Headers: beta}), header: http.Header{"Beta": {"yes"}}},
		{name: "Cookie", split: matchOf(v1alpha1.Match{Cookies: []v1alpha1.NamedValue{{Name: "beta", Value: "yes"}}}), header: http.Header{"Cookie": {"a=b; beta=yes"}}},
		{name: "Query", split: matchOf(v1alpha1.Match{QueryParams: beta}), query: "beta=yes"},
		{name: "Modifier", needsPods: true, split: route.Split{Strategy: v1alpha1.Strategy{
			// It changes no request, since some gateways apply a backend's filter to every route of that Service.
			Weight: 50, RequestHeaderModifier: v1alpha1.HeaderModifier{Remove: []v1alpha1.Token{"x-sluice-doctor"}},
		}}},
		{name: "Mirror", needsPods: true, split: route.Split{Mirror: 100}},
		{name: "gRPC", needsPods: true, grpc: true},
	}
)

func (t trial) kind() write.Kind {
	if t.grpc {
		return write.GRPCRoute
	}
	return write.HTTPRoute
}

// scratchBackend is a Service that the Gateway already leads to. A new one could lack what the gateway needs of it, and on AWS stop every route.
type scratchBackend struct {
	service string
	port    int32
	pods    []string
}

// scratch makes the routes of one examination. All their paths are unguessable, so they take no request from any other route.
type scratch struct {
	*Doctor
	gateway *gatewayv1.Gateway
	class   route.Class
	// namespace is where the routes go, and id is in their names and their hosts.
	namespace, id string
	// listener serves them on host.
	listener gatewayv1.Listener
	host     string
	// backends holds one for each kind of route, if there is one.
	backends map[write.Kind]*scratchBackend
}

func (s *scratch) name(t trial) string {
	return "sluice-doctor-" + s.id + "-" + strings.ToLower(t.name)
}

// hostOf gives a GRPCRoute a host of its own where it can, since a gateway may refuse two kinds of route on one.
func (s *scratch) hostOf(t trial) string {
	if t.grpc {
		return strings.Replace(s.host, s.id, s.id+"-grpc", 1)
	}
	return s.host
}

// userPath is the path of the rule that a trial splits.
func (s *scratch) userPath(t trial) string {
	return "/.sluice-doctor/" + s.id + "/" + strings.ToLower(t.name)
}

// render returns a trial's spec and probe as a release renders them, but with no rule that a user's request could take to a backend.
func (s *scratch) render(t trial, version int64) (write.Fields, route.Probe, error) {
	via := s.backends[t.kind()]
	port, match, decode := int64(80), route.Fields{"path": route.Fields{"type": v1alpha1.MatchExact, "value": s.userPath(t)}}, gatewayapi.DecodeHTTPRoute
	if t.needsPods {
		port = int64(via.port)
	}
	if t.grpc {
		match, decode = route.Fields{}, gatewayapi.DecodeGRPCRoute
	}
	spec := write.Fields{
		"parentRefs": []any{route.Fields{"namespace": s.gateway.Namespace, "name": s.gateway.Name, "sectionName": string(s.listener.Name)}},
		"hostnames":  []any{s.hostOf(t)},
		"rules":      []any{route.Fields{"matches": []any{match}, "backendRefs": []any{route.Fields{"name": stable, "port": port}}}},
	}
	r, err := decode(route.Fields{"metadata": route.Fields{"namespace": s.namespace, "name": s.name(t)}, "spec": spec})
	if err != nil {
		return nil, route.Probe{}, err
	}
	r.Classes, t.split.Service, t.split.Canary, t.split.Reach = []route.Class{s.class}, stable, canary, canary
	edit := route.Edit{Intent: s.id, Token: s.id + strings.ToLower(t.name), Generation: version, Splits: []route.Split{t.split}}
	rendering, err := r.Render(r, route.EditRecord{}, edit.Splits, &route.EditRecord{Edits: []route.Edit{edit}})
	if err != nil {
		return nil, route.Probe{}, err
	}
	var rules []route.Fields
	for _, rule := range route.List(rendering.Spec, "rules")[1:] {
		switch backends := route.List(rule, "backendRefs"); {
		case len(backends) == 0:
		case t.needsPods:
			backends[0]["name"] = via.service
			for _, filter := range route.List(rule, "filters") {
				if mirror := route.Map(filter, "requestMirror", "backendRef"); mirror != nil {
					mirror["name"] = via.service
				}
			}
		case route.String(route.Map(route.List(rule, "matches")[0], "path"), "value") == s.userPath(t):
			delete(rule, "backendRefs")
			rule["filters"] = []any{route.Fields{"type": "RequestRedirect", "requestRedirect": route.Fields{"hostname": matched}}}
		default:
			continue
		}
		rules = append(rules, rule)
	}
	route.SetList(spec, "rules", rules)
	probe, _ := r.Probe(r, edit)
	return spec, probe, nil
}

// write creates a trial's route or, after the first version, changes it. An interrupt does not end the request, which could then land after the clean-up.
func (s *scratch) write(ctx context.Context, t trial, version int64, spec write.Fields) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	meta := metav1.ObjectMeta{
		Namespace: s.namespace, Name: s.name(t), Labels: map[string]string{v1alpha1.LabelDoctor: s.id},
		// external-dns skips what names another controller, and so publishes no record for the host.
		Annotations: map[string]string{"external-dns.alpha.kubernetes.io/controller": "none"},
	}
	request := write.Create(t.kind(), meta, write.Fields{"spec": spec}, "try the gateway")
	if version > 1 {
		request = write.Patch(t.kind(), &meta, nil, spec, "try a change")
	} else if err := s.Client.Dynamic.Resource(t.kind().GroupVersionResource).Namespace(s.namespace).Delete(ctx, meta.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("no temporary route was created, because it could not be deleted afterwards: %w", err)
	}
	return s.Client.Do(context.WithoutCancel(ctx), request)
}

// remove deletes this examination's routes, and any that a doctor which was killed has left.
func (s *scratch) remove(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	// The pattern is valid.
	marked, _ := labels.Parse(v1alpha1.LabelDoctor)
	var failed error
	for _, kind := range []v1alpha1.RouteKind{v1alpha1.KindHTTPRoute, v1alpha1.KindGRPCRoute} {
		routes, err := s.Client.Live.Routes[kind].Select(ctx, s.namespace, marked)
		if !apierrors.IsNotFound(err) {
			failed = errors.Join(failed, err)
		}
		for _, r := range slices.DeleteFunc(routes, func(r *route.Route) bool {
			return r.Labels[v1alpha1.LabelDoctor] != s.id && time.Since(r.CreationTimestamp.Time) < abandonedAfter
		}) {
			// The gateway may be writing the route's status, so only the UID must be the same.
			err := s.Client.Dynamic.Resource(r.Kind.GroupVersionResource).Namespace(r.Namespace).Delete(ctx, r.Name, *metav1.NewPreconditionDeleteOptions(string(r.UID)))
			if !apierrors.IsNotFound(err) {
				failed = errors.Join(failed, err)
			}
		}
	}
	return failed
}
