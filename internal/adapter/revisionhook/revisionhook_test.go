package revisionhook

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

func TestReplies(t *testing.T) {
	for _, c := range []struct {
		status                int
		body, workload, error string
	}{
		{200, `{}`, "", ""},
		{200, `{"spec":{"workload":{"a":1}}}`, `{"a":1}`, ""},
		{200, ``, "", "not a Component in JSON"},
		{200, `<html>`, "", "not a Component in JSON"},
		{200, `{"a":"` + strings.Repeat("x", 100) + `"}`, "", "over the limit of 100 bytes"},
		{201, `{}`, "", "httpcode(201) err: {}"},
		{307, ``, "", "httpcode(307)"},
		{500, "no\x1b[2J", "", "httpcode(500) err: no [2J"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			assert.Equal(t, "POST / application/json key", strings.Join([]string{r.Method, r.URL.Path, r.Header.Get("Content-Type"), r.Header.Get("Idempotency-Key")}, " "))
			assert.True(t, strings.HasPrefix(string(body), `{"relatedApps":null,"component":{`), string(body))
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		workload, err := Hook{server.URL, time.Minute, 100}.Call(t.Context(), "key", &v1alpha1.Component{}, nil)
		server.Close()
		assert.Equal(t, c.workload, string(workload))
		if c.error == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, c.error)
		}
	}
}

func TestABodyThatMayQuoteAValueIsWithheld(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no ZQ7", http.StatusForbidden) }))
	defer server.Close()
	for _, workload := range []string{`{"env":[{"value":"zq7"}]}`, `{"args":["zq7"]}`, `{"applied":"{\"command\": [\"zq7\"]}"}`} {
		var component v1alpha1.Component
		component.Spec.Workload.Raw = []byte(workload)
		_, err := Hook{server.URL, time.Minute, 100}.Call(t.Context(), "key", &component, nil)
		require.ErrorContains(t, err, "httpcode(403)")
		assert.NotContains(t, err.Error(), "ZQ7")
	}
}

func TestNoErrorShowsTheURL(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	_, err := Hook{server.URL + "?token=secret", time.Minute, 100}.Call(t.Context(), "key", &v1alpha1.Component{}, nil)
	require.EqualError(t, err, "it cannot be reached, or broke the connection")
	require.EqualError(t, Hook{"ftp://user:secret@host", time.Second, 1}.Check(), "the revision hook's URL must start with http:// or https:// and name a host")
}
