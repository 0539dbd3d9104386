package apisixadmin

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/plan/apisix"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	standin "sluice.dev/sluice/internal/testing/sandbox/apisix"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func reply(status int, text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if status/100 == 3 {
			w.Header().Set("Location", text)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	}
}

// translated has a route for each value, which it adds to responses. APISIX refuses a colon there.
func translated(t *testing.T, values ...string) apisix.Translation {
	t.Helper()
	in := apisix.Inputs{Gateway: traffic.Gateway{Gateway: &gatewayv1.Gateway{}}}
	require.NoError(t, yaml.Unmarshal([]byte("{metadata: {name: edge, namespace: shop}, spec: {listeners: [{protocol: HTTP}]}}"), in.Gateway.Gateway))
	for i, value := range values {
		var object map[string]any
		require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, `{metadata: {namespace: shop, name: r%d, uid: r%[1]d}, spec: {parentRefs: [{name: edge}],
			rules: [{filters: [{responseHeaderModifier: {add: [{name: a, value: %q}]}}]}]}}`, i, value), &object))
		r, err := gatewayapi.DecodeHTTPRoute(object)
		require.NoError(t, err)
		in.Routes = append(in.Routes, r)
	}
	return apisix.Translate(in, nil)
}

func TestEveryRefusedRouteIsFoundWhateverTheRelease(t *testing.T) {
	// Routes are in the order of their names, which puts r3 beyond the first MiB.
	large := slices.Repeat([]string{strings.Repeat("x", 60<<10)}, 30)
	large[1], large[3] = "b:b", ":"+large[3]
	for name, c := range map[string]struct {
		release    standin.Release
		noValidate bool
		values     []string
	}{
		"3.16": {standin.V316, false, []string{"a", "b:b", "c", "d:d"}}, "3.14, with no validate": {standin.V316, true, []string{"a", "b:b", "c", "d:d"}},
		"3.17": {standin.V317, false, []string{"a", "b:b", "c", "d:d"}}, "with wait": {standin.WithWait, false, []string{"a", "b:b", "c", "d:d"}},
		"too large to validate at once": {standin.V317, false, large},
	} {
		instance := &standin.Instance{Release: c.release, Key: "key"}
		admin := Client{Key: "key", Address: serve(t, func(w http.ResponseWriter, r *http.Request) {
			if c.noValidate && r.Method == http.MethodPost {
				http.NotFound(w, r)
			} else {
				instance.Admin(w, r)
			}
		})}
		result := admin.Push(t.Context(), translated(t, c.values...), 7)
		require.NotNil(t, result.Holding, "%s: %s", name, result.Failure)
		assert.Len(t, result.Holding.Rejected, 2, name)
		assert.Contains(t, result.Holding.Rejected["r1"].Reason, "response-rewrite", name)
		assert.Contains(t, result.Holding.Rejected["r3"].Reason, "response-rewrite", name)
		assert.Equal(t, c.release == standin.WithWait, result.Holding.Live, name)
		stamp, err := admin.Stamp(t.Context())
		require.NoError(t, err)
		assert.Equal(t, apisix.Stamp(7), stamp)
	}
}

func TestAPushThatIsNotStoredSaysWhy(t *testing.T) {
	admin := Client{Key: "key", Address: serve(t, (&standin.Instance{Key: "key"}).Admin)}
	require.NotNil(t, admin.Push(t.Context(), translated(t), 9).Holding, "no routes is an empty list, never null")
	older := admin.Push(t.Context(), translated(t, "a"), 8)
	assert.Nil(t, older.Holding)
	assert.EqualValues(t, 9, older.Floor)

	var followed bool
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { followed = true })
	for want, handler := range map[string]http.HandlerFunc{
		"answers 200 with a body that is not APISIX's JSON": reply(200, "Welcome"), "answers 307": reply(307, "http://"+elsewhere),
		"answers 500: no memory for [secret]": reply(500, `{"error_msg": "no memory for key"}`), "refuses the admin key": reply(401, ""),
		"allow_admin": reply(403, "<html>Forbidden</html>"),
	} {
		assert.Contains(t, Client{Key: "key", Address: serve(t, handler)}.Push(t.Context(), translated(t, "a"), 1).Failure, want)
	}
	assert.False(t, followed, "the key follows no redirect")
}

// through pushes one rule to a stand-in, and returns a way to ask that. Service web echoes the URI as a location.
func through(t *testing.T, rule string) func(uri string) (status int, location string) {
	t.Helper()
	host, port, err := net.SplitHostPort(serve(t, func(w http.ResponseWriter, r *http.Request) { w.Header().Set("Location", r.RequestURI) }))
	require.NoError(t, err)
	web := traffic.Endpoints{Service: &corev1.Service{}, Slices: []*discoveryv1.EndpointSlice{{}}}
	in := apisix.Inputs{Gateway: traffic.Gateway{Gateway: &gatewayv1.Gateway{}}, Backend: func(name types.NamespacedName) traffic.Endpoints {
		return map[string]traffic.Endpoints{"web": web}[name.Name]
	}}
	var object map[string]any
	for text, into := range map[string]any{
		"spec: {ports: [{port: 80}]}": web.Service,
		fmt.Sprintf("{ports: [{port: %s}], endpoints: [{addresses: [%q]}]}", port, host):                              web.Slices[0],
		"{metadata: {name: edge, namespace: shop}, spec: {listeners: [{protocol: HTTP, port: 80}]}}":                  in.Gateway.Gateway,
		"{metadata: {namespace: shop, name: r, uid: r}, spec: {parentRefs: [{name: edge}], rules: [{" + rule + "}]}}": &object,
	} {
		require.NoError(t, yaml.Unmarshal([]byte(text), into))
	}
	r, err := gatewayapi.DecodeHTTPRoute(object)
	require.NoError(t, err)
	in.Routes = append(in.Routes, r)
	instance := &standin.Instance{Release: standin.WithWait, Key: "key"}
	require.NotNil(t, Client{Key: "key", Address: serve(t, instance.Admin)}.Push(t.Context(), apisix.Translate(in, nil), 1).Holding)
	address := serve(t, instance.Proxy)
	return func(uri string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+uri, nil)
		require.NoError(t, err)
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode, response.Header.Get("Location")
	}
}

func TestFiltersLeaveTheURIAsItCame(t *testing.T) {
	const uri = "/a%2Fb%3Fc?d=%26"
	_, seen := through(t, "backendRefs: [{name: web, port: 80}], filters: [{requestHeaderModifier: {remove: [a]}}]")(uri)
	assert.Equal(t, uri, seen)
	_, location := through(t, "filters: [{requestRedirect: {hostname: a.example}}]")(uri)
	assert.Equal(t, "http://a.example"+uri, location)
}

func TestTheShareOfAMissingBackendFails(t *testing.T) {
	for backends, want := range map[string]int{
		"{name: web, port: 80}, {name: gone, port: 80, weight: 1000}": http.StatusInternalServerError,
		"{name: gone, port: 80, weight: 1000}, {name: web, port: 80}": http.StatusServiceUnavailable,
	} {
		status, _ := through(t, "backendRefs: ["+backends+"]")("/")
		assert.Equal(t, want, status, backends)
	}
}
