package convert

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// reachesCanary reports whether the steps' matches take a request, which is written as "header=value header=value".
func reachesCanary(steps []v1alpha1.Step, request string) bool {
	headers := map[v1alpha1.Token]string{}
	for pair := range strings.FieldsSeq(request) {
		name, value, _ := strings.Cut(pair, "=")
		headers[v1alpha1.Token(name)] = value
	}
	wrongHeader := func(test v1alpha1.ValueMatch) bool {
		value, sent := headers[test.Name]
		if test.Type == v1alpha1.MatchRegularExpression {
			return !sent || !regexp.MustCompile(route.Anchor(test.Value)).MatchString(value)
		}
		return value != test.Value
	}
	wrongCookie := func(cookie v1alpha1.NamedValue) bool {
		return headers["cookie"] != string(cookie.Name)+"="+cookie.Value
	}
	return slices.ContainsFunc(steps, func(step v1alpha1.Step) bool {
		return slices.ContainsFunc(step.Match, func(m v1alpha1.Match) bool {
			return !slices.ContainsFunc(m.Headers, wrongHeader) && !slices.ContainsFunc(m.Cookies, wrongCookie)
		})
	})
}

// matchCase lists, with commas between them, requests that the source router sends to each side.
type matchCase struct{ router, match, canary, stable, note string }

func (c matchCase) verify(t *testing.T, o outcome) {
	t.Helper()
	for requests, want := range map[string]bool{c.canary: true, c.stable: false} {
		for request := range strings.SplitSeq(requests, ",") {
			assert.Equal(t, want && request != "", reachesCanary(o.spec.Steps, request), request)
		}
	}
	assert.Contains(t, o.notes, c.note)
}

func TestArgosHeaderRoutesTakeTheRequestsThatTheirRouterTook(t *testing.T) {
	const (
		alb     = "alb: {ingress: web, servicePort: 80}"
		istio   = "istio: {virtualService: {name: web}}"
		apisix  = "apisix: {route: {name: web}}"
		gateway = "plugins: {argoproj-labs/gatewayAPI: {httpRoute: web}}"
	)
	header := func(name, test string) string { return "{headerName: " + name + ", headerValue: {" + test + "}}, " }
	both := header("a", "exact: x") + header("b", "exact: z")
	for name, c := range map[string]matchCase{
		"ALB wildcards":        {alb, header("a", "exact: 'tester-*'"), "a=tester-ann, a=tester-", "a=tester, a=no-tester-ann", "wildcards"},
		"ALB single character": {alb, header("a", "exact: 'v1.?'"), "a=v1.2", "a=v1x2, a=v1.23, a=v1.", "wildcards"},
		"ALB ignores case":     {alb, header("a", "exact: Beta"), "a=BETA, a=beta", "a=betas", "case"},
		"ALB values of one header are alternatives": {
			alb, both + header("a", "exact: w"), "a=x b=z, a=w b=z", "a=x, b=z, a=xw b=z", "",
		},
		"Istio takes any one":    {istio, both, "a=x, b=z", "a=X, c=x", "only among the requests"},
		"Istio's whole value":    {istio, header("a", "regex: x|z") + header("b", "prefix: v1."), "a=z, b=v1.2", "a=xz, b=v12", ""},
		"APISIX needs all":       {apisix, both, "a=x b=z", "a=x", ""},
		"APISIX searches":        {apisix, header("a", "regex: ^x|z"), "a=xy, a=yzy", "a=yx", "anywhere in the value"},
		"APISIX's prefix":        {apisix, header("a", "prefix: v1."), "a=v1.2, a=v12", "a=av1.", "as a regular expression"},
		"the plugin needs all":   {gateway, both, "a=x b=z", "a=x", ""},
		"the plugin's prefix":    {gateway, header("a", "prefix: v1."), "a=v12", "a=v1", "as a regular expression"},
		"the plugin's regex":     {gateway, header("a", "regex: x"), "a=x", "a=xx", "must match the whole value"},
		"header routes off":      {"plugins: {argoproj-labs/gatewayAPI: {httpRoutes: [{name: web}]}}", both, "", "a=x b=z", "useHeaderRoutes"},
		"header routes half off": {"plugins: {argoproj-labs/gatewayAPI: {httpRoutes: [{name: a}, {name: b, useHeaderRoutes: true}]}}", both, "a=x b=z", "", "every route"},
		"another plugin":         {"plugins: {example/router: {}}", both, "a=x b=z", "a=x", "does not know how"},
		"two routers":            {istio + ", nginx: {stableIngress: web}", header("a", "exact: x"), "a=x", "", "every route"},
		"no header routes":       {"nginx: {stableIngress: web}", both, "", "a=x b=z", "no header routes"},
		"not RE2":                {apisix, header("a", "regex: 'x(?!y)'"), "", "a=x", "RE2"},
		"one header twice":       {gateway, header("a", "exact: x") + header("A", "exact: x"), "", "a=x A=x", "twice"},
	} {
		t.Run(name, func(t *testing.T) {
			c.verify(t, converted(t, argoWith("canary: {stableService: web, trafficRouting: {"+c.router+"}, steps: [{setHeaderRoute: {name: r, match: ["+c.match+"]}}]}")))
		})
	}
}

func TestFlaggersMatchesTakeTheRequestsThatTheirRouterTook(t *testing.T) {
	const two = "{headers: {a: {exact: x}}}, {headers: {b: {exact: z}}}"
	for name, c := range map[string]matchCase{
		"Istio takes any entry":     {"istio", two, "a=x, b=z", "a=z", ""},
		"Istio needs all headers":   {"istio", "{headers: {a: {prefix: x.}, b: {regex: z+}}}", "a=x.1 b=zz", "a=x.1, a=x1 b=z, a=x. b=zy", ""},
		"Istio has no suffix":       {"istio", "{headers: {a: {suffix: x}}}", "a=yx", "a=xy", "has no suffix"},
		"a gateway's regex":         {"gatewayapi:v1", "{headers: {a: {regex: x}}}", "a=x", "a=xx", "must match the whole value"},
		"a gateway has no prefix":   {"gatewayapi:v1", "{headers: {a: {prefix: x}}}", "a=xy", "a=yx", "has no prefix"},
		"nginx searches":            {"nginx", "{headers: {a: {regex: Fire}}}", "a=Mozilla/Firefox", "a=fire", "anywhere in the value"},
		"nginx keeps the last":      {"nginx", two, "b=z", "a=x", "only the last header"},
		"nginx header or cookie":    {"nginx", "{headers: {a: {exact: x}, cookie: {exact: beta}}}", "a=x, cookie=beta=always", "cookie=beta", ""},
		"nginx has no prefix":       {"nginx", "{headers: {a: {prefix: x}}}", "a=always", "a=xy", "always"},
		"nginx ignores a path":      {"nginx", "{headers: {a: {exact: x}}, uri: {exact: /p}}", "a=x", "", "ignores"},
		"nginx picks one by chance": {"nginx", "{headers: {a: {exact: x}, b: {exact: z}}}", "", "a=x b=z", stopped},
		"nginx has no cookie regex": {"nginx", "{headers: {cookie: {regex: x}}}", "", "cookie=x", stopped},
		"Contour needs all entries": {"contour", two, "a=x b=z", "a=x, b=z", "all entries"},
		"Contour's prefix contains": {"contour", "{headers: {a: {prefix: x.}, b: {suffix: z}}}", "a=1x.1 b=1z1", "a=x1 b=z", "anywhere in the value"},
		"Contour has no regex":      {"contour", "{headers: {a: {regex: x}}}", "", "a=x", stopped},
		"Gloo needs all entries":    {"gloo", two, "a=x b=z", "a=x", "all entries"},
		"Gloo has no prefix":        {"gloo", "{headers: {a: {prefix: x}}}", "", "a=x", stopped},
		"App Mesh needs all":        {"appmesh:v1beta2", two, "a=x b=z", "b=z", "all entries"},
		"Traefik ignores matches":   {"traefik", two, "a=x", "c=x", "sent all requests"},
	} {
		t.Run(name, func(t *testing.T) {
			c.verify(t, converted(t, canaryWith(c.router, "iterations: 1, match: ["+c.match+"]")))
		})
	}
}

func TestFlaggerIgnoresAMatchsPathWhereTheServiceHasOne(t *testing.T) {
	canary := canaryWith("istio", "iterations: 1, match: [{headers: {a: {exact: x}}, uri: {exact: /p}, queryParams: {q: {exact: z}}}]")
	canary = strings.Replace(canary, "analysis:", "service: {match: [{uri: {prefix: /}}]}, analysis:", 1)
	o := converted(t, canary)
	assertYAML(t, "[{headers: [{name: a, value: x}]}]", o.spec.Steps[1].Match)
	assert.Contains(t, o.notes, "match[0].uri: Flagger ignores")

	o = converted(t, strings.Replace(canary, "istio", "gatewayapi:v1", 1))
	assertYAML(t, "[{headers: [{name: a, value: x}], queryParams: [{name: q, value: z}]}]", o.spec.Steps[1].Match)
}
