// Package apisixadmin pushes configuration to APISIX instances through their standalone Admin API.
package apisixadmin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/redact"
	"sluice.dev/sluice/internal/plan/apisix"
	"sluice.dev/sluice/internal/plan/text"
)

const (
	configsPath = "/apisix/admin/configs"
	// adminTimeout bounds one request, and liveWait how much of that APISIX may spend waiting for its workers.
	adminTimeout, liveWait = 5 * time.Second, 2 * time.Second
	// maxValidate is below the most that the validate endpoint takes.
	maxValidate = 1 << 20
)

// Client calls the standalone Admin API of one APISIX instance. Its errors are the same for the same failure, and never hold the key.
type Client struct {
	Address, Key string
	// TLS is nil for plain HTTP.
	TLS *tls.Config
}

// Stamp returns the digest header of what the instance holds. After a restart that is empty.
func (c Client) Stamp(ctx context.Context) (string, error) {
	got, err := c.send(ctx, http.MethodHead, configsPath, "", nil)
	if err == nil && got.status != http.StatusOK {
		err = got.failure()
	}
	return got.stamp, err
}

var (
	tooLow  = regexp.MustCompile(`^routes_conf_version must be greater than or equal to \((\d+)\)`)
	atIndex = regexp.MustCompile(`(?s)^invalid routes at index (\d+), err: (.*)`)
)

// Push sends a translation to the instance. If the instance refuses some routes, Push finds them and tries again with
// their last good forms.
func (c Client) Push(ctx context.Context, t apisix.Translation, version int64) (result apisix.Result) {
	rejected := apisix.Rejections{}
	// Each route can be refused twice: in its present form, and in its last good form.
	for range 2*len(t.Sources) + 1 {
		config := t.Config(version, rejected)
		got, err := c.send(ctx, http.MethodPut, configsPath, apisix.Stamp(version), config)
		switch stored := got.status == http.StatusOK || got.status == http.StatusAccepted; {
		case err != nil:
			return apisix.Result{Failure: err.Error()}
		case stored && got.stamp == apisix.Stamp(version), got.status == http.StatusNoContent:
			return apisix.Result{Holding: &apisix.Holding{Version: version, Live: got.status == http.StatusOK, Rejected: rejected}}
		case got.status != http.StatusBadRequest || got.Message == "":
			return apisix.Result{Failure: got.failure().Error()}
		}
		if low := tooLow.FindStringSubmatch(got.Message); low != nil {
			result.Floor, _ = strconv.ParseInt(low[1], 10, 64)
			result.Failure = "has a higher configuration version than the one that Sluice pushed; check whether something else pushes to it"
			return result
		}
		reasons := c.validate(ctx, config)
		if found := atIndex.FindStringSubmatch(got.Message); found != nil && len(reasons) == 0 {
			if index, err := strconv.Atoi(found[1]); err == nil && index < len(config.Routes) {
				reasons[index] = found[2]
			}
		}
		result.Failure = got.failure().Error()
		if len(reasons) == 0 {
			break
		}
		t.Reject(config, reasons, rejected)
	}
	return result
}

// validate returns the instance's reason for each route that it would refuse, by index. From 3.17 on, a refused push names none.
func (c Client) validate(ctx context.Context, config apisix.Config) map[int]string {
	reasons := map[int]string{}
	for start, end := 0, 0; start < len(config.Routes); start = end {
		for size := 0; end < len(config.Routes); end++ {
			encoded, _ := json.Marshal(config.Routes[end])
			size += len(encoded) + 1
			if size > maxValidate && end > start {
				break
			}
		}
		// An instance without the endpoint gives no reasons.
		got, _ := c.send(ctx, http.MethodPost, configsPath+"/validate", "", apisix.Config{Routes: config.Routes[start:end]})
		for _, item := range got.Errors {
			index := slices.IndexFunc(config.Routes[start:end], func(r apisix.Route) bool { return string(item.ID) == strconv.Quote(r.ID) })
			if index < 0 && item.Index != nil {
				index = *item.Index
			}
			if item.Type == "routes" && index >= 0 && index < end-start {
				reasons[start+index] = cmp.Or(reasons[start+index], c.clean(item.Error))
			}
		}
	}
	return reasons
}

type adminAnswer struct {
	status      int
	stamp       string
	Message     string `json:"error_msg"`
	Description string `json:"description"`
	Errors      []struct {
		Type  string          `json:"resource_type"`
		ID    json.RawMessage `json:"resource_id"`
		Index *int            `json:"index"`
		Error string          `json:"error"`
	} `json:"errors"`
}

// failure never quotes a body that is not APISIX's, which might echo the request.
func (r adminAnswer) failure() error {
	switch {
	case r.status == http.StatusUnauthorized:
		return errors.New("refuses the admin key; check spec.apisix.adminKey")
	case r.status == http.StatusForbidden:
		return errors.New("answers 403; add the addresses of Sluice's workers to APISIX's allow_admin")
	case r.Message != "":
		return fmt.Errorf("answers %d: %s", r.status, strings.TrimSpace(r.Message+" "+r.Description))
	default:
		return fmt.Errorf("answers %d with a body that is not APISIX's JSON; check spec.apisix.adminPort, and that it runs in standalone mode", r.status)
	}
}

func (c Client) clean(words string) string {
	return text.Line(redact.Secrets(words, c.Key), 1024)
}

func (c Client) send(ctx context.Context, method, path, stamp string, body any) (got adminAnswer, _ error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	address := url.URL{Scheme: "http", Host: c.Address, Path: path}
	if c.TLS != nil {
		address.Scheme = "https"
	}
	if stamp != "" {
		address.RawQuery = fmt.Sprint("wait=", liveWait.Milliseconds())
	}
	var encoded []byte
	if body != nil {
		// The configuration holds only text and numbers.
		encoded, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(encoded))
	if err != nil {
		return got, errors.New("has an address that cannot be dialled")
	}
	request.Header = http.Header{"X-Api-Key": {c.Key}, "Content-Type": {"application/json"}, "User-Agent": {"sluice"}}
	if stamp != "" {
		request.Header.Set("X-Digest", stamp)
	}
	// A transport follows no redirect, so the key goes nowhere else.
	answer, err := egress.InfrastructureTransport(c.TLS, nil).RoundTrip(request)
	if err != nil {
		return got, adminFailure(err)
	}
	defer answer.Body.Close()
	if json.NewDecoder(io.LimitReader(answer.Body, 4*maxValidate)).Decode(&got) != nil {
		got = adminAnswer{}
	}
	got.status, got.stamp, got.Message, got.Description = answer.StatusCode, answer.Header.Get("X-Digest"), c.clean(got.Message), c.clean(got.Description)
	return got, nil
}

func adminFailure(err error) error {
	refusal, refused := errors.AsType[egress.Refusal](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return egress.ErrDown
	case refused:
		return fmt.Errorf("is not contacted: %w", refusal)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("does not answer within %s", adminTimeout)
	case untrusted:
		return errors.New("has a certificate that cannot be verified; check spec.apisix.tls.ca and serverName")
	case plain:
		return errors.New("does not speak TLS; remove spec.apisix.tls")
	default:
		return errors.New("cannot be reached, or closes the connection")
	}
}
