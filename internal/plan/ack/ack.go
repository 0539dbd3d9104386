// Package ack counts proxies' answers against the set that is expected to answer.
//
// Silence is pending, and zero of zero is not confirmation.
package ack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
)

// Answer is what one proxy said about one route. With no Proxy, it is a finding
// about a whole gateway or route, and counts toward the result but not the numbers.
type Answer struct {
	Proxy  string
	Result v1alpha1.Result
	// Reason is the cause of a result other than Confirmed, in one word. Detail explains it to a person.
	Reason, Detail string
	// Evidence is the source of the answer. It is empty for a probe.
	Evidence v1alpha1.Evidence
	// Of is how many proxies a reporter answers for, and Acked how many of them have confirmed.
	Acked, Of int32
}

// strength orders evidence, from the weakest.
var strength = []v1alpha1.Evidence{v1alpha1.EvidenceSettle, v1alpha1.EvidenceReport, v1alpha1.EvidenceXDS, v1alpha1.EvidenceSync, v1alpha1.EvidenceProbe}

// Reasons that the tally itself gives.
const (
	ReasonConfirmed = "ProxiesConfirmed"
	ReasonLagging   = "ProxiesLagging"
	ReasonNoProxies = "NoProxies"
)

const (
	maxLagging = 16
	maxDetail  = 300
)

// severity orders results: the worst answer decides.
func severity(result v1alpha1.Result) int {
	switch result {
	case v1alpha1.ResultConfirmed:
		return 0
	case v1alpha1.ResultUnverifiable:
		return 1
	case v1alpha1.ResultRejected:
		return 3
	default:
		return 2
	}
}

// Count sums answers up. A proxy that answered for several routes has confirmed
// only if it confirmed them all. The order of the answers does not matter.
func Count(answers []Answer) v1alpha1.Confirmation {
	if len(answers) == 0 {
		answers = []Answer{{Result: v1alpha1.ResultPending, Reason: ReasonNoProxies, Detail: "no proxy serves the route"}}
	}
	worstFirst := slices.SortedFunc(slices.Values(answers), func(a, b Answer) int {
		return cmp.Or(cmp.Compare(severity(b.Result), severity(a.Result)),
			cmp.Compare(a.Proxy, b.Proxy), cmp.Compare(a.Acked, b.Acked), cmp.Compare(a.Detail, b.Detail), cmp.Compare(a.Reason, b.Reason))
	})
	worst := worstFirst[0]
	tally := v1alpha1.Confirmation{Result: worst.Result, Evidence: v1alpha1.EvidenceProbe, Reason: cmp.Or(worst.Reason, ReasonLagging)}
	var lagging []string
	counted := map[string]bool{"": true}
	for _, answer := range worstFirst {
		if answer.Result == v1alpha1.ResultUnverifiable {
			answer.Evidence = v1alpha1.EvidenceSettle
		}
		if answer.Evidence != "" && slices.Index(strength, answer.Evidence) < slices.Index(strength, tally.Evidence) {
			tally.Evidence = answer.Evidence
		}
		if counted[answer.Proxy] {
			continue
		}
		counted[answer.Proxy] = true
		tally.Expected += max(answer.Of, 1)
		switch {
		case answer.Result == v1alpha1.ResultConfirmed:
			tally.Confirmed += max(answer.Of, 1)
		case answer.Result != v1alpha1.ResultUnverifiable:
			tally.Confirmed += answer.Acked
			lagging = append(lagging, answer.Proxy)
			if len(tally.Lagging) < maxLagging {
				tally.Lagging = append(tally.Lagging, v1alpha1.LaggingProxy{Name: answer.Proxy, Detail: text.Line(answer.Detail, maxDetail)})
			}
		}
	}
	if tally.Result == v1alpha1.ResultConfirmed {
		tally.Reason = ReasonConfirmed
	}
	tally.Message = describe(tally, worst, lagging)
	return tally
}

func describe(tally v1alpha1.Confirmation, worst Answer, lagging []string) string {
	var parts []string
	if tally.Result == v1alpha1.ResultUnverifiable && tally.Confirmed == 0 {
		parts = append(parts, "Nothing was verified")
	} else {
		parts = append(parts, fmt.Sprintf("%d/%d proxies confirmed", tally.Confirmed, tally.Expected))
	}
	if len(lagging) > 0 {
		parts = append(parts, "waiting for "+text.List(lagging))
	}
	if tally.Result != v1alpha1.ResultConfirmed && (worst.Proxy == "" || tally.Result != v1alpha1.ResultPending) {
		parts = append(parts, text.Line(worst.Detail, 2*maxDetail))
	}
	return strings.Join(parts, "; ")
}
