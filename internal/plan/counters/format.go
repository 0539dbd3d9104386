// Package counters finds where a release's proxies count its requests, and tells the two sides apart in what they export.
// Each kind of proxy is a Format, in a file of its own.
package counters

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// Format is the series that one kind of proxy exports.
type Format struct {
	// Proxy names that kind.
	Proxy string
	// Prefix starts the name of some series on every page of such a proxy, even before its first request.
	Prefix string
	// Requests is the name of the counter of requests, and Buckets that of the buckets of their durations.
	Requests, Buckets string
	// millis is how many milliseconds one unit of a bucket's bound is.
	millis float64
	// optIn is true if the proxy exports none of them by default.
	optIn bool
	// lowestBound is the lowest bound of those buckets by default.
	lowestBound time.Duration
	// enable says how to make the proxy export them, and Finer how to give it lower bounds.
	enable, Finer string

	// needles returns texts of which each of a release's series contains one.
	needles func(*subject) []string
	// side says whose requests a series counts, and how closely it keeps to those that the weight divides.
	side func(*subject, Labels) (judge.Side, resolution)
	// failed reports whether a series counts failed requests.
	failed func(Labels) bool
	// obstacle, if set, says why the series are of no use for a route, if they are not.
	obstacle func(*subject, *route.Route) string
}

var formats = map[v1alpha1.MetricsFormat]*Format{
	v1alpha1.FormatTraefik: traefik, v1alpha1.FormatIstio: istio, v1alpha1.FormatEnvoyGateway: envoyGateway, v1alpha1.FormatIngressNginx: ingressNginx,
}

// resolution is what a proxy counts apart.
type resolution int

const (
	// byRule leaves out matches and probes, which have rules of their own.
	byRule resolution = iota
	// byRoute leaves out other routes to the Service.
	byRoute
	// byService has every request to the Service.
	byService
)

// Labels are those of a series.
type Labels map[string]string

// Series is one sample of a page.
type Series struct {
	Name   string
	Labels Labels
	Value  float64
}

// ID tells a series from the others of its instance.
func (s Series) ID() string {
	var id strings.Builder
	id.WriteString(s.Name)
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		id.WriteString("," + name + "=" + strconv.Quote(s.Labels[name]))
	}
	return id.String()
}

// counter returns what a series counts for a release.
func (f *Format) counter(of *subject, series Series) (judge.Counter, resolution) {
	side, by := f.side(of, series.Labels)
	counter := judge.Counter{Side: side, Counts: judge.Requests, Value: series.Value}
	switch bound, err := strconv.ParseFloat(series.Labels["le"], 64); {
	case series.Name == f.Buckets && err != nil:
		counter.Side = judge.Neither
	case series.Name == f.Buckets:
		counter.Counts, counter.BoundMillis = judge.Bucket, bound*f.millis
	case f.failed(series.Labels):
		counter.Counts |= judge.Errors
	}
	return counter, by
}

// httpFailed is true for a server's error, and for a request whose client gave up waiting, which proxies count as 499 or 0.
func httpFailed(status string) bool {
	return status == "499" || status == "0" || (len(status) == 3 && status[0] == '5')
}

// grpcFailed is true for the codes that blame the server: Unknown, DeadlineExceeded, Unimplemented, Internal, Unavailable and DataLoss.
func grpcFailed(code string) bool {
	return slices.Contains([]string{"2", "4", "12", "13", "14", "15"}, code)
}

// IsCount reports whether a value can be a number of requests.
func IsCount(value float64) bool { return value >= 0 && value < 1<<53 && value == math.Trunc(value) }
