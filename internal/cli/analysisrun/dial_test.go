package analysisrun

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/internal/adapter/egress"
)

// These tests ask the rules themselves. Nothing is resolved or dialled.

func TestWhatThisMachineMayCall(t *testing.T) {
	for _, c := range []struct {
		resolved string
		allowed  []string
		refusal  string
	}{
		{"11.0.0.1:80", nil, ""},
		{"127.0.0.1:80", nil, "not public"},
		{"[::1]:80", nil, "not public"},
		{"192.168.1.1:80", nil, "not public"},
		{"192.168.1.1:80", []string{"a.test"}, ""},
		{"192.168.1.1:80", []string{"192.168.0.0/16"}, ""},
		{"192.168.1.1:80", []string{"a.test:81", "b.test"}, "not public"},
		{"169.254.0.1:80", []string{"a.test", "169.254.0.0/16"}, "never calls"},
	} {
		if err := checkLocal(c.allowed, "a.test:80", c.resolved); c.refusal == "" {
			require.NoError(t, err, c)
		} else {
			require.ErrorContains(t, err, c.refusal, c)
		}
	}
}

func TestWhichHostsAreServices(t *testing.T) {
	for host, want := range map[string]serviceName{
		"web":                          {service: "web", namespace: "sluice", certain: true},
		"Web.shop":                     {service: "web", namespace: "shop"},
		"web.shop.svc":                 {service: "web", namespace: "shop", certain: true},
		"web.shop.svc.cluster.local.":  {service: "web", namespace: "shop", certain: true},
		"web.shop.svc.corp.test":       {service: "web", namespace: "shop"},
		"a.web.shop.svc.cluster.local": {hostname: "a", service: "web", namespace: "shop", certain: true},
		"web.shop.":                    {},
		"metrics.corp.test":            {},
		"localhost":                    {},
		"10.0.0.1":                     {},
		"web..svc":                     {},
	} {
		got, isService := parseServiceName(host, "sluice")
		assert.Equal(t, want, got, host)
		assert.Equal(t, want.service != "", isService, host)
	}
}

func TestWhereAServicesPortLeads(t *testing.T) {
	pod := func(name string, ready bool) discoveryv1.Endpoint {
		return discoveryv1.Endpoint{
			Addresses: []string{"ip-" + name}, Hostname: &name, Conditions: discoveryv1.EndpointConditions{Ready: &ready}, TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: name},
		}
	}
	all := []*discoveryv1.EndpointSlice{{
		Ports:     []discoveryv1.EndpointPort{{Name: new("admin"), Port: new(int32(9000))}, {Name: new("http"), Port: new(int32(8080))}},
		Endpoints: []discoveryv1.Endpoint{pod("a", false), pod("b", true), pod("c", true), {Addresses: []string{"ip-of-no-pod"}}},
	}}
	for name, c := range map[string]struct {
		clusterIP, hostname, port string
		want                      []endpoint
	}{
		"its port is translated":     {"10.0.0.1", "", "80", []endpoint{{"b", "ip-b", 8080}, {"c", "ip-c", 8080}}},
		"its target port is not one": {"10.0.0.1", "", "8080", nil},
		"one pod of a headless one":  {"None", "c", "8080", []endpoint{{"c", "ip-c", 8080}}},
		"a port that it lacks":       {"None", "", "15000", nil},
	} {
		service := &corev1.Service{Spec: corev1.ServiceSpec{
			ClusterIP: c.clusterIP, Ports: []corev1.ServicePort{{Name: "http", Protocol: corev1.ProtocolTCP, Port: 80, TargetPort: intstr.FromInt32(8080)}},
		}}
		got, err := readyEndpoints(service, all, c.hostname, c.port)
		assert.Equal(t, c.want, got, name)
		assert.Equal(t, c.want == nil, err != nil, name)
	}
}

func TestTheWorkersRulesAreReadFromItsFlags(t *testing.T) {
	got, err := workerOf(corev1.PodSpec{ServiceAccountName: "sluice", Containers: []corev1.Container{{Name: "sidecar"}, {Name: "worker", Args: []string{
		"--http-address=:9464", "--outbound-extra-hosts=a.test,10.0.0.0/8", "--log-format", "console", "--analysis-jobs", "--outbound-extra-hosts", "b.test",
	}}}})
	require.NoError(t, err)
	assert.Equal(t, worker{serviceAccount: "sluice", jobs: true, outbound: egress.Policy{ExtraHosts: []string{"a.test", "10.0.0.0/8", "b.test"}}}, got)
}
