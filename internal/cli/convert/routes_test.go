package convert

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARouteThatSluiceCannotSplitIsNeverTakenWithoutANote(t *testing.T) {
	const paths = "rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]"
	ingress := func(meta, spec string) string {
		return "---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: edge, " + meta + "}, spec: {" + spec + "}}\n"
	}
	class := func(name, controller string) string {
		return fmt.Sprintf("---\n{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: %s}, spec: {controller: %s}}\n", name, controller)
	}
	httpRoute := func(meta, backend string) string {
		return "---\n{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {" + meta + "}, spec: {rules: [{backendRefs: [{port: 80, " + backend + "}]}]}}\n"
	}
	const cannot, stalls, assumed, kept = "cannot split Ingress edge", "will stall", "HTTPRoute web", "Ingress edge"
	alb := ingress("", "ingressClassName: alb, "+paths)
	blueGreen := argoWith("blueGreen: {activeService: web}")
	canary := func(router string) string {
		return argoWith("canary: {stableService: web, trafficRouting: {" + router + "}}")
	}
	for name, c := range map[string]struct{ input, route, note string }{
		"blue-green":               {blueGreen + alb, assumed, cannot + ", whose class is alb"},
		"canary":                   {canary("alb: {ingress: edge}") + alb, assumed, cannot},
		"Flagger":                  {canaryWith("skipper", "") + alb, assumed, cannot},
		"class by annotation":      {blueGreen + ingress("annotations: {kubernetes.io/ingress.class: gce}", paths), assumed, "whose class is gce"},
		"another nginx":            {blueGreen + ingress("", "ingressClassName: nginx, "+paths) + class("nginx", "nginx.org/ingress-controller"), assumed, cannot},
		"beside a good route":      {blueGreen + alb + httpRoute("name: main", "name: web"), "HTTPRoute main", cannot},
		"probably nginx":           {blueGreen + ingress("", "ingressClassName: nginx, "+paths), kept, "k8s.io/ingress-nginx"},
		"the default class":        {blueGreen + ingress("", paths), kept, "k8s.io/ingress-nginx"},
		"nginx by another name":    {blueGreen + ingress("", "ingressClassName: inner, "+paths) + class("inner", "k8s.io/ingress-nginx"), kept, ""},
		"declared to work":         {blueGreen + ingress("annotations: {sluice.dev/supported-features: NginxCanary}", "ingressClassName: higress, "+paths), kept, ""},
		"named by Argo":            {canary("nginx: {stableIngress: edge}") + alb, kept, cannot},
		"named by Flagger":         {canaryWith("nginx", "") + alb, kept, cannot},
		"named and not given":      {canaryWith("nginx", ""), kept, "k8s.io/ingress-nginx"},
		"only a default backend":   {blueGreen + ingress("", "ingressClassName: nginx, defaultBackend: {service: {name: web}}"), kept, "defaultBackend"},
		"leads somewhere else":     {canaryWith("gatewayapi:v1", "") + httpRoute("name: web", "name: web-primary"), assumed, stalls},
		"a value that nginx drops": {canaryWith("nginx", "iterations: 1, match: [{headers: {a: {exact: 'b c'}}}]"), kept, "stall at step 2"},
		"an optional feature":      {canaryWith("gatewayapi:v1", "iterations: 1, mirror: true"), assumed, "not every gateway"},
		"in another namespace": {
			strings.Replace(blueGreen, "{name: web}", "{name: web, namespace: shop}", 1) + httpRoute("name: main, namespace: edge", "name: web, namespace: shop"),
			"HTTPRoute edge/main", "sluice.dev/allowed-namespaces=shop",
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := converted(t, c.input)
			assert.Equal(t, "["+c.route+"]", fmt.Sprint(o.spec.Traffic.Routes))
			assert.Contains(t, o.notes, c.note)
			if c.note == "" {
				assert.Empty(t, o.Changed)
			}
		})
	}
}
