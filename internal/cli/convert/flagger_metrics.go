package convert

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/api/v1alpha1"
)

// tryIt ends a note on a query, and takes the Rollout's name.
const tryIt = ". To see the query and its answer, run `sluice analysis run %s`"

var promDuration = regexp.MustCompile(`^(?:\d+(?:ms|[smhdwy]))+$`)

func (f *flagger) metrics() {
	for _, metric := range f.analysis.get("metrics").list() {
		checks, unsafe, err := f.metricChecks(metric)
		f.checks.keep(metric, err, checks...)
		if err == nil && unsafe {
			metric.differ("the query gives a number even if it selects nothing, so the check could pass without measuring the canary. " +
				"The release stops at a `pause: {}` after it. Remove those pauses once you have checked the query")
			f.checks.lost = append(f.checks.lost, metric)
		}
	}
}

// metricChecks converts one metric. Flagger judges each source that a metric has by the
// same limits: its own query if the name is one of its own, an inline query, and a template.
func (f *flagger) metricChecks(metric *field) (checks []v1alpha1.Check, unsafe bool, _ error) {
	name, window := metric.require("name"), cmp.Or(metric.get("interval").text(), "1m")
	if !promDuration.MatchString(window) {
		return nil, false, fmt.Errorf("its interval %.40q is not a duration that Prometheus accepts, such as 30s or 1m", window)
	}
	var problem error
	add := func(source *v1alpha1.PrometheusCheck, builtin string, err error) {
		check := f.strict(metric)
		check.Prometheus = source
		check.Min, check.Max = limits(metric, builtin)
		checks, problem = append(checks, check), cmp.Or(problem, err)
	}
	own := func(query string) (string, error) {
		query, err := f.render(query, metric, window)
		if err != nil {
			return "", err
		}
		query, doubtful, err := f.retarget(query, metric)
		unsafe = unsafe || doubtful
		return query, err
	}
	if name == successRate || name == requestDuration {
		metric.get("templateVariables").whole()
		query, err := f.builtin(metric, window)
		source, unknown := f.defaultServer(query)
		add(source, name, cmp.Or(err, unknown))
	}
	if inline := metric.get("query").text(); inline != "" {
		query, err := own(inline)
		source, unknown := f.defaultServer(query)
		add(source, "", cmp.Or(err, unknown))
	}
	if ref := metric.get("templateRef"); ref.present() {
		source, err := f.templated(ref, own)
		add(source, "", err)
	}
	switch {
	case len(checks) == 0:
		return nil, false, errors.New("it has no query and no templateRef, and is not one of Flagger's built-in metrics")
	case len(checks) > 1:
		metric.differ("Flagger runs %d queries for this metric and judges each by the same limits, so each became a check", len(checks))
	}
	return checks, unsafe, problem
}

// limits returns the lowest and the highest number that pass. The deprecated threshold
// is a minimum for the built-in success rate and otherwise a maximum. It is 0 if it is absent.
func limits(metric *field, builtin string) (lowest, highest *float64) {
	threshold := metric.get("threshold")
	if bounds := metric.get("thresholdRange"); bounds.present() {
		threshold.drop("Flagger ignores this when there is a thresholdRange, so there is nothing to do")
		bounds.read = true
		lowest, highest = bounds.get("min").number(), bounds.get("max").number()
		if builtin == requestDuration && lowest != nil {
			// Flagger compares whole milliseconds.
			lowest = new(math.Trunc(*lowest))
		}
		return lowest, highest
	}
	if !threshold.present() {
		metric.differ("it has no thresholdRange, so its limit is 0, as it was in Flagger. Set min or max in the check")
	}
	limit := cmp.Or(threshold.number(), new(0.0))
	if builtin == successRate {
		return limit, nil
	}
	return nil, limit
}

// defaultServer returns a check that asks the Prometheus which Flagger uses for all but templates.
func (f *flagger) defaultServer(query string) (*v1alpha1.PrometheusCheck, error) {
	server := f.get("spec", "metricsServer")
	address, err := f.prometheusAddress(server, server.text())
	return &v1alpha1.PrometheusCheck{Address: address, Query: query}, err
}

func (f *flagger) templated(ref *field, convert func(query string) (string, error)) (*v1alpha1.PrometheusCheck, error) {
	name := ref.require("name")
	ref.get("apiVersion").text()
	ref.get("kind").text()
	template, found := f.find(flaggerTemplate, cmp.Or(ref.get("namespace").text(), f.meta.Namespace), name)
	if !found {
		return nil, fixable{fmt.Errorf("its MetricTemplate %.60s is not in the input. Add it with another --from, and convert again", name)}
	}
	provider := template.get("spec", "provider")
	if kind := cmp.Or(provider.get("type").text(), "prometheus"); kind != "prometheus" {
		template.get("spec").drop("Sluice has no provider %.60q. Call its API with an http check", kind)
		return nil, fmt.Errorf("it uses the provider %.60q, which Sluice does not have", kind)
	}
	check := &v1alpha1.PrometheusCheck{Access: f.access(template)}
	var unknown, err error
	check.Address, unknown = f.prometheusAddress(provider.get("address"), provider.get("address").text())
	check.Query, err = convert(template.get("spec").require("query"))
	if unread := provider.unread(); len(unread) > 0 {
		err = cmp.Or(err, fmt.Errorf("a check has no equivalent of %s in its MetricTemplate", unread[0].path))
	}
	return check, cmp.Or(err, unknown)
}

func (f *flagger) access(template source) (access v1alpha1.Access) {
	provider := template.get("spec", "provider")
	provider.read = provider.keys != nil
	if provider.get("insecureSkipVerify").flag() {
		access.TLS = &v1alpha1.ClientTLS{InsecureSkipVerify: true}
	}
	headers := provider.get("headers")
	headers.read = headers.keys != nil
	for _, name := range headers.names() {
		var values []string
		for _, value := range headers.get(name).list() {
			values = append(values, value.text())
		}
		if len(values) > 1 {
			headers.get(name).differ("a check sends a header once, so these values are joined with commas")
		}
		access.Headers = append(access.Headers, v1alpha1.Header{Name: v1alpha1.Token(name), Value: strings.Join(values, ", ")})
	}
	if ref := provider.get("secretRef"); ref.present() {
		f.credentials(&access, ref, template.object.GetNamespace())
	}
	return access
}

// credentials converts a Secret that holds either a token, or a username and a password. Only the Secret itself can tell which.
func (f *flagger) credentials(access *v1alpha1.Access, ref *field, namespace string) {
	name := ref.require("name")
	key := func(key string) v1alpha1.SecretKeyRef {
		return v1alpha1.SecretKeyRef{Name: v1alpha1.ObjectName(name), Key: key}
	}
	_, hasToken := f.secretValue(namespace, name, "token")
	if username, found := f.secretValue(namespace, name, "username"); found && !hasToken {
		access.BasicAuth = &v1alpha1.BasicAuth{Username: username, Password: key("password")}
	} else {
		access.BearerToken = new(key("token"))
	}
	note := "Sluice reads Secret %.60s from the Rollout's namespace, and only if the chart's value `secrets` lists it"
	if access.BearerToken != nil && !hasToken {
		note += ". The check sends its key `token`. If it holds a username and a password instead, add the Secret to the input and convert again"
	}
	ref.differ(note, name)
}

// secretValue returns a value of a Secret of the input.
func (in input) secretValue(namespace, name, key string) (string, bool) {
	for _, o := range in.others {
		if kindOf(o) != "Secret" || o.GetName() != name || !sameNamespace(o.GetNamespace(), namespace) {
			continue
		}
		if value, found, _ := unstructured.NestedString(o.Object, "stringData", key); found {
			return value, true
		}
		encoded, found, _ := unstructured.NestedString(o.Object, "data", key)
		value, err := base64.StdEncoding.DecodeString(encoded)
		return string(value), found && err == nil
	}
	return "", false
}
