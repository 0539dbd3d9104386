// Package metricsource takes the measurements of checks, from Prometheus or an HTTP endpoint, and reads counters from Prometheus.
package metricsource

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheusv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/redact"
	"sluice.dev/sluice/internal/plan/analysis"
)

// Read asks the source of a Prometheus or HTTP check. A query is evaluated at the given time or, if that
// is zero, at Prometheus' own present. Pass the At of another reading to cover the same window as it does.
func Read(ctx context.Context, s egress.Sender, check *analysis.Check, request analysis.Request, v analysis.Variables, credentials egress.Credentials, at time.Time) (reading analysis.Reading) {
	ctx, cancel := context.WithTimeout(ctx, check.Deadline())
	defer cancel()
	if check.Prometheus != nil {
		reading = query(ctx, s, request, credentials, at, readValue)
	} else if status, body, err := egress.Send(ctx, s.Client(egress.UserRequest, credentials), request.URL, request.Body); err != nil {
		reading = unanswered(err)
	} else {
		reading = check.ReadHTTP(ctx, status, body, v)
		reading.Status = status
	}
	reading.Message = redact.Secrets(reading.Message, credentials.Secrets...)
	return reading
}

// unanswered returns the reading of a request that has failed with an explained error.
func unanswered(err error) analysis.Reading {
	reading := analysis.NewVerdict(v1alpha1.VerdictError, "%v", err)
	refusal, refused := errors.AsType[egress.Refusal](err)
	reading.Refused = refused && !refusal.Transient
	return reading
}

// refusals are the statuses with which a server says that the query, the credentials or the address are wrong.
var refusals = []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed}

func query(ctx context.Context, s egress.Sender, request analysis.Request, credentials egress.Credentials, at time.Time, read func(model.Value) analysis.Reading) analysis.Reading {
	client, err := api.NewClient(api.Config{Address: request.URL, Client: s.Client(egress.Query, credentials)})
	if err != nil {
		return analysis.Reading{Verdict: v1alpha1.VerdictError, Message: "the address is malformed", Refused: true}
	}
	last := &exchange{Client: client}
	value, _, err := prometheusv1.NewAPI(last).Query(ctx, request.Query, at)
	if last.err != nil {
		return unanswered(egress.Explain(last.err))
	}
	reading := read(value)
	// Its detail is the body as it came, and what the client says of a body that it cannot parse quotes that body.
	if answer, ok := errors.AsType[*prometheusv1.Error](err); ok && answer.Type != prometheusv1.ErrBadResponse {
		reading = analysis.NewVerdict(v1alpha1.VerdictError, "Prometheus returned an error: %s", answer.Msg)
	}
	if why := partialData(last.body); why != "" && reading.Verdict != v1alpha1.VerdictError {
		reading = analysis.NewVerdict(v1alpha1.VerdictError, "%s", why)
	}
	reading.Status = last.status
	reading.Refused = err != nil && slices.Contains(refusals, last.status)
	return reading
}

func readValue(value model.Value) analysis.Reading {
	number := func(value model.SampleValue, at model.Time) analysis.Reading {
		reading := analysis.Number(float64(value))
		reading.At = at.Time()
		return reading
	}
	many := analysis.NewVerdict(v1alpha1.VerdictError, "the query returned more than one number; aggregate it, for example with sum()")
	// The client takes a missing sample for 0, at time 0.
	switch value := value.(type) {
	case *model.Scalar:
		if value.Timestamp != 0 {
			return number(value.Value, value.Timestamp)
		}
	case model.Matrix:
		return many
	case model.Vector:
		switch {
		case len(value) == 0:
			return analysis.NewVerdict(v1alpha1.VerdictNoData, "the query returned no series")
		case value[0] == nil:
		case len(value) > 1 || value[0].Histogram != nil:
			return many
		case value[0].Timestamp != 0:
			return number(value[0].Value, value[0].Timestamp)
		}
	}
	return analysis.NewVerdict(v1alpha1.VerdictError, "the answer is not a number in Prometheus' format; check the address and the query")
}

// exchange asks for whole data. It keeps how the last request went, which tells its failure from one to read its answer.
type exchange struct {
	api.Client
	status int
	body   []byte
	err    error
}

func (e *exchange) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	refusePartialData(request)
	response, body, err := e.Client.Do(ctx, request)
	e.err = err
	if err == nil {
		e.status, e.body = response.StatusCode, body
	}
	return response, body, err
}
