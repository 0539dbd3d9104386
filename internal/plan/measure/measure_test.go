package measure

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const (
	httpCheck  = `http: {url: "http://source"}`
	jobCheck   = `job: {template: {spec: {containers: [{name: a, image: b}]}}}`
	queryCheck = `max: 1, prometheus: {address: "http://p", query: "a{b='{{side.hash}}'}"}`
)

// releasing returns a release whose background analysis has just started. The checks are the insides of YAML mappings, named a, b and so on.
func releasing(t *testing.T, checks ...string) Snapshot {
	t.Helper()
	var list []any
	for i, text := range checks {
		check := map[string]any{"name": string(rune('a' + i)), "interval": "1m", "count": int64(1), "onNoData": "Hold", "onError": "Hold"}
		require.NoError(t, yaml.Unmarshal([]byte("---\n{"+text+"}"), &check))
		list = append(list, check)
	}
	template, err := analysis.Decode(map[string]any{"metadata": map[string]any{"name": "t"}, "spec": map[string]any{"checks": list}})
	require.NoError(t, err)
	ref := v1alpha1.AnalysisRef{Template: "t"}
	rollout := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "rollout"}}
	rollout.Status.Workload = &v1alpha1.AdoptedWorkload{UID: "deployment"}
	rollout.Status.Release = &v1alpha1.Release{
		ID: "1", Stage: v1alpha1.StagePausing, Analysis: v1alpha1.Analyses{Background: &ref},
		From: v1alpha1.RevisionRef{Revision: "web-v1", PodTemplateHash: "aaa"}, To: v1alpha1.RevisionRef{Revision: "web-v2", PodTemplateHash: "bbb"},
	}
	rollout.Status.Analyses = []v1alpha1.AnalysisRun{{AnalysisRef: ref, Role: v1alpha1.RoleBackground, Release: "1", Since: new(metav1.NewMicroTime(start))}}
	return Snapshot{Rollout: rollout, Templates: []*analysis.Template{template}, JobsAllowed: true}
}

func firstSample(t *testing.T, s Snapshot) Sample {
	t.Helper()
	s.Rollout = s.Rollout.DeepCopy()
	due, _ := s.Schedule(start.Add(time.Hour))
	require.NotEmpty(t, due)
	return due[0]
}

func TestWhichMeasurementsAreDue(t *testing.T) {
	for name, c := range map[string]struct {
		edit        func(*Snapshot)
		after, next time.Duration
		want        []string
	}{
		"none before the first interval": {after: time.Second, next: time.Minute},
		"each by its own interval":       {after: time.Minute, want: []string{"a"}, next: 5 * time.Minute},
		"all that are late":              {after: time.Hour, want: []string{"a", "b"}},
		"none while stopped":             {after: time.Hour, edit: func(s *Snapshot) { s.Rollout.Status.Analyses[0].Since = nil }},
		"none without the template":      {after: time.Hour, edit: func(s *Snapshot) { s.Templates = nil }},
		"none without a release":         {after: time.Hour, edit: func(s *Snapshot) { s.Rollout.Status.Release = nil }},
		"none if a Job is not allowed":   {after: time.Hour, edit: func(s *Snapshot) { s.JobsAllowed = false }},
	} {
		t.Run(name, func(t *testing.T) {
			s := releasing(t, httpCheck, "interval: 5m, "+jobCheck)
			if c.edit != nil {
				c.edit(&s)
			}
			due, next := s.Schedule(start.Add(c.after))
			var names []string
			for _, sample := range due {
				names = append(names, sample.Check.Name)
			}
			assert.Equal(t, c.want, names)
			assert.Equal(t, c.next, max(next.Sub(start), 0))
		})
	}
}

func TestAReadingCountsOnceAndOnlyForTheRunThatItBeganIn(t *testing.T) {
	s, passed := releasing(t, httpCheck), analysis.NewVerdict(v1alpha1.VerdictPassed, "fine")
	sample, status := firstSample(t, s), &s.Rollout.Status

	restarted := status.DeepCopy()
	restarted.Analyses[0].Since = new(metav1.NewMicroTime(start.Add(time.Second)))
	sample.Record(restarted, passed, start)
	assert.Empty(t, restarted.Analyses[0].Checks)

	sample.Record(status, passed, start)
	sample.Record(status, passed, start)
	assert.EqualValues(t, 1, status.Analyses[0].Checks[0].Taken)
	assert.NotEqual(t, sample.ID(), firstSample(t, s).ID())
	assert.NotEqual(t, sample.JobName(s.Rollout), firstSample(t, s).JobName(s.Rollout))
}

func TestOnlyQueriesAreTriedAndEachOnce(t *testing.T) {
	s := releasing(t, httpCheck, jobCheck, queryCheck, `compare: {worse: Higher}, `+queryCheck[len("max: 1, "):])
	current := s.Rollout.Status.Release
	step := v1alpha1.Step{Analysis: current.Analysis.Background}
	current.Steps, current.Analysis.Background = []v1alpha1.Step{step, step}, nil
	var tried []string
	for _, trial := range s.Trials() {
		tried = append(tried, trial.Check.Name+" "+trial.Side)
	}
	assert.Equal(t, []string{"c canary", "d canary", "d stable"}, tried)
}

func TestWhichAnswersKeepAReleaseFromStarting(t *testing.T) {
	for name, c := range map[string]struct {
		onError string
		reading analysis.Reading
		want    string
	}{
		"a number":             {onError: "Hold"},
		"no data":              {onError: "Hold", reading: analysis.Reading{Verdict: v1alpha1.VerdictNoData}},
		"an error":             {onError: "Hold", reading: analysis.Reading{Verdict: v1alpha1.VerdictError, Message: "down"}, want: "AnalysisTemplate t, check a: down"},
		"an error that passes": {onError: "Pass", reading: analysis.Reading{Verdict: v1alpha1.VerdictError}},
		"a refusal":            {onError: "Pass", reading: analysis.Reading{Refused: true, Message: "bad"}, want: "AnalysisTemplate t, check a: bad"},
	} {
		trials := releasing(t, "onError: "+c.onError+", "+queryCheck).Trials()
		require.Len(t, trials, 1)
		assert.Equal(t, c.want, trials[0].Failure(c.reading), name)
	}
}

func TestAJobGetsDefaultsAndKeepsWhatItsUserSet(t *testing.T) {
	render := func(check string) *batchv1.JobSpec {
		s := releasing(t, check)
		sample := firstSample(t, s)
		before := sample.Check.JobSpec.DeepCopy()
		request := sample.CreateJob(s.Rollout)
		assert.Equal(t, sample.JobName(s.Rollout), request.Name)
		assert.Equal(t, before, &sample.Check.JobSpec, "the cached template is not modified")
		return request.Body["spec"].(*batchv1.JobSpec)
	}
	plain := render(jobCheck)
	assert.Zero(t, *plain.BackoffLimit)
	assert.EqualValues(t, 600, *plain.ActiveDeadlineSeconds)
	assert.Equal(t, corev1.RestartPolicyNever, plain.Template.Spec.RestartPolicy)
	assert.Equal(t, "deployment", plain.Template.Labels[v1alpha1.LabelCheckOf])

	own := render(`job: {backoffLimit: 2, activeDeadlineSeconds: 9, ttlSecondsAfterFinished: 0, template: {metadata: {labels: {team: a}},
  spec: {restartPolicy: OnFailure, initContainers: [{name: i}], containers: [{name: a, env: [{name: OWN, value: x}]}]}}}`)
	assert.EqualValues(t, 2, *own.BackoffLimit)
	assert.EqualValues(t, 9, *own.ActiveDeadlineSeconds)
	assert.EqualValues(t, 3600, *own.TTLSecondsAfterFinished, "the Job must outlast the reading of its result")
	assert.Equal(t, "a", own.Template.Labels["team"])
	pod := own.Template.Spec
	assert.Equal(t, corev1.RestartPolicyOnFailure, pod.RestartPolicy)
	assert.Contains(t, pod.InitContainers[0].Env, corev1.EnvVar{Name: "SLUICE_CANARY_HASH", Value: "bbb"})
	assert.Equal(t, append(pod.InitContainers[0].Env, corev1.EnvVar{Name: "OWN", Value: "x"}), pod.Containers[0].Env)
}

func TestAJobsVerdict(t *testing.T) {
	rollout := releasing(t, jobCheck).Rollout
	for name, c := range map[string]struct {
		condition batchv1.JobCondition
		foreign   bool
		want      v1alpha1.Verdict
	}{
		"running":     {condition: batchv1.JobCondition{Type: batchv1.JobComplete, Status: "False"}},
		"complete":    {condition: batchv1.JobCondition{Type: batchv1.JobComplete, Status: "True"}, want: v1alpha1.VerdictPassed},
		"failed":      {condition: batchv1.JobCondition{Type: batchv1.JobFailed, Status: "True"}, want: v1alpha1.VerdictFailed},
		"out of time": {condition: batchv1.JobCondition{Type: batchv1.JobFailed, Status: "True", Reason: "DeadlineExceeded"}, want: v1alpha1.VerdictError},
		"another's":   {condition: batchv1.JobCondition{Type: batchv1.JobComplete, Status: "True"}, foreign: true, want: v1alpha1.VerdictError},
	} {
		job := &batchv1.Job{Status: batchv1.JobStatus{Conditions: []batchv1.JobCondition{c.condition}}}
		if !c.foreign {
			job.OwnerReferences = write.Rollout.Controller(rollout)
		}
		assert.Equal(t, c.want, JobReading(rollout, job).Verdict, name)
	}
}

func TestAPodIsStoppedBeforeItsJob(t *testing.T) {
	rollout := releasing(t, jobCheck).Rollout
	for name, c := range map[string]struct {
		run, stopped, ip string
		ended            bool
		want             []string
	}{
		"its result is awaited":   {run: analysis.RunID(&rollout.Status.Analyses[0]), ip: "10.0.0.1"},
		"it runs":                 {ip: "10.0.0.1", want: []string{"Pod"}},
		"it has yet to end":       {ip: "10.0.0.1", stopped: podStopped},
		"it has ended when told":  {ip: "10.0.0.1", stopped: podStopped, ended: true, want: []string{"Job", "Pod"}},
		"it has not started":      {want: []string{"Job", "Pod"}},
		"it has ended on its own": {ip: "10.0.0.1", ended: true},
		"its Job is stopped":      {ip: "10.0.0.1", stopped: jobStopped, ended: true},
	} {
		pod := &workload.Pod{IP: c.ip, Ended: c.ended, ObjectMeta: metav1.ObjectMeta{
			Labels:          map[string]string{v1alpha1.LabelAnalysisRun: c.run, v1alpha1.LabelStopped: c.stopped},
			OwnerReferences: write.Job.Controller(&metav1.ObjectMeta{Name: "check"}),
		}}
		var kinds []string
		for _, request := range StopPod(rollout, pod) {
			kinds = append(kinds, request.Kind.Name)
		}
		assert.Equal(t, c.want, kinds, name)
	}
}
