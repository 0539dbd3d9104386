package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
)

func TestTheCanaryServiceIsATwinOfTheUsers(t *testing.T) {
	shared := map[string]string{
		"konghq.com/protocol": "grpc", "networking.istio.io/exportTo": "*", "istio.io/use-waypoint": "edge", "projectcontour.io/upstream-protocol.h2c": "80",
		"service.kubernetes.io/topology-mode": "Auto", "app.kubernetes.io/instance": "shop", "80.service.sluice.dev/protocol": "grpc", "empty": "",
	}
	own := []string{
		"meta.helm.sh/release-name", "helm.sh/chart", "heritage", "app.kubernetes.io/managed-by", "argocd.argoproj.io/tracking-id", "kustomize.toolkit.fluxcd.io/name",
		"external-dns.alpha.kubernetes.io/hostname", "service.beta.kubernetes.io/aws-load-balancer-type", "cloud.google.com/neg", "tailscale.com/expose",
	}
	for name, exists := range map[string]bool{"a new one": false, "one that the last version made": true} {
		s := confirmedHalfway(t)
		source := s.Services[0]
		if s.Services[1].Annotations = nil; !exists {
			s.Services = s.Services[:1]
		}
		source.Spec.Type, source.Spec.TrafficDistribution, source.Spec.InternalTrafficPolicy = corev1.ServiceTypeLoadBalancer, new("PreferClose"), new(corev1.ServiceInternalTrafficPolicyLocal)
		source.Spec.Ports = []corev1.ServicePort{{Port: 80, NodePort: 30080}}
		for key, value := range shared {
			source.Labels[key], source.Annotations[key] = value, value
		}
		for _, key := range own {
			source.Labels[key], source.Annotations[key] = "x", "x"
		}
		writeServices(t, &s)

		twin := list.Named(s.Services, "web-canary")
		assert.Subset(t, twin.Labels, shared, name)
		assert.Subset(t, twin.Annotations, shared, name)
		assert.Len(t, twin.Labels, len(shared)+1, "%s: %v", name, twin.Labels)
		assert.Len(t, twin.Annotations, len(shared)+2, "%s: %v", name, twin.Annotations)
		assert.Equal(t, corev1.ServiceTypeClusterIP, twin.Spec.Type, name)
		assert.Zero(t, twin.Spec.Ports[0].NodePort, name)
		assert.Equal(t, source.Spec.TrafficDistribution, twin.Spec.TrafficDistribution, name)
		assert.Equal(t, source.Spec.InternalTrafficPolicy, twin.Spec.InternalTrafficPolicy, name)

		twin.Annotations["cloud.google.com/neg"], twin.Labels["empty"] = "a controller's", "a webhook's"
		assert.Zero(t, writeServices(t, &s), "what others write to it stays")
		delete(source.Annotations, "konghq.com/protocol")
		source.Spec.TrafficDistribution = nil
		writeServices(t, &s)
		assert.NotContains(t, twin.Annotations, "konghq.com/protocol", name)
		assert.Contains(t, twin.Annotations, "cloud.google.com/neg", name)
		assert.Nil(t, twin.Spec.TrafficDistribution, name)
	}
}

func TestAWriterThatKeepsRelabellingAServiceDoesNotHoldTheRelease(t *testing.T) {
	for name, c := range map[string]struct {
		edit  func(source, twin *corev1.Service)
		moves bool
	}{
		"a label alone":     {func(_, _ *corev1.Service) {}, true},
		"a mesh's label":    {func(source, _ *corev1.Service) { source.Labels["istio.io/use-waypoint"] = "edge" }, false},
		"an annotation too": {func(source, _ *corev1.Service) { source.Annotations["konghq.com/protocol"] = "grpc" }, false},
		"the spec too":      {func(source, _ *corev1.Service) { source.Spec.PublishNotReadyAddresses = true }, false},
		"the selector too":  {func(_, twin *corev1.Service) { twin.Spec.Selector[workload.HashLabel] = "h1" }, false},
	} {
		s := confirmedHalfway(t)
		s.Services[0].Labels["commit"] = "c2"
		c.edit(s.Services[0], s.Services[1])

		plan := decide(s, state.Everything, now)
		assert.Equal(t, c.moves, len(plan.Writes) == 0 && plan.Status.Release.Stage == v1alpha1.StagePausing, name)
		if c.moves {
			s.Rollout.Status = plan.Status
		}
		writeServices(t, &s)
		assert.Equal(t, "c2", s.Services[1].Labels["commit"], name)
	}
}

func TestATwinHasNodePortsOfItsOwnWhereTheGatewayNeedsThem(t *testing.T) {
	s := confirmedHalfway(t)
	s.Services[0].Spec.Ports = []corev1.ServicePort{{Port: 80, NodePort: 30080}}
	s.Routes[0].Classes = []route.Class{{Profile: profile.Profile{NeedsNodePorts: true}}}
	writeServices(t, &s)
	twin := s.Services[1]
	assert.Equal(t, corev1.ServiceTypeNodePort, twin.Spec.Type)
	assert.Zero(t, twin.Spec.Ports[0].NodePort)
	twin.Spec.Ports[0].NodePort = 30081
	assert.Zero(t, writeServices(t, &s))
}

func TestCanaryPodsAreListedBesideEveryServiceThatListsStablePods(t *testing.T) {
	s := confirmedHalfway(t)
	for name, ports := range map[string]string{"metrics": "{name: http-metrics, port: 1}", "admin": "{name: admin, port: 1}, {name: metrics, port: 2}"} {
		s.Services = append(s.Services, parse[corev1.Service](t, "{metadata: {name: %s, labels: {scrape: me}}, spec: {selector: {app: web}, ports: [%s]}}", name, ports))
	}
	s.Rollout.Status.Release.Routed, s.Rollout.Status.Release.Stage = false, v1alpha1.StagePreparing
	s.Rollout.Status = decide(s, state.SafetyOnly, now).Status
	writeServices(t, &s)
	assert.NotContains(t, list.Named(s.Services, "metrics").Spec.Selector, workload.HashLabel, "one for metrics alone lists both sides")
	assert.Nil(t, list.Named(s.Services, "metrics-canary"))
	assert.Equal(t, "h1", list.Named(s.Services, "admin").Spec.Selector[workload.HashLabel])
	twin := list.Named(s.Services, "admin-canary")
	require.NotNil(t, twin)
	assert.Equal(t, "h2", twin.Spec.Selector[workload.HashLabel])
	assert.Equal(t, "me", twin.Labels["scrape"])
}
