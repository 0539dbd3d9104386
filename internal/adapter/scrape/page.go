package scrape

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/plan/counters"
)

// The limits of one scrape.
const (
	timeout  = 5 * time.Second
	maxBytes = 32 << 20
)

var client = &http.Client{
	Transport:     egress.InfrastructureTransport(nil, nil),
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// page is the lines of an instance's answer that count requests. Its errors never quote the answer, which could be anybody's.
type page struct {
	startedAt time.Time
	lines     [][]byte
	err       error
}

// unreachable is the error of an instance that has neither answered nor refused the connection.
type unreachable struct{ error }

// Once reads some endpoints for a command. That often runs where no pod can be reached, so it does not wait long.
func Once(ctx context.Context, endpoints []counters.Endpoint) []counters.Page {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	pages := make([]counters.Page, len(endpoints))
	var all sync.WaitGroup
	for i, endpoint := range endpoints {
		all.Go(func() { pages[i] = fetch(ctx, endpoint).parse(endpoint.Needles) })
	}
	all.Wait()
	return pages
}

func fetch(ctx context.Context, endpoint counters.Endpoint) *page {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	p := &page{startedAt: time.Now()}
	p.lines, p.err = getLines(ctx, endpoint.URL, endpoint.Format)
	return p
}

func getLines(ctx context.Context, address string, format *counters.Format) (lines [][]byte, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("its URL is malformed")
	}
	request.Header.Set("Accept", "text/plain")
	request.Header.Set("User-Agent", "sluice")
	response, err := client.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, egress.Explain(err)
	} else if err != nil {
		return nil, unreachable{egress.Explain(err)}
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers with status %d", response.StatusCode)
	}
	prefix, requests, buckets := []byte(format.Prefix), []byte(format.Requests+"{"), []byte(format.Buckets+"{")
	scanner, known := bufio.NewScanner(http.MaxBytesReader(nil, response.Body, maxBytes)), false
	for scanner.Scan() {
		line := scanner.Bytes()
		if known = known || bytes.HasPrefix(line, prefix); bytes.HasPrefix(line, requests) || bytes.HasPrefix(line, buckets) {
			lines = append(lines, bytes.Clone(line))
		}
	}
	switch _, large := errors.AsType[*http.MaxBytesError](scanner.Err()); {
	case large:
		return nil, fmt.Errorf("it is over %d MiB", maxBytes>>20)
	case scanner.Err() != nil && !errors.Is(scanner.Err(), bufio.ErrTooLong):
		return nil, egress.Explain(scanner.Err())
	case !known || scanner.Err() != nil:
		return nil, fmt.Errorf("it does not hold the metrics of %s", format.Proxy)
	}
	return lines, nil
}

// parse returns the series that contain one of some texts. A page may count thousands of Services, and a release needs two.
func (p *page) parse(needles []string) counters.Page {
	if p.err != nil {
		_, silent := errors.AsType[unreachable](p.err)
		return counters.Page{Failure: p.err.Error(), Unreachable: silent}
	}
	texts := make([][]byte, len(needles))
	for i, needle := range needles {
		texts[i] = []byte(needle)
	}
	var wanted bytes.Buffer
	for _, line := range p.lines {
		if slices.ContainsFunc(texts, func(text []byte) bool { return bytes.Contains(line, text) }) {
			wanted.Write(line)
			wanted.WriteByte('\n')
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err != nil {
		return counters.Page{Failure: "it is not in Prometheus' text format"}
	}
	parsed := counters.Page{Read: true}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			series := counters.Series{Name: name, Labels: counters.Labels{}, Value: metric.GetUntyped().GetValue()}
			if !counters.IsCount(series.Value) {
				return counters.Page{Failure: "one of its counters is not a whole number of requests"}
			}
			for _, label := range metric.GetLabel() {
				series.Labels[label.GetName()] = label.GetValue()
			}
			parsed.Series = append(parsed.Series, series)
		}
	}
	return parsed
}
