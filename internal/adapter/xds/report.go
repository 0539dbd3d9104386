package xds

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	resourcev3 "github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/dataplane"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

// publish keeps this replica's report until the context ends, and then deletes it.
func (s *Server) publish(ctx context.Context) {
	heartbeats := time.NewTicker(s.config.StaleAfter / 4)
	defer heartbeats.Stop()
	var published *ack.Content
	for heartbeat := int64(1); ; {
		content := s.content(ctx)
		content.Heartbeat = heartbeat
		if published == nil || !reflect.DeepEqual(content, *published) {
			if err := s.write(ctx, content); err == nil {
				published = &content
			} else if ctx.Err() == nil {
				s.log.Error("Cannot publish the distribution report", zap.Error(err))
				time.AfterFunc(time.Second, func() { signal(s.acks) })
				time.Sleep(10 * coalesce)
			}
		}
		time.Sleep(coalesce)
		select {
		case <-s.acks:
		case <-heartbeats.C:
			heartbeat++
			s.deleteStaleReports(ctx, func(report *ack.Report) bool { return time.Since(report.Written) > 10*s.config.StaleAfter })
		case <-ctx.Done():
			leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), enrolTimeout)
			if own, _ := s.client.Live.Reports.Get(leaving, s.config.Namespace, s.reportName()); own != nil {
				s.remove(leaving, own)
			}
			cancel()
			return
		}
	}
}

func (s *Server) reportName() string { return s.config.Reporter + "-distribution" }

func (s *Server) write(ctx context.Context, content ack.Content) error {
	ctx, cancel := context.WithTimeout(ctx, s.config.StaleAfter)
	defer cancel()
	text, err := yaml.Marshal(content)
	if err != nil {
		return fmt.Errorf("encode the report: %w", err)
	}
	meta := metav1.ObjectMeta{Namespace: s.config.Namespace, Name: s.reportName(), Labels: map[string]string{ack.ReportLabel: "true"}}
	data := write.Fields{ack.ReportKey: string(text)}
	// This process is the report's only writer.
	patch := write.Patch(write.Report, &meta, write.Fields{"labels": meta.Labels}, nil, "report")
	patch.Body["data"] = data
	err = s.client.Do(ctx, patch)
	if apierrors.IsNotFound(err) {
		err = s.client.Do(ctx, write.Create(write.Report, meta, write.Fields{"data": data}, "report"))
	}
	return err
}

// deleteStaleReports deletes the reports that replicas which were killed have left.
func (s *Server) deleteStaleReports(ctx context.Context, abandoned func(*ack.Report) bool) {
	reports, _ := s.cache.Reports.List(ctx, s.config.Namespace, nil)
	for _, report := range reports {
		if report.Server == ack.OwnServer && abandoned(report) {
			s.remove(ctx, report)
		}
	}
}

func (s *Server) remove(ctx context.Context, report *ack.Report) {
	if err := s.client.Do(ctx, write.Delete(write.Report, report, "end its report")); err != nil && !apierrors.IsNotFound(err) {
		s.log.Warn("Cannot delete a distribution report", zap.Error(err))
	}
}

// audience is a Service in a mesh.
type audience struct {
	types.NamespacedName
	mesh string
}

// channelState is whether one channel of a client is up to date.
type channelState struct {
	client    string
	behind    bool
	rejection string
}

// content builds the report. It compares all clients of a namespace with the same catalog, and reports that catalog's generations.
func (s *Server) content(ctx context.Context) ack.Content {
	catalogs, clients := map[string]*catalog{}, map[string]bool{}
	states := map[audience]map[string]channelState{}
	for _, c := range s.connected() {
		clients[c.node.name] = true
		s.cache.Panics.Contain("xDS client", c.node.name, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			for _, name := range c.subscriptions[resourcev3.RouteType].names {
				target, ok := dataplane.ParseTarget(name, c.node.namespace)
				if !ok {
					continue
				}
				if catalogs[target.Namespace] == nil {
					catalogs[target.Namespace] = s.catalog(target.Namespace)
				}
				key := audience{target.NamespacedName, c.mesh}
				if states[key] == nil {
					states[key] = map[string]channelState{}
				}
				current, rejection := c.ackState(catalogs[target.Namespace], name, target)
				for _, listener := range c.listenerNames(target) {
					channel := ack.Channel(listener, c.node.name)
					last := states[key][channel]
					states[key][channel] = channelState{c.node.name, last.behind || !current, max(last.rejection, rejection)}
				}
			}
		})
	}
	// A claim is reported even with no client, to show that one which connects would be served it.
	routings, _ := s.cache.Routings.List(ctx, metav1.NamespaceAll, nil)
	for _, routing := range routings {
		if catalogs[routing.Namespace] == nil && slices.ContainsFunc(routing.Spec.Claims, inMesh) {
			catalogs[routing.Namespace] = s.catalog(routing.Namespace)
		}
	}
	content := ack.Content{Reporter: s.config.Reporter, Server: ack.OwnServer, Proxies: int32(len(clients)), InProgress: map[string]int32{}}
	for _, namespace := range slices.Sorted(maps.Keys(catalogs)) {
		for _, routing := range catalogs[namespace].routings {
			// A TrafficRouting that is left out of the report counts as unconfirmed.
			s.cache.Panics.Contain("TrafficRouting", namespace+"/"+routing.Name, func() {
				lagging := map[string]bool{}
				for _, a := range traffic.Audiences(routing) {
					key := audience{types.NamespacedName{Namespace: namespace, Name: a.Service}, a.Mesh}
					if len(states[key]) > 0 || catalogs[namespace].claim(a.Service, a.Mesh) != nil {
						content.Services = append(content.Services, catalogs[namespace].report(routing, key, states[key], lagging))
					}
				}
				// As in Istio's reports, a client that a resource does not concern is up to date with it.
				content.InProgress[ack.KeyOf(write.TrafficRouting, routing)] = int32(len(clients) - len(lagging))
			})
		}
	}
	return content
}

func inMesh(claim v1alpha1.Claim) bool { return len(traffic.Meshes(claim.Routes)) > 0 }

func (c *catalog) report(routing *v1alpha1.TrafficRouting, a audience, states map[string]channelState, lagging map[string]bool) ack.ServiceReport {
	report := ack.ServiceReport{
		Routing: routing.UID, Generation: routing.Generation, Service: a.Name, Mesh: a.mesh,
		Endpoints: map[string]string{a.Name: c.digest(a.NamespacedName, a.mesh)}, Rejected: map[string]string{},
	}
	if claim := c.claim(a.Name, a.mesh); claim != nil {
		canary := types.NamespacedName{Namespace: a.Namespace, Name: string(claim.CanaryService)}
		report.Endpoints[canary.Name] = c.digest(canary, a.mesh)
	}
	for _, channel := range slices.Sorted(maps.Keys(states)) {
		switch v := states[channel]; {
		case v.rejection != "" && len(report.Rejected) < maxRejections:
			report.Rejected[channel], lagging[v.client] = v.rejection, true
		case v.behind:
			report.Behind, lagging[v.client] = append(report.Behind, channel), true
		default:
			report.Current = append(report.Current, channel)
		}
	}
	return report
}

// maxRejections is how many clients' reasons a report holds for one Service. The others count as behind.
const maxRejections = 16
