// Package revisionhook calls the operator's revision hook, in KubeVela's format.
package revisionhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/plan/text"
)

// Hook is where and how to call.
type Hook struct {
	// URL may hold credentials, so it appears in no error.
	URL      string
	Timeout  time.Duration
	MaxBytes int64
}

// Check says what is wrong with the settings, if anything.
func (h Hook) Check() error {
	if address, err := url.Parse(h.URL); h.URL != "" && (err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https")) {
		return errors.New("the revision hook's URL must start with http:// or https:// and name a host")
	}
	if h.Timeout <= 0 || h.Timeout > time.Minute || h.MaxBytes <= 0 {
		return errors.New("the revision hook needs a timeout above zero and up to 1m, and a size limit above zero")
	}
	return nil
}

// transport uses the worker's HTTP proxy, if it has one.
var transport = &http.Transport{
	DialContext: egress.Guard{Purpose: egress.Infrastructure}.DialContext, Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second,
}

// hasValues finds the fields whose values must not leave the workload, also within an annotation that holds a manifest.
var hasValues = regexp.MustCompile(`"(env|args|command)\\*"\s*:`)

// request has KubeVela's keys. Those inside relatedApps are capitalised, and with no app it is null.
type request struct {
	RelatedApps []types.NamespacedName `json:"relatedApps"`
	Component   *v1alpha1.Component    `json:"component"`
}

// Call offers a Component to the hook. It returns the workload of the reply, or
// nil when the reply has none. Nothing else in the reply has any effect.
func (h Hook) Call(ctx context.Context, key string, component *v1alpha1.Component, related []types.NamespacedName) ([]byte, error) {
	body, err := json.Marshal(request{related, component})
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	status, answer, err := h.post(ctx, key, body)
	refusal, refused := errors.AsType[egress.Refusal](err)
	switch {
	case refused:
		return nil, refusal
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("it did not answer within %s", h.Timeout)
	case err != nil:
		// The cause holds addresses and ports, which would change the status on every attempt.
		return nil, errors.New("it cannot be reached, or broke the connection")
	case status != http.StatusOK && hasValues.Match(body):
		return nil, fmt.Errorf("httpcode(%d), with a body that is withheld, as it may quote the workload's env, args or command; see the hook's own log", status)
	case status != http.StatusOK:
		return nil, fmt.Errorf("httpcode(%d) err: %s", status, text.Line(string(bytes.TrimSpace(answer[:min(len(answer), 1024)])), 200))
	case int64(len(answer)) > h.MaxBytes:
		return nil, fmt.Errorf("its reply is over the limit of %d bytes", h.MaxBytes)
	}
	var reply v1alpha1.Component
	if err := json.Unmarshal(answer, &reply); err != nil {
		return nil, errors.New("its reply is not a Component in JSON; to change nothing, reply {}")
	}
	return reply.Spec.Workload.Raw, nil
}

func (h Hook) post(ctx context.Context, key string, body []byte) (status int, answer []byte, _ error) {
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("Idempotency-Key", key)
	// A redirect would send the manifest somewhere that the operator did not name.
	client := http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(post)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(response.Body, h.MaxBytes+1))
	return response.StatusCode, answer, err
}
