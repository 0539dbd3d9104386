package probe

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

func serveH2C(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func status(code, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Grpc-Status", code)
		w.Header().Set("Grpc-Message", message)
	}
}

func TestWhatTheAnswersToAGRPCProbeMean(t *testing.T) {
	unknown, unavailable := status("12", "unknown service"), reply(503, "")
	byVersion := func(own, passed http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			map[bool]http.HandlerFunc{true: own, false: passed}[r.Header.Get(route.VersionHeader) == answer](w, r)
		}
	}
	failing := func(fails func(call int32) bool) http.HandlerFunc {
		var calls atomic.Int32
		return func(w http.ResponseWriter, r *http.Request) {
			map[bool]http.HandlerFunc{true: unavailable, false: unknown}[fails(calls.Add(1))](w, r)
		}
	}
	for name, c := range map[string]struct {
		proxy, pod http.HandlerFunc
		want       traffic.ProbeResult
	}{
		"the proxy's own 503":            {byVersion(unavailable, unknown), unknown, traffic.Current},
		"the proxy's own UNIMPLEMENTED":  {byVersion(status("12", ""), unknown), unknown, traffic.Current},
		"an application that fails all":  {byVersion(unavailable, status("14", "oops")), status("14", "oops"), traffic.Current},
		"stale endpoints":                {byVersion(unavailable, reply(502, "")), unknown, traffic.Behind},
		"an unresolved backend":          {byVersion(unavailable, status("13", "")), unknown, traffic.Behind},
		"no rule yet":                    {unknown, unknown, traffic.Silent},
		"no rule and no endpoints":       {unavailable, unknown, traffic.Silent},
		"no rule, every other pod dead":  {failing(func(call int32) bool { return call%2 == 0 }), unknown, traffic.Silent},
		"no rule, endpoints that go":     {failing(func(call int32) bool { return call > 1 }), unknown, traffic.Silent},
		"no rule, endpoints that return": {failing(func(call int32) bool { return call > 1 && call < 5 }), unknown, traffic.Silent},
		"no rule, a run of bad luck":     {failing(func(call int32) bool { return call < 8 && call != 1 && call != 5 && call != 7 }), unknown, traffic.Silent},
		"the gateway's authentication":   {status("16", ""), unknown, traffic.Blocked},
		"the application's":              {status("16", ""), status("16", ""), traffic.Silent},
	} {
		question := traffic.Question{
			GRPC: true, Answer: answer, Targets: []traffic.Target{{Address: serveH2C(t, c.proxy), Host: "shop.example"}},
			Reach: traffic.Reach{Service: "web", Path: "/probe/Reach", Pods: []string{serveH2C(t, c.pod)}},
		}
		assert.Equal(t, c.want, Ask(t.Context(), question).Result, name)
	}
}

func TestWhatTheHeaderOfAGRPCProbeMeans(t *testing.T) {
	unknown := status("12", "unknown service")
	with := func(version string, next http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set(route.VersionHeader, version)
			next(w, r)
		}
	}
	for name, c := range map[string]struct {
		proxy http.HandlerFunc
		want  traffic.ProbeResult
	}{
		"the change":                   {with(answer, unknown), traffic.Current},
		"an earlier one":               {with("g1-abc.sluice.invalid", unknown), traffic.Behind},
		"no endpoints":                 {with(answer, status("14", "no healthy upstream")), traffic.Behind},
		"an unresolved backend":        {with(answer, status("2", "")), traffic.Behind},
		"no rule yet":                  {unknown, traffic.Silent},
		"the gateway's authentication": {status("16", ""), traffic.Blocked},
	} {
		question := traffic.Question{
			GRPC: true, Form: profile.ResponseHeader, Answer: answer, Targets: []traffic.Target{{Address: serveH2C(t, c.proxy)}},
			Reach: traffic.Reach{Service: "web", Path: "/probe/Reach", Pods: []string{serveH2C(t, unknown)}},
		}
		assert.Equal(t, c.want, Ask(t.Context(), question).Result, name)
	}
}
