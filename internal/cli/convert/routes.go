package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/ingress"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

var routeDecoders = map[string]func(map[string]any) (*route.Route, error){
	"HTTPRoute.gateway.networking.k8s.io": gatewayapi.DecodeHTTPRoute,
	"GRPCRoute.gateway.networking.k8s.io": gatewayapi.DecodeGRPCRoute,
	"VirtualService.networking.istio.io":  istio.DecodeVirtualService,
	"Ingress.networking.k8s.io":           ingress.Decode,
}

func (d *draft) split(service string) {
	d.spec.Traffic = &v1alpha1.Traffic{Service: v1alpha1.ObjectName(service)}
}

func (d *draft) route(kind v1alpha1.RouteKind, name string) {
	ref := v1alpha1.RouteRef{Kind: kind, Name: v1alpha1.ObjectName(name)}
	if name != "" && !slices.Contains(d.spec.Traffic.Routes, ref) {
		d.spec.Traffic.Routes = append(d.spec.Traffic.Routes, ref)
	}
}

func (d *draft) routesBy(kind v1alpha1.RouteKind) bool {
	return d.spec.Traffic != nil && slices.ContainsFunc(d.spec.Traffic.Routes, func(r v1alpha1.RouteRef) bool { return r.Kind == kind })
}

// canaryService is the name that Sluice will give the canary's Service, if it gets one.
func (d *draft) canaryService() string {
	if d.spec.Traffic == nil {
		return ""
	}
	return traffic.CanaryService(d.spec.Traffic)
}

// needRoute is for a source that chose which requests reach new pods. With no route
// they would all join the Service at once, so one is found in the input, or else assumed.
func (d *draft) needRoute(reason *field) {
	t := d.spec.Traffic
	if len(t.Routes) > 0 {
		return
	}
	namespace := cmp.Or(d.meta.Namespace, metav1.NamespaceDefault)
	for _, o := range d.others {
		if decode := routeDecoders[kindOf(o)]; decode != nil && sameNamespace(o.GetNamespace(), d.meta.Namespace) {
			placed := o.DeepCopy()
			placed.SetNamespace(namespace)
			if r, err := decode(placed.Object); err == nil && r.LeadsTo(namespace, string(t.Service)) {
				d.route(r.Ref().Kind, r.Name)
			}
		}
	}
	if len(t.Routes) == 0 {
		d.route(v1alpha1.KindHTTPRoute, string(t.Service))
		note := fmt.Sprintf("HTTPRoute %s is an assumption, because Sluice needs a route to keep requests from new pods; create it, or correct spec.traffic.routes", t.Service)
		reason.differ("%s", note)
		d.comments = append(d.comments, note+".")
	}
}

// valueMatch converts a test in Istio's form, which both tools use.
func valueMatch(name string, test *field) v1alpha1.ValueMatch {
	match := v1alpha1.ValueMatch{NamedValue: v1alpha1.NamedValue{Name: v1alpha1.Token(name)}, Type: v1alpha1.MatchRegularExpression}
	switch {
	case test.get("exact").present():
		match.Type, match.Value = "", test.get("exact").text()
	case test.get("prefix").present():
		match.Value = regexp.QuoteMeta(test.get("prefix").text()) + ".*"
	case test.get("suffix").present():
		match.Value = ".*" + regexp.QuoteMeta(test.get("suffix").text())
	default:
		match.Value = test.get("regex").text()
	}
	return match
}
