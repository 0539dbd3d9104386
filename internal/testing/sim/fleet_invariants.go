package sim

import (
	"cmp"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
)

// The invariants of a Fleet. They go by what the members really run, and by what the user has really asked for.
const (
	NoWaveStartsEarly  = "a member starts only after the earlier groups and waves have the version, have baked, and it has its approval"
	ParallelIsKept     = "no more clusters of a wave release at once than it allows"
	RevertsAreFinal    = "no order makes a member start a release that it has been told to stop"
	RevertsGoBackwards = "a member goes back only after the later groups of its cluster"
	RevertsComplete    = "once all clusters answer, none keeps a version that has been reverted"
	SuccessIsTrue      = "a release succeeds only once every member that was not skipped has had its version"
)

// deployment is one version of one member.
type deployment struct {
	member  *Member
	version string
}

// waveOf is one wave in the release of one version.
type waveOf struct {
	version string
	wave    int32
}

type fleetChecks struct {
	// images holds what the user has deployed, and stableAt when each was first stable with no release under way.
	images   map[deployment]string
	stableAt map[*Member]map[string]time.Time
	// promotedAt holds when a Fleet's release of a version last succeeded on a member, and keeps the version that a member still has from such a release.
	promotedAt map[deployment]time.Time
	keeps      map[*Member]string
	// stopped holds the releases, by version and number, that each member has been told to stop.
	stopped map[deployment]int64
	// These hold what the user has asked for. Wave 0 stands for all waves.
	approved, unbaked map[waveOf]bool
	skipped           map[string][]string
	// reverted is true for each version whose last release has been reverted.
	reverted map[string]bool
	// waves and groups are those of the Fleet's spec.
	waves  []v1alpha1.Wave
	groups []v1alpha1.Group
}

func newFleetChecks() fleetChecks {
	return fleetChecks{
		images: map[deployment]string{}, stableAt: map[*Member]map[string]time.Time{}, promotedAt: map[deployment]time.Time{}, keeps: map[*Member]string{},
		stopped: map[deployment]int64{}, approved: map[waveOf]bool{}, unbaked: map[waveOf]bool{}, skipped: map[string][]string{}, reverted: map[string]bool{},
	}
}

// Violations returns the invariants that have been broken so far, in any cluster.
func (f *Fleet) Violations() []Violation {
	all := f.Hub.Violations()
	for m := range f.Members {
		for _, violation := range m.Violations() {
			violation.Detail = m.String() + ": " + violation.Detail
			all = append(all, violation)
		}
	}
	return all
}

func (f *Fleet) checkFleet(changed change) {
	stored := viewOf[*v1alpha1.Fleet](changed.is)
	if stored == nil {
		return
	}
	f.waves, f.groups = stored.Spec.Waves, stored.Spec.Rollouts
	release, asked := stored.Status.Release, stored.Requests()
	if release == nil {
		return
	}
	version := release.Version
	f.approved[waveOf{version, cmp.Or(asked.ApproveWave, -1)}], f.unbaked[waveOf{version, cmp.Or(asked.EndBake, -1)}] = true, true
	if asked.PromoteFull {
		f.approved[waveOf{version, 0}], f.unbaked[waveOf{version, 0}] = true, true
	}
	f.skipped[version] = append(f.skipped[version], asked.Skip...)
	if changed.by == user {
		return
	}
	f.reverted[version] = release.Reverts()
	if was := viewOf[*v1alpha1.Fleet](changed.was).Status.Release; was.Active() && release.Outcome == v1alpha1.OutcomeSucceeded {
		for m := range f.Members {
			if !f.hasHad(m, version) {
				f.Hub.violate(SuccessIsTrue, "%s has never had version %s", m, version)
			}
		}
	}
}

// hasHad reports whether a version has been stable on a member, or the member has been skipped or is in no wave.
func (f *Fleet) hasHad(m *Member, version string) bool {
	image, deployed := f.images[deployment{m, version}]
	return f.isSkipped(m, version) || f.waveOf(m) < 0 || version == "1" || (deployed && !f.stableAt[m][image].IsZero())
}

func (f *Fleet) isSkipped(m *Member, version string) bool {
	return slices.Contains(f.skipped[version], m.Site.Name) || slices.Contains(f.skipped[version], m.Site.Name+"/"+m.Service)
}

func (f *Fleet) waveOf(m *Member) int {
	return slices.IndexFunc(f.waves, func(w v1alpha1.Wave) bool { return slices.Contains(w.Clusters, v1alpha1.ClusterName(m.Site.Name)) })
}

func (f *Fleet) groupOf(m *Member) int {
	return slices.IndexFunc(f.groups, func(g v1alpha1.Group) bool { return slices.Contains(g, v1alpha1.RolloutName(m.Service)) })
}

func (f *Fleet) checkMember(m *Member, changed change) {
	if changed.was == nil || changed.is == nil {
		return
	}
	was, is := viewOf[*v1alpha1.Rollout](changed.was).Status, viewOf[*v1alpha1.Rollout](changed.is).Status
	release := is.Release
	if is.Fleet != nil && is.Fleet.Order.Action.Stops() {
		f.stopped[deployment{m, is.Fleet.Order.Version}] = is.Fleet.Order.Release
	}
	if f.stableAt[m] == nil {
		f.stableAt[m] = map[string]time.Time{}
	}
	if is.Stable != nil && !release.Active() {
		f.stableAt[m][m.StableImage()] = cmp.Or(f.stableAt[m][m.StableImage()], f.now)
	}
	switch began := release != nil && (was.Release == nil || was.Release.ID != release.ID); {
	case began && release.FleetRelease != 0 && release.Undo:
		f.checkRevertOrder(m, release.Version)
	case began && release.FleetRelease != 0:
		f.checkStart(m, release)
	case !was.Release.Active() || release.Outcome != v1alpha1.OutcomeSucceeded:
	case release.Undo:
		f.keeps[m] = ""
	case release.FleetRelease != 0:
		f.keeps[m], f.promotedAt[deployment{m, release.Version}] = release.Version, f.now
	}
}

func (f *Fleet) checkStart(m *Member, release *v1alpha1.Release) {
	version, wave := release.Version, f.waveOf(m)
	if f.stopped[deployment{m, version}] == release.FleetRelease {
		f.Hub.violate(RevertsAreFinal, "%s has started release %d of version %s", m, release.FleetRelease, version)
	}
	if image := m.imageOfRevision(release.To.Revision); image != cmp.Or(f.images[deployment{m, version}], "web:v1") {
		f.Hub.violate(NoWaveStartsEarly, "%s releases %s, which has not come with version %s", m, image, version)
	}
	if wave < 0 {
		return
	}
	if f.waves[wave].Approve && !f.approved[waveOf{version, int32(wave + 1)}] && !f.approved[waveOf{version, 0}] {
		f.Hub.violate(NoWaveStartsEarly, "%s has started version %s without approval", m, version)
	}
	var releasing []*Site
	for other := range f.Members {
		earlier := f.waveOf(other)
		if (earlier < wave || (other.Site == m.Site && f.groupOf(other) < f.groupOf(m))) && !f.hasHad(other, version) {
			f.Hub.violate(NoWaveStartsEarly, "%s has started version %s before %s has had it", m, version, other)
		}
		if promoted := f.promotedAt[deployment{other, version}]; earlier >= 0 && earlier < wave && f.keeps[other] == version && !f.isSkipped(other, version) &&
			f.now.Before(promoted.Add(f.waves[earlier].Bake.Value())) && !f.unbaked[waveOf{version, int32(earlier + 1)}] && !f.unbaked[waveOf{version, 0}] {
			f.Hub.violate(NoWaveStartsEarly, "%s has started version %s only %s after %s", m, version, f.now.Sub(promoted), other)
		}
		if current := other.Status().Release; earlier == wave && current.Position().Forward() && !current.Undo && current.FleetRelease == release.FleetRelease &&
			!f.isSkipped(other, version) && !slices.Contains(releasing, other.Site) {
			releasing = append(releasing, other.Site)
		}
	}
	if limit := f.waves[wave].Parallel; limit > 0 && len(releasing) > int(limit) {
		f.Hub.violate(ParallelIsKept, "%d clusters release version %s", len(releasing), version)
	}
}

func (f *Fleet) checkRevertOrder(m *Member, version string) {
	for _, other := range m.Site.Members {
		current := other.Status().Release
		if f.groupOf(other) > f.groupOf(m) && !f.isSkipped(other, version) && (f.keeps[other] == version || (current.Active() && current.Version == version)) {
			f.Hub.violate(RevertsGoBackwards, "%s goes back from version %s before %s", m, version, other)
		}
	}
}

// CheckRest checks a Fleet that has settled with every cluster in reach.
func (f *Fleet) CheckRest() {
	if status := f.Status(); status.Release.Active() {
		f.Hub.violate(ComesToRest, "the Fleet stays %s: %s", status.Phase, status.Message)
	}
	for m := range f.Members {
		if f.reverted[f.keeps[m]] {
			f.Hub.violate(RevertsComplete, "%s keeps version %s", m, f.keeps[m])
		}
	}
}
