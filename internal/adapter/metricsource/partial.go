package metricsource

import (
	"encoding/json"
	"net/http"
	"regexp"
)

// refusePartialData asks Thanos and VictoriaMetrics to fail a query when one of their stores does not answer. By
// default they give a number from the other stores. Prometheus and Mimir ignore parameters that they do not know.
func refusePartialData(request *http.Request) {
	parameters := request.URL.Query()
	parameters.Set("partial_response", "false")
	parameters.Set("deny_partial_response", "1")
	request.URL.RawQuery = parameters.Encode()
}

// promQLNote matches what the query engine says about a query, such as that a metric is not named like a counter.
// Thanos, and Prometheus before 3, list these among the warnings. Any other warning comes from the storage.
var promQLNote = regexp.MustCompile(`^PromQL (info|warning): `)

// partialData says why an answer may be based on incomplete data, or returns nothing.
// It does not quote a warning, which can hold the URL of a store and the credentials in it.
func partialData(body []byte) string {
	var answer struct {
		Warnings  []string `json:"warnings"`
		IsPartial bool     `json:"isPartial"`
	}
	if json.Unmarshal(body, &answer) != nil {
		return "the answer is not in Prometheus' format; check the address"
	}
	if answer.IsPartial {
		return "the answer is marked as partial; check that every storage node of the source is up"
	}
	for _, warning := range answer.Warnings {
		if !promQLNote.MatchString(warning) {
			return "the answer has a warning, so data may be missing; run the query at the source to see the warning"
		}
	}
	return ""
}
