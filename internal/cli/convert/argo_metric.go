package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/api/v1alpha1"
)

// metric converts one of Argo's metrics, and keeps the first reason why it cannot.
type metric struct {
	*field
	draft *draft
	args  arguments
	check v1alpha1.Check
	err   error
	// stale is a Service that will no longer lead to the new pods alone.
	stale string
}

func (a *argo) check(f *field, args arguments) (v1alpha1.Check, error) {
	m := &metric{field: f, draft: a.draft, args: args, check: v1alpha1.Check{Name: checkName(f.require("name"))}}
	if a.preview != a.canaryService() {
		m.stale = a.preview
	}
	m.schedule()
	switch provider := f.get("provider"); {
	case provider.get("prometheus").present():
		m.prometheus(provider.get("prometheus"))
	case provider.get("web").present():
		m.web(provider.get("web"))
	case provider.get("job").present():
		m.job(provider.get("job"))
	default:
		m.fail("it uses the provider %q, which Sluice does not have", strings.Join(provider.names(), ", "))
	}
	if m.err != nil {
		return m.check, m.err
	}
	return m.check, vet(m.check, f)
}

func (m *metric) fail(format string, args ...any) { m.err = cmp.Or(m.err, fmt.Errorf(format, args...)) }

func (m *metric) fill(text string) string {
	filled, err := m.args.fill(text)
	m.err = cmp.Or(m.err, err)
	if m.stale == "" || !strings.Contains(filled, m.stale) {
		return filled
	}
	if m.draft.canaryService() != "" {
		filled = m.withCanaryService(filled)
	}
	if strings.Contains(filled, m.stale) {
		m.fail("it names Service %s, which Sluice does not point at the new pods (the canary Service is {{canary.service}})", m.stale)
	} else {
		m.differ("Service %s became {{canary.service}}, which has the ports of Service %s", m.stale, m.draft.spec.Traffic.Service)
	}
	return filled
}

// withCanaryService replaces Argo's canary Service with Sluice's, where a URL's host or a label's value is that Service's name or its name in the cluster's DNS.
func (m *metric) withCanaryService(text string) string {
	const end = `([":/]|$)`
	name, namespace := regexp.QuoteMeta(m.stale), regexp.QuoteMeta(m.draft.meta.Namespace)
	if namespace == "" {
		// The input does not say, so only .svc tells a namespace from a public domain.
		namespace = `[a-z0-9-]+\.svc`
	}
	domain := `(\.(?:\{\{namespace\}\}|` + namespace + `)(?:\.svc)?(?:\.cluster\.local)?)?`
	// The worker would look a bare host name up in its own namespace.
	text = regexp.MustCompile(`://`+name+end).ReplaceAllString(text, "://{{canary.service}}.{{namespace}}${1}")
	return regexp.MustCompile(`("|://)`+name+domain+end).ReplaceAllString(text, "${1}{{canary.service}}${2}${3}")
}

func (m *metric) filled(f *field) string { return m.fill(f.loose()) }

func (m *metric) limit(name string) int32 {
	text := cmp.Or(m.filled(m.get(name)), "0")
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 0 {
		m.fail("a check has no equivalent of %s: %.40s", name, text)
	}
	return int32(n)
}

func (m *metric) time(name string) v1alpha1.Duration {
	text := m.filled(m.get(name))
	if text == "" {
		return ""
	}
	d, ok := parseDuration(text)
	if !ok {
		m.fail("its %s is not a duration", name)
	}
	return spell(d)
}

func (m *metric) schedule() {
	m.check.Count, m.check.FailureLimit = m.limit("count"), m.limit("failureLimit")
	// Argo takes its first measurement at once, and Sluice after an interval.
	m.check.Interval, m.check.Delay = m.time("interval"), cmp.Or(m.time("initialDelay"), "0s")
	// Argo aborts on errors. To hold instead would leave traffic on a version that answers 500.
	m.check.OnError = v1alpha1.TreatFail
	m.get("consecutiveErrorLimit").drop("an error from the source now counts against failureLimit. Set onError: Hold to wait for the source instead")
	m.get("inconclusiveLimit").drop("a check that gets no data makes the release wait for up to 10 minutes. Set onNoData: Fail to count that as a failure instead")
}

func (m *metric) access(source *field) (access v1alpha1.Access) {
	if source.get("insecure").flag() {
		access.TLS = &v1alpha1.ClientTLS{InsecureSkipVerify: true}
	}
	for _, f := range source.get("headers").list() {
		name, value := v1alpha1.Token(f.require("key")), f.get("value").text()
		token, bearer := strings.CutPrefix(value, "Bearer ")
		switch secret := m.args.secret(token); {
		case secret != nil && bearer && strings.EqualFold(string(name), "Authorization"):
			access.BearerToken = secret
		case secret != nil && !bearer:
			access.Headers = append(access.Headers, v1alpha1.Header{Name: name, Secret: secret})
		default:
			access.Headers = append(access.Headers, v1alpha1.Header{Name: name, Value: m.fill(value)})
		}
	}
	return access
}

func (m *metric) timeout(f *field) {
	if n := f.count(); n > 0 {
		m.check.Timeout = seconds(n)
	}
}

func (m *metric) prometheus(source *field) {
	const theirs, ours = "rollouts_pod_template_hash", "pod_template_hash"
	query := m.filled(source.get("query"))
	if strings.Contains(query, theirs) {
		source.get("query").differ("the label %s became %s. Check that Prometheus keeps that label of the pods", theirs, ours)
	}
	m.check.Prometheus = &v1alpha1.PrometheusCheck{
		Access: m.access(source), Address: m.address(source.get("address")), Query: strings.ReplaceAll(query, theirs, ours),
	}
	m.timeout(source.get("timeout"))
	m.bounds()
}

// address falls back on the options where Argo falls back on its environment, and where an argument has no value.
func (m *metric) address(f *field) v1alpha1.URL {
	filled, unresolved := m.args.fill(f.loose())
	if unresolved != nil {
		filled = ""
		f.differ("%v, so the check uses the address from --prometheus", unresolved)
	}
	address, err := m.draft.prometheusAddress(f, filled)
	m.err = cmp.Or(m.err, err)
	return address
}

func (m *metric) web(source *field) {
	request := &v1alpha1.HTTPCheck{Access: m.access(source), URL: v1alpha1.URL(m.filled(source.get("url"))), Body: m.filled(source.get("body"))}
	if body := source.get("jsonBody"); body.present() {
		request.Body = string(m.encode(body))
	}
	method := "GET"
	if request.Body != "" {
		method = "POST"
	}
	if cmp.Or(source.get("method").text(), "GET") != method {
		m.fail("an http check can only be a GET, or a POST with a JSON body")
	}
	m.check.HTTP = request
	m.draft.noteReach(source.get("url"), string(request.URL))
	m.timeout(source.get("timeoutSeconds"))
	m.judgeAnswer(source.get("jsonPath").text())
}

func (m *metric) job(source *field) {
	source.get("metadata").drop("Sluice names and labels its Jobs itself. Put the labels that the pods need into job.template.metadata")
	spec := m.encode(source.get("spec"))
	if strings.Contains(string(spec), "{{canary.") || strings.Contains(string(spec), "{{stable.") || strings.Contains(string(spec), "{{namespace}}") {
		m.fail("Sluice does not fill variables into a Job's spec. The Job gets them in its environment, such as $SLUICE_CANARY_HASH")
	}
	m.check.Job = &runtime.RawExtension{Raw: spec}
	if deadline := source.get("spec", "activeDeadlineSeconds"); deadline.present() {
		m.timeout(deadline)
	}
	source.differ("Sluice runs Jobs only if the chart's value analysis.jobs is set. This Job may run for %s, unless you change the check's timeout", cmp.Or(m.check.Timeout, "10m"))
}

// encode returns a field as JSON, with arguments filled into its strings.
func (m *metric) encode(f *field) []byte {
	// It was decoded from JSON.
	encoded, _ := json.Marshal(m.fillAll(f.whole()))
	return encoded
}

func (m *metric) fillAll(value any) any {
	switch value := value.(type) {
	case string:
		return m.fill(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = m.fillAll(item)
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for key, item := range value {
			fields[key] = m.fillAll(item)
		}
		return fields
	default:
		return value
	}
}
