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
	flags.StringVar(&o.dataplanes.Zone, "zone", "", "the name of this cluster's zone, which is added to the tags of Dataplanes")
	flags.StringSliceVar(&o.dataplanes.IgnoredLabels, "ignored-selector-labels", nil, "label keys to ignore in a Service's selector; a Pod that matches only without them gets an inbound in the state Ignored")
	flags.StringVar(&o.listen.Address, "xds-address", "", "the HOST:PORT on which to serve xDS to gRPC clients; off by default")
	flags.StringVar(&o.listen.CertFile, "xds-tls-cert", "", "the file with the xDS server's TLS certificate")
	flags.StringVar(&o.listen.KeyFile, "xds-tls-key", "", "the file with the xDS server's private key")
	flags.StringVar(&o.listen.ClientCAFile, "xds-tls-client-ca", "", "the file with the certificate authorities that sign the certificates of xDS clients")
	flags.StringSliceVar(&o.reporters, "report-namespaces", []string{"istio-system"}, "the namespaces in which to read Istio's distribution reports; if empty, Sluice does not track the distribution of Istio's resources")
	flags.DurationVar(&o.staleAfter, "reporter-stale-after", 30*time.Second, "how long after its last update a distribution report is ignored as stale")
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
