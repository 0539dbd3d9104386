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
	// own are the reports of Sluice's xDS server, which name their clients. foreign are all others, which only count them.
	own, foreign []*Report
	// ExpiresAt is when the first of them goes stale, unless it is written again.
	ExpiresAt time.Time
}

// NewReportSet picks the live reports. An idle istiod writes nothing new, so a report
// also lives for as long as a ready Pod owns it.
func NewReportSet(reports []*Report, hasReadyPod func(*Report) bool, staleAfter time.Duration, now time.Time) ReportSet {
	var s ReportSet
	for _, report := range reports {
		own, expiry := report.Server == OwnServer, report.Written.Add(staleAfter)
		switch {
		case report.Malformed || report.DeletionTimestamp != nil:
			continue
		case !own && hasReadyPod(report):
		case !now.Before(expiry):
			continue
		case s.ExpiresAt.IsZero() || expiry.Before(s.ExpiresAt):
			s.ExpiresAt = expiry
		}
		if own {
			s.own = append(s.own, report)
		} else {
			s.foreign = append(s.foreign, report)
		}
	}
	return s
}

// Counts reports whether foreign reports count for a resource. They do once one of them has listed it.
func (s ReportSet) Counts(r *Resource) bool {
	return r.Tracked() || slices.ContainsFunc(s.foreign, func(report *Report) bool { return report.Acked[r.key()] != nil })
}

// Reported returns what each foreign reporter says of a resource's generation.
func (s ReportSet) Reported(r *Resource) []Answer {
	answers, _ := s.reported(r)
	return answers
}

// reported also returns the reporters that have finished. Istio drops a resource from
// its report a minute after that, which looks the same as not having started.
func (s ReportSet) reported(r *Resource) (answers []Answer, finished []string) {
	remembered := r.finished()
	for _, report := range s.foreign {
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
	// Subscribers are the Dataplanes that have a channel to the Service. They keep the last routes that they received, even
	// while disconnected.
	Subscribers []*v1alpha1.Dataplane
	// Endpoints holds, by Service, the EndpointsDigest that a server must be serving.
	Endpoints map[string]string
}

// Clients returns what each client of the xDS server says of a TrafficRouting's generation.
// A client may have streams to several servers; its worst answer counts.
func (s ReportSet) Clients(routing *v1alpha1.TrafficRouting, audience Audience) []Answer {
	heard, channels := map[string]Answer{}, map[string]bool{}
	add := func(channel string, result v1alpha1.Result, reason, detail string) {
		_, client, _ := strings.Cut(channel, " ")
		channels[channel] = true
		if result == v1alpha1.ResultRejected {
			detail = fmt.Sprintf("%s rejected the change: %s", client, text.Line(detail, maxDetail))
		}
		if last, known := heard[client]; !known || severity(result) > severity(last.Result) {
			heard[client] = Answer{Proxy: client, Result: result, Evidence: v1alpha1.EvidenceXDS, Reason: reason, Detail: detail}
		}
	}
	for _, report := range s.own {
		for _, service := range report.Services {
			if !service.concerns(routing, audience) {
				continue
			}
			lag := service.lag(report.Reporter, routing, audience)
			for _, channel := range service.Current {
				if lag == "" {
					add(channel, v1alpha1.ResultConfirmed, "", "")
				} else {
					add(channel, v1alpha1.ResultPending, "", lag)
				}
			}
			for _, channel := range service.Behind {
				add(channel, v1alpha1.ResultPending, "", cmp.Or(lag, "has not acknowledged the change"))
			}
			for channel, why := range service.Rejected {
				if service.Generation == routing.Generation {
					add(channel, v1alpha1.ResultRejected, ReasonClientRejected, why)
				} else {
					add(channel, v1alpha1.ResultPending, "", lag)
				}
			}
		}
	}
	for _, dataplane := range audience.Subscribers {
		for listener := range dataplane.Status.Subscriptions[routing.Namespace+"/"+audience.Service] {
			if channel := Channel(listener, dataplane.Namespace+"/"+dataplane.Name); dataplane.Mesh == audience.Mesh && !channels[channel] {
				add(channel, v1alpha1.ResultPending, "", "is not connected to a running xDS server, and still uses the last routes that it received")
			}
		}
	}
	return slices.SortedFunc(maps.Values(heard), func(a, b Answer) int { return cmp.Compare(a.Proxy, b.Proxy) })
}

// Unserved says why a client that connected now could not be served a TrafficRouting's generation.
// It returns nothing if some live server has that generation and the right endpoints.
func (s ReportSet) Unserved(routing *v1alpha1.TrafficRouting, audience Audience) string {
	if len(s.own) == 0 {
		return "no xDS server is running; set the chart's mesh.xds.secretName, or the worker's --xds-address"
	}
	why := "no xDS server has the change yet"
	for _, report := range s.own {
		for _, service := range report.Services {
			if !service.concerns(routing, audience) || service.Generation != routing.Generation {
				continue
			}
			stale := service.staleEndpoints(audience)
			if stale == "" {
				return ""
			}
			why = fmt.Sprintf("no xDS server knows the ready pods of Service %s; each pod needs a Dataplane in mesh %s", stale, audience.Mesh)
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
		return fmt.Sprintf("is connected to xDS server %s, which does not have the change yet", reporter)
	}
	if stale := s.staleEndpoints(audience); stale != "" {
		return fmt.Sprintf("has not been sent the ready pods of Service %s; each pod needs a Dataplane in mesh %s", stale, s.Mesh)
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
