package metricsource

import (
	"cmp"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/plan/analysis"
)

const (
	secret = "hunter2-0123456789"
	// one is an answer of Prometheus.
	one = `{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[1,"1"]}]}}`
)

type fields = map[string]any

var (
	loopback = egress.Sender{Policy: egress.Policy{ExtraHosts: []string{"127.0.0.1"}}, Namespace: "shop", Addresses: noCluster{}}
	bearer   = egress.Credentials{Header: http.Header{"Authorization": {"Bearer " + secret}}, Secrets: []string{secret}}
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answers(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func prometheus(address string) fields {
	return fields{"max": 1.0, "prometheus": fields{"address": address, "query": `up{a="b&c"}`}}
}

func get(address string) fields { return fields{"http": fields{"url": address}} }

var sources = []func(string) fields{prometheus, get}

// read takes one measurement, and returns its verdict and message.
func read(t *testing.T, s egress.Sender, spec fields, credentials egress.Credentials) string {
	t.Helper()
	check, reading := readAt(t, s, spec, credentials, time.Time{})
	reading = check.Judge(reading, analysis.Reading{})
	return fmt.Sprintf("%s: %s", reading.Verdict, reading.Message)
}

func readAt(t *testing.T, s egress.Sender, spec fields, credentials egress.Credentials, at time.Time) (*analysis.Check, analysis.Reading) {
	t.Helper()
	spec["interval"] = "1m"
	template, err := analysis.Decode(fields{"spec": fields{"checks": []any{spec}}})
	require.NoError(t, err)
	check, v := template.Checks[0], analysis.Variables{"workload": "web"}
	_, err = template.Bind(v1alpha1.AnalysisRef{}, v, false)
	require.NoError(t, err)
	request, err := check.Request(v)
	require.NoError(t, err)
	return check, Read(t.Context(), s, check, request, v, credentials, at)
}

func TestReadingPrometheus(t *testing.T) {
	result := func(kind, result string) string {
		return fmt.Sprintf(`{"status":"success","data":{"resultType":%q,"result":%s}}`, kind, result)
	}
	const many, foreign = "Error: the query returned more than one number; aggregate it, for example with sum()", "Error: the answer is not a number in Prometheus' format; check the address and the query"
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, one, "Passed: value 1, limit 1"},
		{200, result("scalar", `[1,"2"]`), "Failed: value 2, limit 1"},
		{200, result("vector", `[]`), "NoData: the query returned no series"},
		{200, result("vector", `[{"value":[1,"NaN"]}]`), "NoData: the value is NaN, which usually means that there were no requests"},
		{200, result("scalar", `[1,"-Inf"]`), "NoData: the value is -Inf, which usually means that there were no requests"},
		{200, result("vector", `[{"value":[1,"0"]},{"value":[1,"0"]}]`), many},
		{200, result("vector", `[{"histogram":[1,{"count":"1","sum":"1"}]}]`), many},
		{200, result("matrix", `[]`), many},
		{200, result("string", `[1,"a"]`), foreign},
		{200, result("vector", `[null]`), foreign},
		{200, result("vector", `[{}]`), foreign},
		{200, result("scalar", `[]`), foreign},
		{200, `{}`, foreign},
		{200, "<html>a private page", foreign},
		{400, `{"status":"error","errorType":"bad_data","error":"parse error"}`, "Error: Prometheus returned an error: parse error"},
		{422, `{"status":"error","errorType":"execution","error":"who is ` + secret + `"}`, "Error: Prometheus returned an error: who is [secret]"},
		{401, secret, "Error: Prometheus returned an error: client error: 401"},
		{503, secret, "Error: Prometheus returned an error: server error: 503"},
	} {
		assert.Equal(t, c.want, read(t, loopback, prometheus(serve(t, answers(c.status, c.body))), bearer), c.body)
	}
}

func TestPrometheusGetsTheQueryAndTheCredentials(t *testing.T) {
	for _, authorization := range []string{"Bearer " + secret, "Basic YW5uOmh1bnRlcjI="} {
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, []string{"/prefix/api/v1/query", `up{a="b&c"}`, authorization, "shop", "metrics.test"},
				[]string{r.URL.Path, r.FormValue("query"), r.Header.Get("Authorization"), r.Header.Get("X-Tenant"), r.Host})
			answers(200, one)(w, r)
		})
		header := http.Header{"Authorization": {authorization}, "X-Tenant": {"shop"}, "Host": {"metrics.test"}}
		assert.Contains(t, read(t, loopback, prometheus(address+"/prefix/"), egress.Credentials{Header: header}), "Passed")
	}
}

func TestAQueryCanCoverTheWindowOfAnEarlierOne(t *testing.T) {
	spec := prometheus(serve(t, func(w http.ResponseWriter, r *http.Request) {
		answers(200, strings.Replace(one, "[1,", "["+cmp.Or(r.FormValue("time"), "1700000000.123")+",", 1))(w, r)
	}))
	_, first := readAt(t, loopback, spec, bearer, time.Time{})
	assert.Equal(t, time.UnixMilli(1700000000123), first.At)
	_, second := readAt(t, loopback, spec, bearer, first.At.Add(time.Second))
	assert.WithinDuration(t, first.At.Add(time.Second), second.At, time.Millisecond)
}

func TestARefusedQueryIsToldFromOneThatMayPassLater(t *testing.T) {
	for status, refused := range map[int]bool{400: true, 401: true, 403: true, 404: true, 405: true, 200: false, 422: false, 429: false, 500: false, 503: false} {
		address := serve(t, answers(status, `{"status":"error","error":"no"}`))
		_, reading := readAt(t, loopback, prometheus(address), bearer, time.Time{})
		assert.Equal(t, refused, reading.Refused, status)
		_, reading = readAt(t, loopback, get(address), bearer, time.Time{})
		assert.False(t, reading.Refused, status)
	}
}

func TestCertificatesAreChecked(t *testing.T) {
	server := httptest.NewUnstartedServer(answers(200, one))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	const unverified = "Error: the certificate cannot be verified"
	for config, want := range map[*tls.Config]string{
		nil: unverified, {RootCAs: trusted}: "Passed", {RootCAs: trusted, ServerName: "other.test"}: unverified, {InsecureSkipVerify: true}: "Passed",
	} {
		for _, source := range sources {
			assert.Contains(t, read(t, loopback, source(server.URL), egress.Credentials{TLS: config}), want)
		}
	}
}

func TestAConditionJudgesTheAnswerToAPost(t *testing.T) {
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "POST application/json", r.Method+" "+r.Header.Get("Content-Type"))
		body, _ := io.ReadAll(r.Body)
		answers(200, string(body))(w, r)
	})
	for condition, want := range map[string]string{"body.app == vars.workload": "Passed", "body.app == 'cart'": "Failed", "body.?ok": "NoData", "body.ok": "Error"} {
		assert.Contains(t, read(t, loopback, fields{"http": fields{"url": echo, "body": `{"app":"{{workload}}"}`, "condition": condition}}, bearer), want)
	}
}

func TestAnswersAreCappedInSize(t *testing.T) {
	full := one + strings.Repeat(" ", egress.MaxAnswer-len(one))
	compressed := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		writer := gzip.NewWriter(w)
		_, _ = io.WriteString(writer, full+" ")
		_ = writer.Close()
	}
	for _, source := range sources {
		assert.Contains(t, read(t, loopback, source(serve(t, answers(200, full))), bearer), "Passed")
		assert.Equal(t, "Error: the answer is over 1 MiB", read(t, loopback, source(serve(t, answers(200, full+" "))), bearer))
		assert.Equal(t, "Error: the answer is over 1 MiB", read(t, loopback, source(serve(t, compressed)), bearer))
	}
}

func TestAnswersAreCappedInTime(t *testing.T) {
	for _, begins := range []bool{false, true} {
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if begins {
				w.(http.Flusher).Flush()
			}
			<-t.Context().Done()
		})
		for _, source := range sources {
			spec := source(address)
			spec["timeout"] = "50ms"
			assert.Equal(t, "Error: no answer came in time", read(t, loopback, spec, bearer))
		}
	}
}

func TestTheTimeoutCoversTheExpression(t *testing.T) {
	address := serve(t, answers(200, `{"l":[`+strings.Repeat("1,", 19_999)+`1]}`))
	got := read(t, loopback, fields{"timeout": "1s", "http": fields{"url": address, "condition": "body.l.all(a, [body.l]==[body.l])"}}, bearer)
	assert.Regexp(t, "^Error: (the expression did not finish within|no answer came in time)", got)
}

func TestRedirectsAreFew(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer "+secret, r.Header.Get("Authorization"))
		if left, _ := strconv.Atoi(r.URL.Path[1:]); left > 0 {
			http.Redirect(w, r, fmt.Sprint("/", left-1), http.StatusFound)
		}
	})
	assert.Equal(t, "Passed: the server answered HTTP 200", read(t, loopback, get(address+"/3"), bearer))
	assert.Equal(t, "Error: the source redirects too often", read(t, loopback, get(address+"/4"), bearer))
}

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NotContains(t, fmt.Sprint(r.Header), secret)
		answers(200, one)(w, r)
	})
	first := serve(t, http.RedirectHandler(other, http.StatusTemporaryRedirect).ServeHTTP)
	credentials := egress.Credentials{Header: http.Header{"Authorization": {secret}, "X-Key": {secret}}}
	for _, source := range sources {
		assert.Contains(t, read(t, loopback, source(first+"/"+secret), credentials), "Passed")
		assert.Contains(t, read(t, only(strings.TrimPrefix(first, "http://")), source(first), credentials), "--outbound-hosts")
	}
}

func TestAGateThatNeverGotTheBodyDoesNotPass(t *testing.T) {
	page := serve(t, answers(200, ""))
	for status, want := range map[int]string{301: "without its body", 302: "without its body", 303: "Passed", 307: "Passed", 308: "Passed"} {
		gate := serve(t, http.RedirectHandler(page, status).ServeHTTP)
		assert.Contains(t, read(t, loopback, fields{"http": fields{"url": gate, "body": "{}"}}, bearer), want, status)
	}
}

func TestErrorsOfChecksHoldNoSecret(t *testing.T) {
	broken := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	cut := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") })
	for _, source := range sources {
		for _, address := range []string{broken, cut} {
			assert.Equal(t, "Error: the connection fails or breaks off", read(t, loopback, source(address+"/"+secret), egress.Credentials{}))
		}
		assert.Regexp(t, "^Error: the (URL|address) is malformed$", read(t, loopback, source(broken+"/%zz"+secret), egress.Credentials{}))
		assert.Equal(t, "Error: a header's value is not one line; check its Secret", read(t, loopback, source(broken), egress.Credentials{Header: http.Header{"X-Key": {secret + "\nb"}}}))
	}
}
