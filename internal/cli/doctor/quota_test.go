package doctor

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

func TestAQuotaLacksRoomForTheClosingStep(t *testing.T) {
	var pod corev1.Pod
	require.NoError(t, yaml.Unmarshal([]byte("spec: {priorityClassName: high, containers: [{resources: {requests: {cpu: 500m}, limits: {memory: 1Gi}}}]}"), &pod))
	const full = "status: {hard: {pods: 4}, used: {pods: 4}}"
	for quota, want := range map[string]string{
		"status: {hard: {requests.cpu: 4, services: 1}, used: {requests.cpu: 2, services: 1}}":                           "",
		"status: {hard: {cpu: 3}, used: {cpu: 2}}":                                                                       "1 left of its limit on cpu, and a full set of new pods needs 2 more",
		"status: {hard: {pods: 2}, used: {pods: 6}}":                                                                     "0 left of its limit on pods, and a full set of new pods needs 4 more",
		"status: {hard: {limits.memory: 6Gi}, used: {limits.memory: 4Gi}}":                                               "2Gi left of its limit on limits.memory, and a full set of new pods needs 4Gi more",
		"spec: {scopes: [BestEffort]}\n" + full:                                                                          "",
		"spec: {scopes: [Terminating]}\n" + full:                                                                         "",
		"spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [low]}]}}\n" + full:  "",
		"spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}\n" + full: "0 left of its limit on pods, and a full set of new pods needs 4 more",
	} {
		var typed corev1.ResourceQuota
		require.NoError(t, yaml.Unmarshal([]byte(quota), &typed))
		assert.Equal(t, want, strings.TrimPrefix(strings.Join(shortages([]*corev1.ResourceQuota{&typed}, &pod, 4, "a full set of new pods"), "; "), "ResourceQuota  has "), quota)
	}
}

func TestTheDoctorProposesASurgeThatFits(t *testing.T) {
	var template corev1.Pod
	require.NoError(t, yaml.Unmarshal([]byte("spec: {containers: [{resources: {requests: {cpu: 500m}}}]}"), &template))
	pods := func(count int, hash string, phase corev1.PodPhase) []corev1.Pod {
		pod := *template.DeepCopy()
		pod.Labels, pod.Status.Phase = map[string]string{workload.HashLabel: hash}, phase
		return slices.Repeat([]corev1.Pod{pod}, count)
	}
	stable := pods(20, "old", corev1.PodRunning)
	for name, c := range map[string]struct {
		surge    string
		stateful bool
		pods     []corev1.Pod
		quotas   []string
		result   Result
		says     string
	}{
		"a full set fits":   {quotas: []string{"{hard: {pods: 40}, used: {pods: 20}}"}, result: OK, says: "A full set of new pods fits"},
		"room for some":     {quotas: []string{"{hard: {pods: 25}, used: {pods: 20}}"}, result: Failed, says: "needs 20 more, so a release will be aborted at its progress deadline; set `spec.surge: 5`"},
		"part of a pod":     {quotas: []string{"{hard: {cpu: 11900m}, used: {cpu: 10}}"}, result: Failed, says: "`spec.surge: 3`"},
		"the tighter quota": {quotas: []string{"{hard: {pods: 30}, used: {pods: 20}}", "{hard: {cpu: 11}, used: {cpu: 10}}"}, result: Failed, says: "`spec.surge: 2`"},
		"no room":           {quotas: []string{"{hard: {pods: 20}, used: {pods: 20}}"}, result: Failed, says: "deadline; raise the quota"},
		"over the quota":    {quotas: []string{"{hard: {pods: 10}, used: {pods: 20}}"}, result: Failed, says: "deadline; raise the quota"},
		"a surge that fits": {surge: "25%", quotas: []string{"{hard: {pods: 25}, used: {pods: 20}}"}, result: OK, says: "A surge of 25% fits"},
		"too large a surge": {surge: "8", quotas: []string{"{hard: {pods: 25}, used: {pods: 20}}"}, result: Failed, says: "a surge of 8 needs 8 more, so a release may be aborted at its progress deadline; set `spec.surge: 5`"},
		"a surge in use": {
			surge: "25%", pods: slices.Concat(stable[:10], pods(15, "new", corev1.PodRunning)),
			quotas: []string{"{hard: {pods: 25}, used: {pods: 25}}"}, result: OK, says: "A surge of 25% fits",
		},
		"a canary that has filled the quota": {
			pods:   slices.Concat(stable, pods(4, "new", corev1.PodRunning)),
			quotas: []string{"{hard: {pods: 24}, used: {pods: 24}}"}, result: Failed, says: "`spec.surge: 4`",
		},
		"evicted pods free nothing": {
			pods:   slices.Concat(stable, pods(4, "old", corev1.PodFailed)),
			quotas: []string{"{hard: {pods: 22}, used: {pods: 20}}"}, result: Failed, says: "`spec.surge: 2`",
		},
		"a StatefulSet": {stateful: true, quotas: []string{"{hard: {pods: 20}, used: {pods: 20}}"}, result: OK, says: "needs no room for extra pods"},
	} {
		t.Run(name, func(t *testing.T) {
			rollout := &v1alpha1.Rollout{Status: v1alpha1.RolloutStatus{Stable: &v1alpha1.RevisionRef{PodTemplateHash: "old"}}}
			if c.surge != "" {
				rollout.Spec.Surge = new(intstr.Parse(c.surge))
			}
			w := &workload.Workload{Kind: write.Deployment, Replicas: 20}
			if c.stateful {
				w.Kind = write.StatefulSet
			}
			quotas := make([]*corev1.ResourceQuota, len(c.quotas))
			for i, status := range c.quotas {
				require.NoError(t, yaml.Unmarshal([]byte("status: "+status), &quotas[i]))
			}
			var d Doctor
			d.findRoom(demandOf(rollout, w, &template, c.pods), quotas)
			require.NotEmpty(t, d.findings)
			for _, finding := range d.findings {
				assert.Equal(t, c.result, finding.Result)
				assert.Contains(t, finding.Message, c.says)
			}
		})
	}
}
