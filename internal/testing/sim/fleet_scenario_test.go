package sim

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/fleet"
)

const (
	threeWaves = "waves: [{clusters: [staging]}, {clusters: [eu]}, {clusters: [us]}]"
	// timedSteps keep a canary at 50% for a while.
	timedSteps = "steps: [{weight: 50}, {pause: {duration: 40s}}]"
)

// A fleetScenario is one run of a test's script, on the clusters staging, eu and us. Each has payments, and then web.
type fleetScenario struct {
	*Fleet
	t *testing.T
}

type fleetSetup struct {
	// fleet and rollout are further fields of the Fleet's spec, and of each Rollout's.
	fleet, rollout string
	// stateful makes each workload a StatefulSet.
	stateful *Stateful
}

// playFleet runs a script once without faults and once with them, on a Fleet whose version 1 is stable. The run must break no invariant.
func playFleet(t *testing.T, setup fleetSetup, script func(*fleetScenario)) {
	t.Helper()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		config := Config{Seed: seed, Replicas: 2, Proxies: 1, Stateful: setup.stateful}
		if seed%2 == 0 {
			config.Faults = usualFaults
		}
		if *logRuns {
			config.Log = func(line string) { fmt.Println(line) }
		}
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			f := NewFleet(FleetConfig{Config: config, Sites: []string{"staging", "eu", "us"}, Services: []string{"payments", "web"}, Rollout: setup.rollout})
			defer f.Close()
			defer func() { assert.Empty(t, f.Violations()) }()
			s := &fleetScenario{f, t}
			f.Create("{rollouts: [[payments], [web]], " + cmp.Or(setup.fleet, threeWaves) + "}")
			s.awaitEnd("1", v1alpha1.OutcomeSucceeded)
			script(s)
		})
	}
}

func (s *fleetScenario) eventually(what string, condition func() bool) {
	s.t.Helper()
	require.True(s.t, s.Await(20*time.Minute, condition), "%s: the Fleet says %q, and has %+v", what, s.Status().Message, s.Status().Clusters)
}

// commit gives every member a version with an image of its own. Each pair of further arguments names one as SITE/SERVICE, and gives it another image.
func (s *fleetScenario) commit(version string, exceptions ...string) {
	images := strings.NewReplacer(exceptions...)
	for m := range s.Members {
		image := "web:v" + version
		if name := m.Site.Name + "/" + m.Service; images.Replace(name) != name {
			image = images.Replace(name)
		}
		m.Deploy(version, image)
	}
}

func (s *fleetScenario) ask(command fleet.Command) {
	s.t.Helper()
	require.NoError(s.t, s.Ask(command))
}

func (s *fleetScenario) awaitEnd(version string, outcome v1alpha1.Outcome) {
	s.t.Helper()
	s.eventually(fmt.Sprint("version ", version, " to end as ", outcome), func() bool {
		release := s.Status().Release
		return release != nil && release.Version == version && release.Outcome == outcome
	})
}

func (s *fleetScenario) awaitMessage(phase v1alpha1.Phase, part string) {
	s.t.Helper()
	s.eventually(part, func() bool { return s.Status().Phase == phase && strings.Contains(s.Status().Message, part) })
}

// awaitCanary waits until a member's canary rests at 50%.
func (s *fleetScenario) awaitCanary(site, service string) *Member {
	s.t.Helper()
	m := s.Member(site, service)
	s.eventually("the canary of "+m.String(), func() bool { return m.Status().Release.Position().Stage == v1alpha1.StagePausing })
	return m
}

func (s *fleetScenario) awaitMember(m *Member, phase v1alpha1.Phase, part string) {
	s.t.Helper()
	if !s.Await(20*time.Minute, func() bool { return m.Status().Phase == phase && strings.Contains(m.Status().Message, part) }) {
		s.t.Fatalf("%s is %s, and not %s with %q: %s", m, m.Status().Phase, phase, part, m.Status().Message)
	}
}

// assertRuns checks the stable images, as "staging: payments web | eu: … | us: …" without the names and without web:v.
func (s *fleetScenario) assertRuns(want string) {
	s.t.Helper()
	var sites []string
	for _, site := range s.Sites {
		var images []string
		for _, m := range site.Members {
			images = append(images, strings.TrimPrefix(m.StableImage(), "web:v"))
		}
		sites = append(sites, strings.Join(images, " "))
	}
	assert.Equal(s.t, want, strings.Join(sites, " | "))
}

// recordStarts returns where the members will be listed in the order in which they start a release, or an undo.
func (s *fleetScenario) recordStarts(undos bool) *[]string {
	var started []string
	for m := range s.Members {
		last := m.Rollout().Requests().Release
		m.api.watch(func(change) {
			if release := m.Status().Release; release != nil && release.ID != last {
				if last = release.ID; release.Undo == undos {
					started = append(started, m.Site.Name+"/"+m.Service)
				}
			}
		})
	}
	return &started
}
