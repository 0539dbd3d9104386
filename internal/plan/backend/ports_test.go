package backend

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/internal/plan/workload"
)

func TestWhatATemplateSaysAboutANewTarget(t *testing.T) {
	for _, c := range []struct {
		from, to string
		declared []string
		want     fit
	}{
		{"8080", "9090", []string{"8080", "9090"}, fitsPods},
		{"8080", "http", []string{"8080", "http"}, fitsPods},
		{"8080", "9090", []string{"8080"}, missesPods},
		{"8080", "http", nil, missesPods},
		{"8080", "9090", nil, unknownFit},
		{"8080", "8080 kubernetes.io/h2c", []string{"8080"}, unknownFit},
		{"http", "http kubernetes.io/h2c", nil, unknownFit},
	} {
		assert.Equal(t, c.want, fitOf(c.from, c.to, workload.Template{Ports: c.declared}), "%+v", c)
	}
}

func TestTargetsSurviveBeingWrittenAndRead(t *testing.T) {
	service := &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80, Protocol: "TCP", AppProtocol: new("http")}, {Port: 80, Protocol: "UDP"}}}}
	wanted := targets{"80/TCP": "web", "80/UDP": "53 example.com/dns"}
	service.Spec.Ports = wanted.applyTo(service.Spec.Ports)
	assert.Equal(t, wanted, targetsOf(service))
}
