package release

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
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
	service := parse[corev1.Service](t, "{spec: {ports: [{port: 80, protocol: TCP, targetPort: 8080, appProtocol: http}, {port: 80, protocol: UDP, targetPort: dns}]}}")
	wanted := targets{"80/TCP": "web", "80/UDP": "53 example.com/dns"}
	service.Spec.Ports = wanted.applyTo(service.Spec.Ports)
	assert.Equal(t, wanted, targetsOf(service))
}

func TestAPinnedServiceNeverLosesItsWholeSelector(t *testing.T) {
	service := confirmedHalfway(t).Services[0]
	delete(service.Spec.Selector, "app")
	assert.Equal(t, "app=web", UsersSelector(service).String(), "with no record of a deferred edit")
	service.Annotations[v1alpha1.AnnotationDeferredSelector] = "tier=b,app=web"
	assert.Equal(t, "app=web,tier=b", UsersSelector(service).String())
	service.Spec.Selector["tier"] = "c"
	assert.Equal(t, "tier=c", UsersSelector(service).String(), "a later write replaces it")
}

func TestABrokenPinIsRecordedRepairedAndConfirmedAgainInThatOrder(t *testing.T) {
	s := confirmedHalfway(t)
	selector := s.Services[0].Spec.Selector
	delete(selector, workload.HashLabel)
	plan := Decide(s, Everything, now)
	require.Empty(t, plan.Writes)
	require.True(t, plan.Status.Release.Repairing)

	s.Rollout.Status = plan.Status
	plan = Decide(s, SafetyOnly, now)
	require.Len(t, plan.Writes, 1)
	assert.Equal(t, "Repaired", plan.Writes[0].Event.Reason)

	selector[workload.HashLabel] = "h1"
	stale := s.Slices[0].DeepCopy()
	stale.Labels = map[string]string{"kubernetes.io/service-name": "web"}
	s.Slices = append(s.Slices, stale)
	plan = Decide(s, Everything, now)
	require.True(t, plan.Status.Release.Repairing, "the Service still lists the canary")
	require.Equal(t, v1alpha1.StageShifting, plan.Status.Release.Stage)

	s.Slices = s.Slices[:1]
	s.Rollout.Status = Decide(s, Everything, now).Status
	plan = Decide(s, Everything, now)
	require.Len(t, plan.Writes, 1)
	assert.EqualValues(t, 1, plan.Writes[0].Body["spec"].(write.Fields)["claims"].([]v1alpha1.Claim)[0].Repairs)
}

func TestTheApplyMarkerIsSetForWhoeverCouldBeMisled(t *testing.T) {
	applier := func(manager, fields string) []metav1.ManagedFieldsEntry {
		return []metav1.ManagedFieldsEntry{{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(fields)}}
	}
	const spec, helms = `{"f:spec":{"f:workloadRef":{}}}`, `{"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{}}}}`
	for _, c := range []struct {
		manager, fields string
		stalled, marked bool
	}{
		{"terraform-provider-helm", helms, false, true},
		{"kustomize-controller", spec, false, false},
		{"kustomize-controller", spec, true, true},
		{"timoni", spec, true, true},
		{"kubectl", spec, true, false},
		{"argocd-controller", spec, true, false},
	} {
		s := confirmedHalfway(t)
		if s.Rollout.ManagedFields = applier(c.manager, c.fields); c.stalled {
			s.Routes = nil
		}
		writes := Decide(s, Everything, now.Add(time.Minute)).Writes
		assert.Equal(t, c.marked, len(writes) == 1 && writes[0].Kind == write.Rollout, "%+v", c)
	}
}
