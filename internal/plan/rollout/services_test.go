package rollout

import (
	"testing"
	"time"

	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/state"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

func TestAPinnedServiceNeverLosesItsWholeSelector(t *testing.T) {
	service := confirmedHalfway(t).Services[0]
	delete(service.Spec.Selector, "app")
	assert.Equal(t, "app=web", backend.UsersSelector(service).String(), "with no record of a deferred edit")
	service.Annotations[v1alpha1.AnnotationDeferredSelector] = "tier=b,app=web"
	assert.Equal(t, "app=web,tier=b", backend.UsersSelector(service).String())
	service.Spec.Selector["tier"] = "c"
	assert.Equal(t, "tier=c", backend.UsersSelector(service).String(), "a later write replaces it")
}

func TestABrokenPinIsRecordedRepairedAndConfirmedAgainInThatOrder(t *testing.T) {
	s := confirmedHalfway(t)
	selector := s.Services[0].Spec.Selector
	delete(selector, workload.HashLabel)
	plan := decide(s, state.Everything, now)
	require.Empty(t, plan.Writes)
	require.Equal(t, v1alpha1.AwaitingEndpoints, plan.Status.PinRepair)

	s.Rollout.Status = plan.Status
	plan = decide(s, state.SafetyOnly, now)
	require.Len(t, plan.Writes, 1)
	assert.Equal(t, "Repaired", plan.Writes[0].Event.Reason)

	selector[workload.HashLabel] = "h1"
	stale := s.Slices[0].DeepCopy()
	stale.Labels = map[string]string{"kubernetes.io/service-name": "web"}
	s.Slices = append(s.Slices, stale)
	plan = decide(s, state.Everything, now)
	require.Equal(t, v1alpha1.AwaitingEndpoints, plan.Status.PinRepair, "the Service still lists the canary")
	require.Equal(t, v1alpha1.StageShifting, plan.Status.Release.Stage)

	s.Slices = s.Slices[:1]
	s.Rollout.Status = decide(s, state.Everything, now).Status
	plan = decide(s, state.Everything, now)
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
		s.Rollout.ManagedFields = applier(c.manager, c.fields)
		if c.stalled {
			s.Routes = nil
		}
		writes := decide(s, state.Everything, now.Add(time.Minute)).Writes
		assert.Equal(t, c.marked, len(writes) == 1 && writes[0].Kind == write.Rollout, "%+v", c)
	}
}
