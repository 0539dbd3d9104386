package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
)

func TestATimedPauseLastsItsDuration(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.adopt("steps: [{weight: 50}, {pause: {duration: 3m}}, {pause: {}}]")
		s.release("web:v2")

		began := s.awaitPause(2).Release.Since
		assert.GreaterOrEqual(s.t, s.awaitPause(3).Release.Since.Sub(began.Time), 3*time.Minute)
	})
}

func TestATimedPauseCountsOnlyTheTimeInWhichTheCanaryHasItsTraffic(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.adopt("steps: [{weight: 50}, {pause: {}}, {pause: {duration: 30s}}, {pause: {}}]")
		s.release("web:v2")
		s.awaitPause(2)
		pod := s.podsOf("web:v2")[0]
		s.setReady(false, pod)
		s.awaitWeight(25)
		s.Promote()

		s.await("step 3", func(status v1alpha1.RolloutStatus) bool { return status.Release.Step == 3 })
		s.consistently("the release is at step 3", func() bool { return s.Status().Release.Step == 3 })
		assert.Contains(s.t, s.Status().Message, "the pause has 30s left")
		mended := s.Now()
		s.setReady(true, pod)
		assert.GreaterOrEqual(s.t, s.awaitPause(4).Release.Since.Sub(mended), 30*time.Second)
	})
}

func TestStepsEditedMidReleaseApplyFromTheNext(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.pauseHalfway()
		s.editRollout("steps: [{pause: {}}]")

		assert.Equal(s.t, "2/2", s.awaitPause(2).Step)
		s.Promote()
		s.awaitStable("web-v2")
		s.release("web:v3")
		assert.Equal(s.t, "1/1", s.awaitPause(1).Step)
	})
}

func TestMatchStepsPileUpNoRuleOverManyReleases(t *testing.T) {
	play(t, Config{Replicas: 2}, func(s *scenario) {
		s.Apply(strings.Replace(routeManifest, "rules: [", "rules: ["+ruleFor("/a")+", ", 1))
		before := s.userObjects()
		s.adopt(`steps: [{match: [{headers: [{type: Exact, name: x-user, value: ann}]}, {headers: [{type: Exact, name: x-user, value: bob}]}]}, {pause: {}},
			{weight: 20}, {pause: {}}, {weight: 60}, {pause: {}}]`)

		for version := 2; version <= 6; version++ {
			canary := fmt.Sprint("web:v", version)
			s.release(canary)
			for i, weight := range []float64{0, 20, 60} {
				assert.Equal(s.t, v1alpha1.EvidenceProbe, s.awaitPause(int32(2*i+2)).Confirmation.Evidence)
				assert.Len(s.t, s.route.Spec.Rules, 6, "the user's two, a copy of each, and the probe's two")
				s.assertShare(canary, weight)
				for _, p := range s.Proxies {
					assert.Equal(s.t, []string{"/ ann " + canary, "/ bob " + canary, "/a ann " + canary, "/a bob " + canary}, s.headerRoutes(p))
				}
				s.Promote()
			}
			s.awaitStable(fmt.Sprint("web-v", version))
			assert.Equal(s.t, before, s.userObjects())
		}
	})
}

// ruleFor returns a rule that sends a path to Service web.
func ruleFor(path string) string {
	return `{matches: [{path: {type: PathPrefix, value: ` + path + `}}], backendRefs: [{group: "", kind: Service, name: web, port: 80, weight: 1}]}`
}

// headerRoutes returns "PATH VALUE IMAGE" for each image that a proxy reaches by a path and a header's value.
func (s *scenario) headerRoutes(p *Proxy) []string {
	found := map[string]bool{}
	for _, rule := range p.route.Spec.Rules {
		var pods []string
		for _, backend := range rule.BackendRefs {
			if ptr.Deref(backend.Weight, 1) > 0 {
				for _, pod := range p.pods(string(backend.Name)) {
					pods = append(pods, pod.Name)
				}
			}
		}
		for _, match := range rule.Matches {
			for _, pod := range pods {
				if len(match.Headers) > 0 {
					found[*match.Path.Value+" "+match.Headers[0].Value+" "+s.imageOfPod(pod)] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}
