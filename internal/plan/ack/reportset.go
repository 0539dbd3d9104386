package ack

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
)

// ReasonClientRejected is the reason of an xDS client's NACK.
const ReasonClientRejected = "ClientRejected"

// ReportSet is the live reports at one moment.
type ReportSet struct {
	// own are those of Sluice's xDS server, which name their clients, and foreign the others, which count theirs.
	own, foreign []*Report
	// ExpiresAt is when the first of them goes stale, unless it is written again.
	ExpiresAt time.Time
}

// NewReportSet picks the live reports. An idle istiod writes nothing new, so a report
// also lives for as long as a ready Pod owns it.
func NewReportSet(reports []*Report, hasReadyPod func(*Report) bool, staleAfter time.Duration, now time.Time) ReportSet {
	var b ReportSet
	for _, report := range reports {
		own, expiry := report.Server == OwnServer, report.Written.Add(staleAfter)
		switch {
		case report.Malformed || report.DeletionTimestamp != nil:
			continue
		case !own && hasReadyPod(report):
		case !now.Before(expiry):
			continue
		case b.ExpiresAt.IsZero() || expiry.Before(b.ExpiresAt):
			b.ExpiresAt = expiry
		}
		if own {
			b.own = append(b.own, report)
		} else {
			b.foreign = append(b.foreign, report)
		}
	}
	return b
}

// Counts reports whether foreign reporters have a say on a resource: once one of them has listed it.
func (b ReportSet) Counts(r *Resource) bool {
	return r.Tracked() || slices.ContainsFunc(b.foreign, func(report *Report) bool { return report.Acked[r.key()] != nil })
}

// Reported returns what each foreign reporter says of a resource's generation.
func (b ReportSet) Reported(r *Resource) []Answer {
	answers, _ := b.reported(r)
	return answers
}

// reported also returns the reporters that have finished. Istio drops a resource from
// its report a minute after that, which looks the same as not having started.
func (b ReportSet) reported(r *Resource) (answers []Answer, finished []string) {
	remembered := r.finished()
	for _, report := range b.foreign {
		acked, listed := report.Acked[r.key()][r.Generation]
		if !listed && slices.Contains(remembered, report.id()) {
			acked, listed = report.Proxies, true
		}
		answer := Answer{
			Proxy: report.Namespace + "/" + report.Name, Result: v1alpha1.ResultPending, Evidence: v1alpha1.EvidenceReport, Acked: acked, Of: report.Proxies,
			Detail: fmt.Sprintf("reports %d of %d proxies up to date", acked, report.Proxies),
		}
		if listed && acked == report.Proxies {
			answer.Result, finished = v1alpha1.ResultConfirmed, append(finished, report.id())
		}
		if report.Proxies > 0 {
			answers = append(answers, answer)
		}
	}
	slices.Sort(finished)
	return answers, finished
}

// Audience is the clients of one Service in one mesh.
type Audience struct {
	Service, Mesh string
	// Subscribers are the Dataplanes that have a channel to it. They route by what they last heard, connected or not.
	Subscribers []*v1alpha1.Dataplane
	// Endpoints holds, by Service, the EndpointsDigest that a server must be serving.
	Endpoints map[string]string
}

// Clients returns what each client of the xDS server says of a TrafficRouting's generation.
// A client may have streams to several servers; its worst answer counts.
func (b ReportSet) Clients(routing *v1alpha1.TrafficRouting, audience Audience) []Answer {
	heard, channels := map[string]Answer{}, map[string]bool{}
	hear := func(channel string, result v1alpha1.Result, reason, detail string) {
		_, client, _ := strings.Cut(channel, " ")
		if channels[channel] = true; result == v1alpha1.ResultRejected {
			detail = fmt.Sprintf("%s rejected the change: %s", client, text.Line(detail, maxDetail))
		}
		if last, known := heard[client]; !known || severity(result) > severity(last.Result) {
			heard[client] = Answer{Proxy: client, Result: result, Evidence: v1alpha1.EvidenceXDS, Reason: reason, Detail: detail}
		}
	}
	for _, report := range b.own {
		for _, service := range report.Services {
			if !service.concerns(routing, audience) {
				continue
			}
			lag := service.lag(report.Reporter, routing, audience)
			for _, channel := range service.Current {
				if lag == "" {
					hear(channel, v1alpha1.ResultConfirmed, "", "")
				} else {
					hear(channel, v1alpha1.ResultPending, "", lag)
				}
			}
			for _, channel := range service.Behind {
				hear(channel, v1alpha1.ResultPending, "", cmp.Or(lag, "has not acknowledged the change"))
			}
			for channel, why := range service.Rejected {
				if service.Generation == routing.Generation {
					hear(channel, v1alpha1.ResultRejected, ReasonClientRejected, why)
				} else {
					hear(channel, v1alpha1.ResultPending, "", lag)
				}
			}
		}
	}
	for _, dataplane := range audience.Subscribers {
		for dialled := range dataplane.Status.Subscriptions[routing.Namespace+"/"+audience.Service] {
			if channel := Channel(dialled, dataplane.Namespace+"/"+dataplane.Name); dataplane.Mesh == audience.Mesh && !channels[channel] {
				hear(channel, v1alpha1.ResultPending, "", "is not connected to a live xDS server, and routes by what it last heard")
			}
		}
	}
	return slices.SortedFunc(maps.Values(heard), func(a, b Answer) int { return cmp.Compare(a.Proxy, b.Proxy) })
}

// Unserved says why a client that connected now could not be served a TrafficRouting's generation.
// It returns nothing if some live server has that generation and the right endpoints.
func (b ReportSet) Unserved(routing *v1alpha1.TrafficRouting, audience Audience) string {
	if len(b.own) == 0 {
		return "no xDS server is running; set the chart's mesh.xds.secretName, or the worker's --xds-address"
	}
	why := "no xDS server has the change yet"
	for _, report := range b.own {
		for _, service := range report.Services {
			if !service.concerns(routing, audience) || service.Generation != routing.Generation {
				continue
			}
			stale := service.staleEndpoints(audience)
			if stale == "" {
				return ""
			}
			why = fmt.Sprintf("no xDS server has the ready pods of Service %s; each needs a Dataplane in mesh %s", stale, audience.Mesh)
		}
	}
	return why
}

func (s ServiceReport) concerns(routing *v1alpha1.TrafficRouting, audience Audience) bool {
	return s.Routing == routing.UID && s.Service == audience.Service && s.Mesh == audience.Mesh
}

// lag says how the server itself is behind, if it is.
func (s ServiceReport) lag(reporter string, routing *v1alpha1.TrafficRouting, audience Audience) string {
	if s.Generation != routing.Generation {
		return fmt.Sprintf("is a client of %s, which serves an earlier change", reporter)
	}
	if stale := s.staleEndpoints(audience); stale != "" {
		return fmt.Sprintf("is not being served the ready pods of Service %s; each needs a Dataplane in mesh %s", stale, s.Mesh)
	}
	return ""
}

// staleEndpoints names a Service for which the server has the wrong pods, if there is one.
func (s ServiceReport) staleEndpoints(audience Audience) string {
	for _, service := range slices.Sorted(maps.Keys(audience.Endpoints)) {
		if s.Endpoints[service] != audience.Endpoints[service] {
			return service
		}
	}
	return ""
}
