package probe

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/plan/traffic"
)

const answer = "g2-abc.sluice.invalid"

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

var current = reply(302, "http://"+answer+":8000/version")

func askAt(t *testing.T, reach traffic.Reach, targets ...traffic.Target) traffic.ProbeResult {
	t.Helper()
	return Ask(t.Context(), traffic.Question{Path: "/version", Answer: answer, Targets: targets, Reach: reach}).Result
}

func TestWhatAnAnswerToTheProbeMeans(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for name, c := range map[string]struct {
		listeners []http.HandlerFunc
		want      traffic.ProbeResult
	}{
		"current":                    {[]http.HandlerFunc{current}, traffic.Current},
		"an earlier change":          {[]http.HandlerFunc{reply(302, "https://g1-abc.sluice.invalid/")}, traffic.Behind},
		"no rule yet":                {[]http.HandlerFunc{reply(404, "")}, traffic.Silent},
		"authentication":             {[]http.HandlerFunc{reply(401, "")}, traffic.Blocked},
		"a login page":               {[]http.HandlerFunc{reply(302, "/login?next="+answer)}, traffic.Blocked},
		"a closed connection":        {[]http.HandlerFunc{hangUp}, traffic.Blocked},
		"one listener lags":          {[]http.HandlerFunc{current, reply(404, "")}, traffic.Silent},
		"one redirects to the other": {[]http.HandlerFunc{reply(301, "https://shop.example/"), current, reply(401, "")}, traffic.Current},
	} {
		var targets []traffic.Target
		for _, listener := range c.listeners {
			targets = append(targets, traffic.Target{Address: serve(t, listener), Host: "shop.example"})
		}
		assert.Equal(t, c.want, askAt(t, traffic.Reach{}, targets...), name)
	}
}

func TestReachTellsTheApplicationsErrorsFromTheProxys(t *testing.T) {
	const page = "<html><body><center>nginx</center>"
	var requests atomic.Int32
	everyOther := func(w http.ResponseWriter, r *http.Request) { reply([]int{502, 200}[requests.Add(1)%2], "")(w, r) }
	for name, c := range map[string]struct {
		proxy, pod http.HandlerFunc
		want       traffic.ProbeResult
	}{
		"the application's 404":      {reply(404, ""), reply(404, ""), traffic.Current},
		"the application's 500":      {reply(500, "it broke at 12:01"), reply(500, "it broke at 12:02"), traffic.Current},
		"one like the proxy's":       {reply(500, "oh dear, 1: "+page), reply(500, "oh dear, 2: "+page), traffic.Current},
		"a proxy's own page":         {reply(500, page), reply(404, ""), traffic.Behind},
		"one of its operator's":      {reply(500, "We are sorry"), reply(404, ""), traffic.Behind},
		"beside the application's":   {reply(500, page), reply(500, "<html><body>oops"), traffic.Behind},
		"its page, and pods cut off": {reply(500, page), reply(403, ""), traffic.Behind},
		"another, and pods cut off":  {reply(500, "oops"), reply(403, ""), traffic.Current},
		"the application's bare 500": {reply(500, ""), reply(500, ""), traffic.Current},
		"the application's 503":      {reply(503, "busy"), reply(503, "busy"), traffic.Current},
		"an unresolved backend":      {reply(500, ""), reply(404, ""), traffic.Behind},
		"no endpoints":               {reply(503, "no available server"), reply(404, ""), traffic.Behind},
		"a dead endpoint among live": {everyOther, reply(200, ""), traffic.Behind},
	} {
		proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/version" {
				current(w, r)
			} else {
				c.proxy(w, r)
			}
		})
		question := traffic.Question{
			Path: "/version", Answer: answer, Targets: []traffic.Target{{Address: proxy}}, Reach: traffic.Reach{Path: "/reach", Pods: []string{serve(t, c.pod)}},
			KnownGateway: true, ErrorPages: []string{"<center>nginx"},
		}
		assert.Equal(t, c.want, Ask(t.Context(), question).Result, name)
		if strings.Contains(name, "cut off") {
			question.KnownGateway, question.ErrorPages = false, nil
			assert.Equal(t, traffic.Behind, Ask(t.Context(), question).Result, "%s, behind a gateway whose pages are not known", name)
		}
	}
}

func TestAGatewaysAddressThatIsClosedToTheWorkerBlocksTheProbe(t *testing.T) {
	server := httptest.NewServer(current)
	server.Close()
	assert.Equal(t, traffic.Blocked, Ask(t.Context(), traffic.Question{Shared: true, Targets: []traffic.Target{{Address: server.Listener.Addr().String()}}}).Result)
}

func TestHTTPSSendsTheHostAsServerNameAndNoticesClientCertificates(t *testing.T) {
	for auth, want := range map[tls.ClientAuthType]traffic.ProbeResult{tls.NoClientCert: traffic.Current, tls.RequireAnyClientCert: traffic.Blocked} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "shop.example", r.Host)
			assert.Equal(t, "shop.example", r.TLS.ServerName)
			current(w, r)
		}))
		server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: auth, MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS12}, log.New(io.Discard, "", 0)
		server.StartTLS()
		target := traffic.Target{Address: strings.TrimPrefix(server.URL, "https://"), Host: "shop.example", TLS: true}
		assert.Equal(t, want, askAt(t, traffic.Reach{}, target))
		server.Close()
		assert.Equal(t, traffic.Down, askAt(t, traffic.Reach{}, target))
	}
}

func TestALaggingProxyIsNotMistakenForOneThatBlocksTheProbe(t *testing.T) {
	for application, want := range map[int]traffic.ProbeResult{401: traffic.Silent, 404: traffic.Blocked} {
		got := Ask(t.Context(), traffic.Question{
			Targets: []traffic.Target{{Address: serve(t, reply(401, ""))}}, Answer: answer, Application: []string{serve(t, reply(application, ""))},
		})
		assert.Equal(t, want, got.Result, application)
	}
}
