package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/manifest"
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

const (
	nginxController = "k8s.io/ingress-nginx"
	nginxFeature    = "NginxCanary"
	// declareNginx ends a note on an Ingress whose controller is in doubt.
	declareNginx = "If another controller serves it and follows ingress-nginx's canary annotations, annotate the Ingress with " +
		v1alpha1.AnnotationSupportedFeatures + "=" + nginxFeature
)

func (d *draft) split(service string) {
	d.spec.Traffic = &v1alpha1.Traffic{Service: v1alpha1.ObjectName(service)}
}

func (d *draft) route(kind v1alpha1.RouteKind, name string) {
	d.addRoute(v1alpha1.RouteRef{Kind: kind, Name: v1alpha1.ObjectName(name)})
}

func (d *draft) addRoute(ref v1alpha1.RouteRef) {
	if ref.Name != "" && !slices.Contains(d.spec.Traffic.Routes, ref) {
		d.spec.Traffic.Routes = append(d.spec.Traffic.Routes, ref)
	}
}

// canaryService is the name that Sluice will give the canary's Service, if it gets one.
func (d *draft) canaryService() string {
	if d.spec.Traffic == nil {
		return ""
	}
	return traffic.CanaryService(d.spec.Traffic)
}

func (d *draft) namespace() string { return cmp.Or(d.meta.Namespace, metav1.NamespaceDefault) }

// givenRoutes returns the routes of the input, as the Rollout would see them.
func (d *draft) givenRoutes() (routes []*route.Route) {
	for _, o := range d.others {
		decode := routeDecoders[kindOf(o)]
		if decode == nil {
			continue
		}
		placed := o.DeepCopy()
		if sameNamespace(o.GetNamespace(), d.meta.Namespace) {
			placed.SetNamespace(d.namespace())
		}
		if r, err := decode(placed.Object); err == nil {
			routes = append(routes, r.SeenFrom(d.namespace()))
		}
	}
	return routes
}

// needRoute is for a source that chose which requests reach new pods. With no route
// they would all join the Service at once, so one is found in the input, or else assumed.
func (d *draft) needRoute(reason *field) {
	t := d.spec.Traffic
	if len(t.Routes) > 0 {
		return
	}
	for _, r := range d.givenRoutes() {
		if !r.LeadsTo(d.namespace(), string(t.Service)) {
			continue
		}
		if refusal, _ := d.judgeIngress(r); refusal != "" {
			reason.differ("%s. It is left out of spec.traffic.routes, so its requests would reach only the stable pods until promotion. %s", refusal, declareNginx)
			continue
		}
		d.addRoute(r.Ref())
	}
	if len(t.Routes) == 0 {
		d.route(v1alpha1.KindHTTPRoute, string(t.Service))
		note := fmt.Sprintf("HTTPRoute %s is an assumption. Sluice needs a route to control which requests reach the new pods. Create that route, or correct spec.traffic.routes", t.Service)
		reason.differ("%s", note)
		d.comments = append(d.comments, note+".")
	}
}

// judgeIngress says why Sluice cannot split a route that is an Ingress, if so, and whether that answer is certain.
// Only the IngressClass can tell. If the input lacks it, the name of the class has to do.
func (d *draft) judgeIngress(r *route.Route) (refusal string, certain bool) {
	if r.Ref().Kind != v1alpha1.KindIngress {
		return "", true
	}
	parent := r.Parents(r)[0]
	var class *networkingv1.IngressClass
	at := slices.IndexFunc(d.others, func(o manifest.Object) bool {
		return kindOf(o) == "IngressClass.networking.k8s.io" && o.GetName() == parent.Name
	})
	if at >= 0 {
		controller, _, _ := unstructured.NestedString(d.others[at].Object, "spec", "controller")
		class = &networkingv1.IngressClass{Spec: networkingv1.IngressClassSpec{Controller: controller}}
	}
	classified := *r
	classified.Classes = []route.Class{ingress.Class(parent, class)}
	switch {
	case classified.Require(nginxFeature, "") == nil:
		return "", true
	case class != nil:
		return fmt.Sprintf("Sluice cannot split %s, whose class is %.60s, because the controller of that class is not %s", r.Ref(), parent.Name, nginxController), true
	case parent.Name == "" || strings.Contains(parent.Name, "nginx"):
		return "", false
	default:
		return fmt.Sprintf("Sluice cannot split %s, whose class is %.60s, unless the controller of that class is %s (if it is, add the IngressClass to the input)",
			r.Ref(), parent.Name, nginxController), false
	}
}

// checkRoutes notes what would stall the finished Rollout on each of its routes, as far as the input shows.
func (d *draft) checkRoutes(at *field) {
	if d.spec.Traffic == nil {
		return
	}
	given := d.givenRoutes()
	for _, ref := range d.spec.Traffic.Routes {
		r := route.Find(given, ref)
		if r == nil && ref.Kind == v1alpha1.KindIngress {
			r = d.plainIngress(string(ref.Name))
		}
		if ref.Kind == v1alpha1.KindHTTPRoute || ref.Kind == v1alpha1.KindGRPCRoute {
			d.noteOptionalFeatures(at)
		}
		if r == nil {
			continue
		}
		switch refusal, certain := d.judgeIngress(r); {
		case refusal != "":
			at.differ("%s. The Rollout will stall on it. %s", refusal, declareNginx)
		case !certain:
			at.differ("Sluice can split %s only if it names an IngressClass whose controller is %s, and the input does not show that. %s", ref, nginxController, declareNginx)
		}
		if step, err := d.tryRoute(r); err != nil && step > 0 {
			at.differ("the Rollout will stall at step %d until this is fixed: %v", step, err)
		} else if err != nil {
			at.differ("the Rollout will stall until this is fixed: %v", err)
		}
	}
}

// plainIngress stands for one that is not in the input, so that the steps can be tried against what any Ingress can express.
func (d *draft) plainIngress(name string) *route.Route {
	path := map[string]any{"path": "/", "backend": map[string]any{"service": map[string]any{"name": string(d.spec.Traffic.Service)}}}
	// An Ingress of this shape always decodes.
	r, _ := ingress.Decode(map[string]any{
		"metadata": map[string]any{"namespace": d.namespace(), "name": name},
		"spec":     map[string]any{"rules": []any{map[string]any{"http": map[string]any{"paths": []any{path}}}}},
	})
	return r
}

// tryRoute returns the first step that a route cannot express, or 0 with an error if it cannot be split at all.
func (d *draft) tryRoute(r *route.Route) (step int, _ error) {
	one := &v1alpha1.Traffic{Service: d.spec.Traffic.Service, Routes: []v1alpha1.RouteRef{r.Ref()}}
	subsets := istio.Subsets(r, types.NamespacedName{Namespace: d.namespace(), Name: string(one.Service)})
	try := func(strategy v1alpha1.Strategy, mirror int32) error {
		return traffic.Check(d.meta.Name, one, []*route.Route{r}, strategy, mirror, subsets...)
	}
	if err := try(v1alpha1.Strategy{Weight: 10}, 0); err != nil {
		return 0, err
	}
	var strategy v1alpha1.Strategy
	for i, step := range d.spec.Steps {
		var mirror int32
		if step.Weight != nil {
			strategy.Weight = *step.Weight
		}
		if step.Match != nil {
			strategy.Matches = step.Match
		}
		if step.Mirror != nil {
			mirror = step.Mirror.Percent
		}
		if err := try(strategy, mirror); err != nil {
			return i + 1, err
		}
	}
	return 0, nil
}

func (d *draft) noteOptionalFeatures(at *field) {
	byQuery := func(m v1alpha1.Match) bool { return len(m.QueryParams) > 0 }
	if slices.ContainsFunc(d.spec.Steps, func(s v1alpha1.Step) bool { return s.Mirror != nil || slices.ContainsFunc(s.Match, byQuery) }) {
		at.differ("not every gateway can mirror requests or match their query, and the Rollout stalls unless yours is known to. Try it with `sluice doctor --gateway NAME`")
	}
}
