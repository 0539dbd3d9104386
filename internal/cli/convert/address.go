package convert

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
)

// CheckPrometheus says what is wrong with an address for Options.Prometheus. It never quotes the address, which may hold a password.
func CheckPrometheus(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") ||
		parsed.Hostname() == "" || strings.ContainsAny(address, " {}#"):
		return errors.New("give an http or https URL, such as http://prometheus.monitoring:9090")
	case parsed.User != nil:
		return errors.New("leave the user name and the password out, and give the checks a basicAuth or a bearerToken instead")
	case strings.Contains(parsed.Path+"/", "/api/v1/query/") || strings.HasSuffix(strings.TrimSuffix(parsed.Path, "/"), "/api/v1"):
		return errors.New("give the address of the server, without /api/v1")
	}
	return refusal(newTemplate("", "trial", v1alpha1.Check{
		Name: "trial", Max: new(1.0), Prometheus: &v1alpha1.PrometheusCheck{Address: v1alpha1.URL(address), Query: "up"},
	}), "spec.checks[0].prometheus.address")
}

// prometheusAddress returns the address that a field gives or, if it gives none, the one of the options.
func (d *draft) prometheusAddress(from *field, address string) (v1alpha1.URL, error) {
	switch {
	case address != "":
		noteShortHost(from, address)
		return v1alpha1.URL(address), nil
	case d.options.Prometheus != "":
		d.usedPrometheus = true
		return v1alpha1.URL(d.options.Prometheus), nil
	default:
		return "", fixable{errors.New("the input does not give Prometheus' address. Convert again with --prometheus URL")}
	}
}

// hostLabels returns the parts of a URL's host name, or nothing if the host is an IP address or a variable.
func hostLabels(address string) []string {
	parsed, err := url.Parse(strings.ReplaceAll(address, "{{namespace}}", "own-namespace"))
	if err != nil || parsed.Hostname() == "" {
		return nil
	}
	if _, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		return nil
	}
	return strings.Split(strings.TrimSuffix(parsed.Hostname(), "."), ".")
}

func noteShortHost(from *field, address string) {
	if labels := hostLabels(address); len(labels) == 1 {
		from.differ("the host %.60s has no namespace, so it is now looked up in the namespace of Sluice's worker. Write it as %.60[1]s.NAMESPACE", labels[0])
	}
}

// noteReach tells of an HTTP check that the worker would refuse to send, since its host looks like a Service of another namespace.
func (d *draft) noteReach(from *field, address string) {
	noteShortHost(from, address)
	labels := hostLabels(address)
	if len(labels) < 2 || len(labels) > 2 && labels[2] != "svc" || labels[1] == d.meta.Namespace || labels[1] == "own-namespace" {
		return
	}
	from.differ("by default a check can call only public addresses and the Services of its own namespace. "+
		"If %.100s is neither, add it to the chart's value outbound.extraHosts", strings.Join(labels, "."))
}
