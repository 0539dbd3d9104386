package sim

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/write"
)

// versionsPerRun is how many versions a random run of a Fleet brings, before the last and good one.
const versionsPerRun = 3

// RandomFleetRun makes three clusters of two services, a Fleet, faults and a user from a seed, and runs some versions to their end. The log may be nil.
func RandomFleetRun(seed uint64, log func(string)) *Fleet {
	dice := &scheduler{random: newRandom(seed, 1)}
	f := NewFleet(FleetConfig{
		Config: Config{Seed: seed, Log: log, Replicas: 1, Proxies: 1, Policies: oneOf(dice, OnChange, OnChange, Always), Faults: Faults{
			CacheLag: oneOf(dice, 0, 100*time.Millisecond, 3*time.Second), ProxyLag: oneOf(dice, 0, time.Second),
			Crash: oneOf(dice, 0, 0.01, 0.05), LateWrite: oneOf(dice, 0, 0.01, 0.05), LostAnswer: oneOf(dice, 0, 0.02), Hang: oneOf(dice, 0, 0.002),
		}},
		Sites: []string{"staging", "eu", "us"}, Services: []string{"payments", "web"},
		Rollout: oneOf(dice, "", "steps: [{weight: 50}]", "steps: [{weight: 50}, {pause: {duration: 20s}}]", "steps: [{weight: 50}, {pause: {}}]",
			"standby: {duration: 1m, replicas: 1}, analysis: {afterPromotion: {template: errors}}"),
	})
	defer f.Close()
	f.LateVisits = oneOf(dice, 0, 0.1)
	f.Create(fmt.Sprintf("{rollouts: %s, waves: %s, onFailure: %s}", oneOf(dice, "[[payments], [web]]", "[[payments], [web]]", "[[payments, web]]"), oneOf(dice,
		"[{clusters: [staging], bake: 1m}, {clusters: [eu], approve: true, bake: 30s}, {clusters: [us]}]",
		"[{clusters: [staging], bake: 20s}, {clusters: [eu, us], parallel: 1}]",
		"[{clusters: [staging, eu]}, {clusters: [us], approve: true, bake: 1m}]",
	), oneOf(dice, "Revert", "Revert", "Revert", "Halt")))
	f.Settle()
	u := &fleetUser{Fleet: f, version: 1, current: map[*Member]string{}}
	for range versionsPerRun {
		u.release()
	}
	u.finish()
	return f
}

// fleetUser does what people, Git and bad luck do to a Fleet, at random moments.
type fleetUser struct {
	*Fleet
	version int
	// current holds each member's image in Git, and syncs keeps each site's commits in their order.
	current map[*Member]string
	syncs   [3]stream
	restore func()
}

// commit brings a version to each site after a lag of its own. A function gives each member's image.
func (u *fleetUser) commit(version string, image func(*Member) string) {
	u.Hub.logf("Git gets version %s", version)
	for i, site := range u.Sites {
		images := map[*Member]string{}
		for _, m := range site.Members {
			u.current[m] = image(m)
			images[m] = u.current[m]
		}
		u.deliver(&u.syncs[i], u.upTo(oneOf(u.scheduler, time.Second, 40*time.Second)), func() {
			for _, m := range site.Members {
				m.Deploy(version, images[m])
			}
		})
	}
}

// newVersion changes some services, and may be bad in one site.
func (u *fleetUser) newVersion() {
	u.version++
	unchanged, unlucky := oneOf(u.scheduler, "", "", "payments", "web"), oneOf(u.scheduler, u.Sites...)
	bad, fault := oneOf(u.scheduler, "payments", "web", "web"), oneOf(u.scheduler, "", "", Crashing, Crashing, Faulty)
	u.commit(fmt.Sprint(u.version), func(m *Member) string {
		switch {
		case m.Service == unchanged && u.current[m] != "":
			return u.current[m]
		case m.Service == bad && m.Site == unlucky:
			return fmt.Sprint("web:v", u.version, fault)
		default:
			return fmt.Sprint("web:v", u.version)
		}
	})
}

func (u *fleetUser) release() {
	u.newVersion()
	for range u.random.IntN(5) {
		u.Run(u.upTo(oneOf(u.scheduler, 10*time.Second, time.Minute)))
		u.meddle()
		u.passGates()
	}
	for range u.random.IntN(12) {
		u.Await(time.Minute, func() bool { return fleet.AtGate(u.Object()) })
		u.passGates()
		u.Run(u.upTo(5 * time.Second))
	}
}

func (u *fleetUser) passGates() {
	if fleet.AtGate(u.Object()) {
		_ = u.Ask(fleet.Promote{})
	}
}

func (u *fleetUser) meddle() {
	site, release := oneOf(u.scheduler, u.Sites...), u.Status().Release
	switch oneOf(u.scheduler, "abort", "revert", "pause", "promote", "promote in full", "retry", "skip", "new version", "revert in Git", "abort a member",
		"stop a site", "stop a site", "cut a site off", "cut a site off", "stop the hub", "lose Temporal", "remake the Fleet", "back up", "restore") {
	case "abort":
		_ = u.Ask(fleet.Abort{})
	case "revert":
		_ = u.Ask(fleet.Abort{Revert: true})
	case "pause":
		_ = u.Ask(fleet.Pause{})
		u.after(u.upTo(time.Minute), func() { _ = u.Ask(fleet.Promote{}) })
	case "promote":
		_ = u.Ask(fleet.Promote{})
	case "promote in full":
		_ = u.Ask(fleet.PromoteFull{})
	case "retry":
		_ = u.Ask(fleet.Retry{})
	case "skip":
		_ = u.Ask(fleet.Skip{Targets: []string{site.Name + oneOf(u.scheduler, "", "/web")}})
	case "new version":
		u.newVersion()
	case "revert in Git":
		if release != nil && release.Previous != "" {
			u.commit(release.Previous, func(m *Member) string { return cmp.Or(u.images[deployment{m, release.Previous}], "web:v1") })
		}
	case "abort a member":
		if m := oneOf(u.scheduler, site.Members...); m.Status().Release.Active() && !m.Status().Release.Undo {
			m.Request("{abort: true}")
		}
	case "stop a site":
		if !site.down {
			site.Stop()
			u.after(u.upTo(4*time.Minute), site.Start)
		}
	case "cut a site off":
		site.CutOff(u.upTo(4 * time.Minute))
	case "stop the hub":
		if !u.hubDown {
			u.StopHub()
			u.after(u.upTo(2*time.Minute), u.StartHub)
		}
	case "lose Temporal":
		u.LoseTemporal()
	case "remake the Fleet":
		u.forget()
		u.Remake()
		u.restore = nil
	case "back up":
		u.restore = u.Backup()
	case "restore":
		if u.restore != nil {
			u.forget()
			u.restore()
		}
	}
}

// forget excuses the one thing that members cannot tell a hub that loses its status: a revert that some of them have yet to hear of.
func (u *fleetUser) forget() {
	for m := range u.Members {
		if member := m.Status().Fleet; u.reverted[member.Order.Version] && member.Order.Action.Rank() < v1alpha1.OrderAwaitRevert.Rank() {
			u.Hub.Excuse(RevertsComplete)
		}
	}
}

// finish ends the faults, lets every release end, and then releases a good version everywhere.
func (u *fleetUser) finish() {
	u.Calm()
	u.LateVisits = 0
	u.Run(5 * time.Minute)
	u.complete()
	u.CheckRest()
	u.commit("last", func(*Member) string { return "web:last" })
	u.Run(time.Minute)
	u.complete()
	u.Settle()
	u.CheckRest()
	for m := range u.Members {
		if m.CheckRest(); m.StableImage() != "web:last" {
			u.Hub.violate(ComesToRest, "%s stays at %s, and the Fleet says: %s", m, m.StableImage(), u.Status().Message)
		}
	}
	u.Hub.Delete(write.Fleet, fleetName)
	u.Settle()
}

// complete does what the Fleet's status asks of a person, until no release is under way.
func (u *fleetUser) complete() {
	for range 60 {
		status := u.Status()
		switch message := status.Message; {
		case !status.Release.Active() && status.Phase != v1alpha1.PhaseProgressing:
			return
		case strings.Contains(message, "to get version") && status.Release.Active():
			// A version that was replaced within seconds, or while a site was down, never gets there.
			_, target, _ := strings.Cut(message, "--skip ")
			_ = u.Ask(fleet.Skip{Targets: []string{strings.TrimSuffix(target, "`")}})
		case status.Phase == v1alpha1.PhasePaused:
			_ = u.Ask(fleet.Promote{})
		}
		u.Run(20 * time.Second)
	}
}
