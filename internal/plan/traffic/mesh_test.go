package traffic

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
)

func TestWithNoClientAStepSettlesOnlyOnceAServerCouldServeIt(t *testing.T) {
	now := time.Now()
	routing := &v1alpha1.TrafficRouting{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", UID: "uid", Generation: 2}}
	server := func(generation int64, pods ...string) *ack.Report {
		return &ack.Report{Written: now, Content: ack.Content{Server: ack.OwnServer, Services: []ack.ServiceReport{{
			Routing: "uid", Generation: generation, Service: "web", Mesh: "default", Endpoints: map[string]string{"web-canary": ack.EndpointsDigest(pods)},
		}}}}
	}
	// The released version stored subscriptions without streams.
	cutOff := parse[v1alpha1.Dataplane](t, `{metadata: {namespace: shop, name: a}, mesh: default, status: {subscriptions: {shop/web: {web: "2026-01-01T00:00:00Z"}}}}`)
	const nobody = "Unverifiable: Nothing was verified; no xDS client in mesh default has an open channel to Service web"
	for name, c := range map[string]struct {
		state       v1alpha1.ClaimState
		reports     []*ack.Report
		subscribers []*v1alpha1.Dataplane
		want        string
	}{
		"served":               {v1alpha1.ClaimSplitting, []*ack.Report{server(1), server(2)}, nil, nobody},
		"no server":            {v1alpha1.ClaimSplitting, nil, nil, "Pending: 0/0 proxies confirmed; no xDS server is running"},
		"a server that lags":   {v1alpha1.ClaimSplitting, []*ack.Report{server(1)}, nil, "Pending: 0/0 proxies confirmed; no xDS server has the change yet"},
		"the wrong pods":       {v1alpha1.ClaimSplitting, []*ack.Report{server(2, "other")}, nil, "Pending: 0/0 proxies confirmed; no xDS server knows the ready pods of Service web-canary"},
		"an abort, no server":  {v1alpha1.ClaimWithdrawn, nil, nil, nobody},
		"a client was cut off": {v1alpha1.ClaimSplitting, []*ack.Report{server(2)}, []*v1alpha1.Dataplane{cutOff}, "Pending: 0/1 proxies confirmed; waiting for shop/a"},
	} {
		topology := Topology{Reports: ack.NewReportSet(c.reports, nil, time.Minute, now), Subscribers: map[string][]*v1alpha1.Dataplane{"web": c.subscribers}}
		v := probePlanner{ProbePlan: &ProbePlan{}, Topology: topology, routing: routing, service: "web"}
		traffic := v1alpha1.Traffic{Service: "web", Routes: []v1alpha1.RouteRef{{Kind: v1alpha1.KindMesh, Name: "default"}}}
		v.addMesh(v1alpha1.Claim{Traffic: traffic, CanaryService: "web-canary", State: c.state}, "default")
		var answers []ack.Answer
		for _, finding := range v.Findings {
			answers = append(answers, finding.Answer)
		}
		tally := ack.Count(answers)
		assert.Contains(t, string(tally.Result)+": "+tally.Message, c.want, name)
	}
}
