package scrape

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/plan/counters"
)

var format = &counters.Format{Proxy: "Proxy", Prefix: "proxy_", Requests: "proxy_requests", Buckets: "proxy_seconds_bucket"}

const metrics = `# TYPE proxy_requests counter
proxy_requests{service="web",path="a \"b\" {c}"} 1.5e+06
proxy_requests{service="api"} 7
proxy_requests_created{service="web"} 1.25
# TYPE proxy_seconds histogram
proxy_seconds_bucket{service="web",le="+Inf"} 3
proxy_seconds_sum{service="web"} 0.5
`

func serve(t *testing.T, handler http.HandlerFunc) counters.Endpoint {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return counters.Endpoint{URL: server.URL + "/metrics", Format: format, Needles: []string{`"web"`}}
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func TestAPageGivesOnlyTheSeriesOfTheRelease(t *testing.T) {
	endpoint := serve(t, answering(metrics))
	assert.ElementsMatch(t, []counters.Series{
		{Name: "proxy_requests", Labels: counters.Labels{"service": "web", "path": `a "b" {c}`}, Value: 1_500_000},
		{Name: "proxy_seconds_bucket", Labels: counters.Labels{"service": "web", "le": "+Inf"}, Value: 3},
	}, fetch(t.Context(), endpoint).parse(endpoint.Needles).Series)
}

func TestAFailureNamesItsCauseAndNeverQuotesTheAnswer(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"it does not hold the metrics of Proxy":                 answering("s3cret"),
		"it is not in Prometheus' text format":                  answering(`proxy_requests{service="web" s3cret`),
		"one of its counters is not a whole number of requests": answering(`proxy_requests{service="web"} NaN`),
		"it is over 32 MiB":                                     answering(strings.Repeat("proxy_"+strings.Repeat("x", 1017)+"\n", 33<<10)),
		"it answers with status 302":                            func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/s3cret", http.StatusFound) },
	} {
		endpoint := serve(t, handler)
		assert.Equal(t, counters.Page{Failure: want}, fetch(t.Context(), endpoint).parse(endpoint.Needles))
	}
}

func TestAPageThatBreaksOffIsNotUsed(t *testing.T) {
	endpoint := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "9999")
		_, _ = io.WriteString(w, metrics)
	})
	assert.Equal(t, counters.Page{Failure: "the connection fails or breaks off"}, fetch(t.Context(), endpoint).parse(endpoint.Needles))
}

func TestReleasesShareAScrapeAndDoNotWaitForASlowOne(t *testing.T) {
	var scrapes atomic.Int32
	answer := make(chan struct{})
	endpoint := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		scrapes.Add(1)
		<-answer
		_, _ = io.WriteString(w, metrics)
	})
	var s Scraper
	var releases sync.WaitGroup
	for range 20 {
		releases.Go(func() { assert.Equal(t, counters.Page{}, s.Read(t.Context(), endpoint, time.Time{})) })
	}
	releases.Wait()
	assert.LessOrEqual(t, scrapes.Load(), int32(1))
	close(answer)
	require.Eventually(t, func() bool { return s.Read(t.Context(), endpoint, time.Time{}).Read }, time.Minute, 10*time.Millisecond)
	assert.False(t, s.Read(t.Context(), endpoint, time.Now().Add(time.Hour)).Read, "a page from before a baseline may be older than what has been counted")
}
