// Package ingress is the provider for Ingresses whose controller takes ingress-nginx's
// canary annotations. The user's rules stay as they are: each split is an Ingress beside theirs.
package ingress

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

const (
	// feature is what the controller must support. Any other controller would treat a canary Ingress as a competing one.
	feature     = "NginxCanary"
	controller  = "k8s.io/ingress-nginx"
	legacyClass = "kubernetes.io/ingress.class"

	canary        = "nginx.ingress.kubernetes.io/canary"
	byWeight      = canary + "-weight"
	byHeader      = canary + "-by-header"
	headerValue   = canary + "-by-header-value"
	headerPattern = canary + "-by-header-pattern"
	byCookie      = canary + "-by-cookie"
)

// balancing are the annotations that ingress-nginx takes from a canary Ingress itself, and not from the user's.
// No other is copied: some, such as auth-tls-* and stream-snippet, would reach the whole server.
var balancing = []string{
	"nginx.ingress.kubernetes.io/load-balance", "nginx.ingress.kubernetes.io/service-upstream", "nginx.ingress.kubernetes.io/affinity-canary-behavior",
	"nginx.ingress.kubernetes.io/upstream-hash-by", "nginx.ingress.kubernetes.io/upstream-hash-by-subset", "nginx.ingress.kubernetes.io/upstream-hash-by-subset-size",
}

// What ingress-nginx takes in an annotation. It treats any other value as empty.
var (
	plainText    = regexp.MustCompile(`^[-\w.~/:]*$`)
	plainPattern = regexp.MustCompile(`^[-\w.~/:^$[\](){}*+?|&=\\]*$`)
)

type provider struct {
	spec      networkingv1.IngressSpec
	addresses []string
}

// Decode makes a route of an unstructured Ingress.
func Decode(object map[string]any) (*route.Route, error) {
	p := &provider{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(route.Map(object, "spec"), &p.spec); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	for _, entry := range route.List(route.Map(object, "status", "loadBalancer"), "ingress") {
		if address := cmp.Or(route.String(entry, "ip"), route.String(entry, "hostname")); address != "" {
			p.addresses = append(p.addresses, address)
		}
	}
	return route.New(write.Ingress, object, p)
}

// Addresses returns those that an Ingress's controller has published in its status.
func Addresses(r *route.Route) []string { return r.Provider.(*provider).addresses }

// Class returns what an Ingress's controller can do, given its IngressClass if that exists.
func Class(parent route.Parent, class *networkingv1.IngressClass) route.Class {
	found := route.Class{Name: fmt.Sprintf("IngressClass %q", parent.Name)}
	if class != nil && strings.HasPrefix(class.Spec.Controller, controller) {
		found.Features = []string{feature}
	}
	return found
}

func (p *provider) Services(r *route.Route) []types.NamespacedName {
	backends := []networkingv1.IngressBackend{ptr.Deref(p.spec.DefaultBackend, networkingv1.IngressBackend{})}
	for _, rule := range p.spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			backends = append(backends, path.Backend)
		}
	}
	var services []types.NamespacedName
	for _, backend := range backends {
		if backend.Service != nil {
			services = append(services, types.NamespacedName{Namespace: r.Namespace, Name: backend.Service.Name})
		}
	}
	return services
}

func (p *provider) Parents(r *route.Route) []route.Parent {
	class := types.NamespacedName{Name: ptr.Deref(p.spec.IngressClassName, r.Annotations[legacyClass])}
	return []route.Parent{{
		ParentKey: route.ParentKey{Kind: write.IngressClass, NamespacedName: class},
		Unaskable: fmt.Sprintf("%s cannot be probed", r.Ref()),
	}}
}

func (*provider) Probe(*route.Route, route.Edit) (route.Probe, bool) { return route.Probe{}, false }

func (p *provider) Render(r *route.Route, _ route.EditRecord, splits []route.Split, next *route.EditRecord) (route.Changes, error) {
	var writes []write.Request
	unwanted := r.Companions()
	for _, split := range splits {
		if !r.LeadsTo(r.Namespace, split.Service) {
			continue
		}
		if len(p.canarySpec(split).Rules) == 0 {
			return route.Changes{}, r.Unsupported("only spec.defaultBackend leads to Service %s, and a canary for the default backend would get other Services' requests too; "+
				"add a rule with the path / that leads to the Service", split.Service)
		}
		annotations, err := annotationsOf(r, split)
		if err != nil {
			return route.Changes{}, err
		}
		for _, edit := range next.Edits {
			if edit.Divides(split.Service) {
				annotations[v1alpha1.AnnotationIntent] = edit.Intent
			}
		}
		name := r.CompanionName(split.Canary)
		named := func(other *route.Route) bool { return other.Name == name }
		switch at := slices.IndexFunc(unwanted, named); {
		case at >= 0:
			writes = append(writes, update(r, unwanted[at], annotations, p.canarySpec(split))...)
			unwanted = slices.Delete(unwanted, at, at+1)
		case slices.ContainsFunc(r.Siblings, named):
			return route.Changes{}, r.Problemf("CanaryIngressTaken", "Ingress %s already exists, and Sluice needs that name for the canary Ingress; rename or delete the existing Ingress", name)
		default:
			writes = append(writes, create(r, name, p.canarySpec(split)))
		}
	}
	for _, companion := range unwanted {
		writes = append(writes, write.Delete(write.Ingress, companion, "delete the canary Ingress"))
	}
	return route.Changes{Companions: writes}, nil
}

// create makes a canary Ingress that gets no requests yet, because a create cannot be fenced.
func create(r *route.Route, name string, spec networkingv1.IngressSpec) write.Request {
	annotations := map[string]string{canary: "true", byWeight: "0", v1alpha1.AnnotationIntent: ""}
	if class, found := r.Annotations[legacyClass]; found {
		annotations[legacyClass] = class
	}
	return write.Create(write.Ingress, metav1.ObjectMeta{Namespace: r.Namespace, Name: name, Annotations: annotations, OwnerReferences: ownedBy(r)},
		write.Fields{"spec": spec}, "create the canary Ingress")
}

func ownedBy(r *route.Route) []metav1.OwnerReference {
	owners := write.Ingress.Controller(r)
	owners[0].BlockOwnerDeletion = nil
	return owners
}

func update(r, companion *route.Route, annotations map[string]string, spec networkingv1.IngressSpec) []write.Request {
	changed := write.Fields{}
	for _, key := range append([]string{canary, byWeight, byHeader, headerValue, headerPattern, byCookie, legacyClass, v1alpha1.AnnotationIntent}, balancing...) {
		if value := annotations[key]; value != companion.Annotations[key] {
			changed[key] = value
			if value == "" {
				changed[key] = nil
			}
		}
	}
	if stored, ok := companion.Provider.(*provider); ok && len(changed) == 0 && metav1.IsControlledBy(companion, r) {
		// Admission gives a new Ingress the default class.
		if spec.IngressClassName == nil {
			spec.IngressClassName = stored.spec.IngressClassName
		}
		if equality.Semantic.DeepEqual(stored.spec, spec) {
			return nil
		}
	}
	return []write.Request{write.Patch(write.Ingress, companion, write.Fields{"annotations": changed, "ownerReferences": ownedBy(r)},
		write.Fields{"ingressClassName": spec.IngressClassName, "defaultBackend": nil, "rules": spec.Rules, "tls": nil}, "route traffic")}
}

// canarySpec returns the paths that lead to a Service, pointed at its canary. The controller takes everything else from
// the user's Ingress. The spec has no default backend, which ingress-nginx would merge into every rule without a host, in
// any namespace.
func (p *provider) canarySpec(split route.Split) networkingv1.IngressSpec {
	redirect := func(backend *networkingv1.IngressBackend) bool {
		leads := backend.Service != nil && backend.Service.Name == split.Service
		if leads {
			backend.Service.Name = split.Canary
		}
		return leads
	}
	users := p.spec.DeepCopy()
	spec := networkingv1.IngressSpec{IngressClassName: users.IngressClassName}
	for _, rule := range users.Rules {
		if rule.HTTP == nil {
			continue
		}
		rule.HTTP.Paths = slices.DeleteFunc(rule.HTTP.Paths, func(path networkingv1.HTTPIngressPath) bool { return !redirect(&path.Backend) })
		if len(rule.HTTP.Paths) > 0 {
			spec.Rules = append(spec.Rules, rule)
		}
	}
	return spec
}

func annotationsOf(r *route.Route, split route.Split) (map[string]string, error) {
	if err := r.Require(feature, "a canary Ingress"); err != nil {
		return nil, err
	}
	if split.Mirror > 0 || !split.RequestHeaderModifier.IsZero() {
		return nil, r.Unsupported("a canary Ingress can neither mirror requests nor change their headers; leave that out, or use an HTTPRoute")
	}
	conditions, err := r.Conditions(split)
	if err != nil {
		return nil, err
	}
	annotations := map[string]string{canary: "true", byWeight: strconv.Itoa(int(split.Weight)), legacyClass: r.Annotations[legacyClass]}
	for _, key := range balancing {
		annotations[key] = r.Annotations[key]
	}
	var patterns []string
	for i, c := range conditions {
		cookies := split.Matches[i].Cookies
		key, name, fits := byHeader, "", len(c.Headers) == 1 && len(c.Query) == 0 && c.Path == route.Path{}
		switch {
		case !fits:
		case len(cookies) > 0:
			key, name, fits = byCookie, string(cookies[0].Name), len(cookies) == 1 && cookies[0].Value == "always"
		case c.Headers[0].Regex:
			name, patterns = c.Headers[0].Name, append(patterns, c.Headers[0].Value)
		default:
			name, patterns = c.Headers[0].Name, append(patterns, route.Anchor(regexp.QuoteMeta(c.Headers[0].Value)))
			annotations[headerValue] = c.Headers[0].Value
		}
		if !fits || (annotations[key] != "" && annotations[key] != name) {
			return nil, r.Unsupported("match %d is too complex for a canary Ingress, which can match only the values of one header, and one cookie with the value `always`, each in a match of its own", i+1)
		}
		annotations[key] = name
	}
	if len(patterns) > 1 || (len(patterns) == 1 && annotations[headerValue] == "") {
		annotations[headerValue], annotations[headerPattern] = "", strings.Join(patterns, "|")
	}
	if !plainText.MatchString(annotations[byHeader]+annotations[byCookie]+annotations[headerValue]) || !plainPattern.MatchString(annotations[headerPattern]) {
		return nil, r.Unsupported("ingress-nginx ignores a header or a cookie whose name or value has characters other than letters, digits and -._~/: in it; change the match")
	}
	return annotations, nil
}
