package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
)

const secret = "hunter2-0123456789"

type noCluster struct{}

func (noCluster) Locate(string, netip.AddrPort) egress.Place { return egress.Outside }

var loopback = egress.Sender{Policy: egress.Policy{ExtraHosts: []string{"127.0.0.1"}}, Namespace: "shop", Addresses: noCluster{}}

func only(hosts ...string) egress.Sender { return egress.Sender{Policy: egress.Policy{Hosts: hosts}} }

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

var message = Message{
	ID: "id-1", Event: v1alpha1.EventWaiting, Time: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Namespace: "shop", Rollout: "web", Release: "r-1",
	Text: "<!channel> & [a](b) *c*", Link: "https://ui.test/w?a&b",
}

func deliver(t *testing.T, kind v1alpha1.ReceiverType, key string, m Message) (http.Header, string) {
	t.Helper()
	headers, bodies := make(chan http.Header, 1), make(chan string, 1)
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "POST application/json", r.Method+" "+r.Header.Get("Content-Type"))
		body, _ := io.ReadAll(r.Body)
		headers <- r.Header
		bodies <- string(body)
	})
	require.NoError(t, Send(t.Context(), loopback, kind, address, key, m))
	return <-headers, <-bodies
}

func TestAWebhookIsSigned(t *testing.T) {
	for key, raw := range map[string]string{secret: secret, "whsec_" + base64.StdEncoding.EncodeToString([]byte(secret)): secret, "whsec_!": "whsec_!"} {
		header, body := deliver(t, v1alpha1.ReceiverWebhook, key, message)
		assert.JSONEq(t, `{"id":"id-1","event":"WaitingForPromotion","time":"2026-01-01T00:00:00Z","namespace":"shop","rollout":"web","release":"r-1",
			"message":"<!channel> & [a](b) *c*","link":"https://ui.test/w?a&b"}`, body)
		mac := hmac.New(sha256.New, []byte(raw))
		fmt.Fprintf(mac, "id-1.%s.%s", header.Get("Webhook-Timestamp"), body)
		assert.Equal(t, "id-1", header.Get("Webhook-Id"))
		assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), header.Get("Webhook-Signature"))
	}
	assert.Equal(t, "1767225600", sign(secret, "", message.Time, nil).Get("Webhook-Timestamp"))
}

func TestSlackShowsTextAsItIs(t *testing.T) {
	header, body := deliver(t, v1alpha1.ReceiverSlack, "", message)
	assert.Empty(t, header.Get("Webhook-Signature"))
	assert.JSONEq(t, `{"text":"Rollout shop/web: waiting for promotion. &lt;!channel&gt; &amp; [a](b) *c*","mrkdwn":false,"blocks":[
		{"type":"section","text":{"type":"plain_text","emoji":false,"text":"Rollout shop/web: waiting for promotion\n<!channel> & [a](b) *c*"}},
		{"type":"section","text":{"type":"mrkdwn","text":"<https://ui.test/w?a&amp;b|Open the workflow>"}}]}`, body)
}

func TestAMessageAboutAFleetNamesNoRollout(t *testing.T) {
	about := message
	about.Rollout, about.Fleet = "", "all"
	for kind, want := range map[v1alpha1.ReceiverType]string{v1alpha1.ReceiverSlack: "Fleet shop/all: waiting", v1alpha1.ReceiverWebhook: `"fleet":"all"`} {
		_, body := deliver(t, kind, secret, about)
		assert.Contains(t, body, want)
		assert.NotRegexp(t, "(?i)rollout", body)
	}
}

func TestTeamsShowsTextAsItIs(t *testing.T) {
	_, body := deliver(t, v1alpha1.ReceiverTeams, "", message)
	assert.JSONEq(t, `{"type":"message","attachments":[{"contentType":"application/vnd.microsoft.card.adaptive","content":{"type":"AdaptiveCard","version":"1.4","body":[
		{"type":"RichTextBlock","inlines":[{"type":"TextRun","weight":"Bolder","text":"Rollout shop/web: waiting for promotion"}]},
		{"type":"RichTextBlock","inlines":[{"type":"TextRun","weight":"Default","text":"<!channel> & [a](b) *c*"}]}],
		"actions":[{"type":"Action.OpenUrl","title":"Open the workflow","url":"https://ui.test/w?a&b"}]}}]}`, body)
}

func TestThereIsNoLinkWithoutAnAddress(t *testing.T) {
	for _, kind := range []v1alpha1.ReceiverType{v1alpha1.ReceiverSlack, v1alpha1.ReceiverTeams, v1alpha1.ReceiverWebhook} {
		body, err := json.Marshal(Message{}.payload(kind))
		require.NoError(t, err)
		assert.NotRegexp(t, "Open the workflow|link", string(body))
	}
}

func TestWhatCountsAsDelivered(t *testing.T) {
	page := serve(t, answers(200, ""))
	for _, c := range [][2]string{
		{serve(t, answers(202, "")), ""},
		{serve(t, answers(200, strings.Repeat("a", egress.MaxAnswer+1))), ""},
		{serve(t, answers(500, secret)), "the receiver answers 500"},
		{serve(t, http.RedirectHandler(page, http.StatusFound).ServeHTTP), "the receiver answers 302"},
		{serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "the connection fails or breaks off"},
		{page + "/%zz", "the URL is malformed"},
		{"hooks", "the URL must start with http:// or https://"},
	} {
		if err := Send(t.Context(), loopback, v1alpha1.ReceiverSlack, c[0]+"/"+secret, "", message); c[1] == "" {
			require.NoError(t, err)
		} else {
			require.EqualError(t, err, c[1])
		}
	}
	require.ErrorContains(t, Send(t.Context(), only("hooks.test"), v1alpha1.ReceiverSlack, page, "", message), "--outbound-hosts")
}

func TestOnlyHTTPIsSpoken(t *testing.T) {
	for _, address := range []string{"ftp://a.test", "file:///a", "a.test/b", "http:///a", "http://:80/a"} {
		require.ErrorContains(t, Send(t.Context(), only("b.test"), v1alpha1.ReceiverSlack, address, "", Message{}), "must start with http", address)
	}
}

func TestLoopbackIsRefusedByDefault(t *testing.T) {
	server := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the server was asked") })
	require.ErrorContains(t, Send(t.Context(), egress.Sender{Addresses: noCluster{}}, v1alpha1.ReceiverSlack, server, "", Message{}), "--outbound-extra-hosts")
}
