package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/adapter/xds"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/dataplane"
)

// minStaleAfter leaves room for the API server's timestamps, which are whole seconds.
const minStaleAfter = 3 * time.Second

type meshOptions struct {
	dataplanes dataplane.Config
	listen     xds.Listen
	reporters  []string
	staleAfter time.Duration
}

func (o *meshOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.dataplanes.SystemNamespace, "system-namespace", "sluice-system", "the only namespace whose Pods may be a ZoneIngress or a ZoneEgress")
	flags.StringVar(&o.dataplanes.Zone, "zone", "", "this cluster's zone, for the tags of Dataplanes")
	flags.StringSliceVar(&o.dataplanes.IgnoredLabels, "ignored-selector-labels", nil, "keys of a Service's selector that a Pod may miss and still get an Ignored inbound")
	flags.StringVar(&o.listen.Address, "xds-address", "", "where to serve xDS; off by default")
	flags.StringVar(&o.listen.CertFile, "xds-tls-cert", "", "the xDS server's certificate")
	flags.StringVar(&o.listen.KeyFile, "xds-tls-key", "", "the xDS server's key")
	flags.StringVar(&o.listen.ClientCAFile, "xds-tls-client-ca", "", "the authorities that sign the certificates of xDS clients")
	flags.StringSliceVar(&o.reporters, "report-namespaces", []string{"istio-system"}, "namespaces of Istio's distribution reports; with none, its resources are not watched for them")
	flags.DurationVar(&o.staleAfter, "reporter-stale-after", 30*time.Second, "how long a distribution report counts without being written again")
}

func (o meshOptions) check() error {
	if o.staleAfter < minStaleAfter {
		return fmt.Errorf("--reporter-stale-after must be at least %s", minStaleAfter)
	}
	return o.listen.Check()
}

// newXDS returns nil when the server is off.
func (o meshOptions) newXDS(access reconcile.Kube, namespace string) (*xds.Server, error) {
	if o.listen.Address == "" {
		return nil, nil
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("read the host name: %w", err)
	}
	host = strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(host), "-"), "-")
	reporter := strings.TrimPrefix(host+"-"+strings.ToLower(rand.Text()[:6]), "-")
	config := xds.Config{Listen: o.listen, Reporter: reporter, Namespace: namespace, StaleAfter: o.staleAfter}
	return xds.New(config, access.Client, access.Cache, access.Log.Named("xds"))
}
