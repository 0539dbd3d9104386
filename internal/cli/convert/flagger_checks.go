package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
)

// keep adds a check to a set, or else its source to what a person must stand in for.
func (s *checkSet) keep(check v1alpha1.Check, err error, from *field) {
	if err == nil {
		err = vet(check, from)
	}
	if err != nil {
		from.drop("%v; write it as a prometheus, http or job check"+stopped, err)
		s.lost = append(s.lost, from)
		return
	}
	s.checks = append(s.checks, check)
}

// strict returns a check that counts no answer as a failure, as Flagger does.
func (f *flagger) strict(from *field) v1alpha1.Check {
	threshold := f.analysis.get("threshold")
	if threshold.count() > 1 {
		threshold.differ("failures are counted for each check and each step, not for the whole release; lower failureLimit to be as strict")
	}
	return v1alpha1.Check{
		Name: checkName(from.require("name")), Interval: spell(f.interval), FailureLimit: max(threshold.count(), 1) - 1,
		OnNoData: v1alpha1.TreatFail, OnError: v1alpha1.TreatFail,
	}
}

func (f *flagger) metrics() {
	for _, metric := range f.analysis.get("metrics").list() {
		check := f.strict(metric)
		if limits := metric.get("thresholdRange"); limits.present() {
			check.Min, check.Max = limits.get("min").number(), limits.get("max").number()
			metric.get("threshold").drop("thresholdRange comes first; nothing to do")
		} else if metric.get("name").text() == "request-success-rate" {
			check.Min = metric.get("threshold").number()
		} else {
			check.Max = metric.get("threshold").number()
		}
		var err error
		check.Prometheus, err = f.query(metric)
		f.checks.keep(check, err, metric)
	}
}

func (f *flagger) query(metric *field) (*v1alpha1.PrometheusCheck, error) {
	window := cmp.Or(metric.get("interval").text(), "1m")
	if ref := metric.get("templateRef"); ref.present() {
		return f.templated(metric, ref, window)
	}
	server := f.get("spec", "metricsServer")
	if !server.present() {
		return nil, errors.New("spec.metricsServer is not set, so Prometheus' address is unknown")
	}
	query, err := f.builtin(metric, window)
	if inline := metric.get("query"); inline.present() {
		query, err = f.render(inline.text(), metric, window)
	}
	if err != nil {
		return nil, err
	}
	return &v1alpha1.PrometheusCheck{Address: v1alpha1.URL(server.text()), Query: query}, nil
}

// builtin asks Istio's standard metrics about the canary's Service.
func (f *flagger) builtin(metric *field, window string) (string, error) {
	rate := func(series, more string) string {
		const canary = `reporter="destination", destination_service_namespace="{{namespace}}", destination_service_name="{{canary.service}}"`
		return fmt.Sprintf("rate(%s{%s%s}[%s])", series, canary, more, window)
	}
	var query string
	switch name := metric.get("name").text(); {
	case f.provider == "istio" && name == "request-success-rate":
		query = fmt.Sprintf("100 * (1 - (sum(%s) or vector(0)) / sum(%s))", rate("istio_requests_total", `, response_code=~"5.."`), rate("istio_requests_total", ""))
	case f.provider == "istio" && name == "request-duration":
		query = fmt.Sprintf("histogram_quantile(0.99, sum by (le) (%s))", rate("istio_request_duration_milliseconds_bucket", ""))
	default:
		return "", fmt.Errorf("no query for it is built in for the provider %.60s", f.provider)
	}
	metric.differ("the query now picks the canary by its Service; try it in Prometheus during a release")
	return query, nil
}

func (f *flagger) templated(metric, ref *field, window string) (*v1alpha1.PrometheusCheck, error) {
	template, found := f.find(flaggerTemplate, cmp.Or(ref.get("namespace").text(), f.meta.Namespace), ref.require("name"))
	if !found {
		return nil, fmt.Errorf("its MetricTemplate %s is not in the input", ref.get("name").text())
	}
	provider := template.get("spec", "provider")
	if kind := provider.get("type").text(); kind != "prometheus" {
		template.get("spec").drop("Sluice has no provider %.60q; ask its API with an http check", kind)
		return nil, fmt.Errorf("its provider %.60q has no counterpart", kind)
	}
	check := &v1alpha1.PrometheusCheck{Address: v1alpha1.URL(provider.get("address").text())}
	if provider.get("insecureSkipVerify").flag() {
		check.TLS = &v1alpha1.ClientTLS{InsecureSkipVerify: true}
	}
	var err error
	check.Query, err = f.render(template.get("spec", "query").text(), metric, window)
	if unread := provider.unread(); len(unread) > 0 {
		err = fmt.Errorf("%s of its MetricTemplate cannot be converted", unread[0].path)
	}
	return check, err
}

var templateAction = regexp.MustCompile(`\{\{\s*([\w.]+)\s*\}\}`)

// render fills a query in. What is more than a variable stays, and fails vet.
func (f *flagger) render(query string, metric *field, window string) (string, error) {
	target, service := string(f.spec.WorkloadRef.Name), string(f.spec.Traffic.Service)
	values := map[string]string{"name": f.meta.Name, "target": target, "service": service, "interval": window, "namespace": "{{namespace}}"}
	if f.routesBy(v1alpha1.KindIngress) {
		values["ingress"] = string(f.spec.Traffic.Routes[0].Name)
	}
	variables := metric.get("templateVariables")
	for _, name := range variables.names() {
		values["variables."+name] = variables.get(name).text()
	}
	query = templateAction.ReplaceAllStringFunc(query, func(action string) string {
		if value, known := values[templateAction.FindStringSubmatch(action)[1]]; known {
			return value
		}
		return action
	})
	// Under Flagger the Deployment's name stands for the new pods alone. Here the old ones would hide their errors.
	rest := strings.NewReplacer(f.canaryService(), "", "{{namespace}}", "").Replace(query)
	if strings.Contains(rest, target) || strings.Contains(rest, "-primary") {
		return "", fmt.Errorf("its query names %s, which now has the old pods too (pick the new ones by {{canary.service}} or {{canary.hash}})", target)
	}
	return query, nil
}

func (f *flagger) webhooks() {
	for _, hook := range f.analysis.get("webhooks").list() {
		hook.get("muteAlert").drop("a Rollout's spec.notify says who hears what")
		hook.get("retries").drop("a check asks once each interval; raise its failureLimit")
		switch kind := cmp.Or(hook.get("type").text(), "rollout"); kind {
		case "rollout":
			f.checks.keep(f.call(hook, f.strict(hook)), nil, hook)
		case "pre-rollout":
			check := f.strict(hook)
			check.Delay = "0s"
			f.before.keep(f.call(hook, check), nil, hook)
		case "confirm-promotion":
			f.promotion.keep(f.call(hook, f.patient(hook)), nil, hook)
		case "confirm-traffic-increase":
			f.confirmIncrease(hook)
		case "confirm-rollout":
			hook.drop("no check runs before the canary has a pod; have the approver run `sluice promote`" + stopped)
			f.stop(hook)
		case "post-rollout", "event":
			hook.drop("add a Webhook receiver to spec.notify, whose messages have another form")
		default:
			hook.drop("Sluice has no %.40s hook; have your system run `sluice abort` or `sluice promote`"+stopped, kind)
			f.promotion.lost = append(f.promotion.lost, hook)
		}
	}
}

// confirmIncrease guards the weights or, in a release that has none, the one move to 100%.
func (f *flagger) confirmIncrease(hook *field) {
	set := &f.increase
	if f.analysis.get("iterations").count() > 0 || f.provider == "kubernetes" || len(f.weights()) == 0 {
		set = &f.promotion
	}
	set.keep(f.call(hook, f.patient(hook)), nil, hook)
}

// patient returns a check that holds the release until it passes, as a confirm hook does. A year stands for no limit.
func (f *flagger) patient(hook *field) v1alpha1.Check {
	return v1alpha1.Check{Name: checkName(hook.require("name")), Interval: spell(f.interval), Delay: "0s", HoldTimeout: "8760h"}
}

// payload is what Flagger posts, so that the receiver needs no change.
type payload struct {
	Name      string            `json:"name"`
	Namespace string            `json:"namespace"`
	Phase     string            `json:"phase"`
	Checksum  string            `json:"checksum"`
	Metadata  map[string]string `json:"metadata,omitempty"`
}

func (f *flagger) call(hook *field, check v1alpha1.Check) v1alpha1.Check {
	sent := payload{Name: f.meta.Name, Namespace: "{{namespace}}", Phase: "Progressing", Checksum: "{{canary.hash}}", Metadata: map[string]string{}}
	metadata := hook.get("metadata")
	metadata.read = metadata.keys != nil
	for _, key := range metadata.names() {
		sent.Metadata[key] = metadata.get(key).text()
	}
	var body strings.Builder
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	// Strings can always be written.
	_ = encoder.Encode(sent)
	check.HTTP = &v1alpha1.HTTPCheck{URL: v1alpha1.URL(hook.require("url")), Body: strings.TrimSpace(body.String())}
	if hook.get("disableTLS").flag() {
		check.HTTP.TLS = &v1alpha1.ClientTLS{InsecureSkipVerify: true}
	}
	if timeout := hook.get("timeout"); timeout.present() {
		check.Timeout = spell(timeout.duration())
	}
	check.OnNoData = ""
	return check
}
