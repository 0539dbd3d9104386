package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Prometheus is a server that scrapes twice a second.
type Prometheus struct {
	*Process
	// Host is its address and port.
	Host string
}

func (s *Sandbox) metricsHost(address string) string {
	return net.JoinHostPort(address, strconv.Itoa(s.network.pod))
}

// StartPrometheus starts one that scrapes the Traefik instances at some URLs. They need TraefikOptions.Metrics.
func (s *Sandbox) StartPrometheus(ctx context.Context, gateways ...string) (*Prometheus, error) {
	var targets []string
	for _, gateway := range gateways {
		parsed, err := url.Parse(gateway)
		if err != nil {
			return nil, fmt.Errorf("start Prometheus: %w", err)
		}
		targets = append(targets, strconv.Quote(s.metricsHost(parsed.Hostname())))
	}
	return s.startPrometheus(ctx, "traefik", targets...)
}

// ScrapeWorker starts a Prometheus that scrapes a worker.
func (s *Sandbox) ScrapeWorker(ctx context.Context, worker *Worker) (*Prometheus, error) {
	return s.startPrometheus(ctx, "sluice", strconv.Quote(worker.Host))
}

func (s *Sandbox) startPrometheus(ctx context.Context, job string, targets ...string) (*Prometheus, error) {
	if err := s.install(ctx, "prometheus"); err != nil {
		return nil, err
	}
	address := s.Address()
	name, host := "prometheus-"+address, s.metricsHost(address)
	config := fmt.Sprintf("scrape_configs: [{job_name: %s, scrape_interval: 500ms, static_configs: [{targets: [%s]}]}]", job, strings.Join(targets, ", "))
	if err := os.WriteFile(filepath.Join(s.Dir, name+".yaml"), []byte(config), 0o600); err != nil {
		return nil, fmt.Errorf("configure Prometheus: %w", err)
	}
	process, err := s.run(ctx, name, nil, "prometheus", "--config.file="+name+".yaml", "--storage.tsdb.path="+name, "--web.listen-address="+host)
	if err != nil {
		return nil, err
	}
	return &Prometheus{process, host}, process.await(ctx, listening(host))
}
