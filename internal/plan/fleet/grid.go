package fleet

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
)

// grid answers questions about the clusters' last reports. The methods that find members or clusters leave out what a person has skipped.
type grid struct {
	status v1alpha1.FleetStatus
}

// cell is one member in one cluster.
type cell struct {
	v1alpha1.MemberStatus
	cluster *v1alpha1.ClusterStatus
	name    v1alpha1.RolloutName
	group   int32
}

func (c cell) is(states ...v1alpha1.MemberState) bool { return slices.Contains(states, c.State) }

// label returns the version that the member's workload has.
func (c cell) label() string { return cmp.Or(c.Version, c.cluster.Version) }

// shows returns that version once it has its revision.
func (c cell) shows() string {
	if c.Arriving {
		return ""
	}
	return c.label()
}

func (c cell) done() bool {
	return c.is(v1alpha1.MemberReleased, v1alpha1.MemberAnalysing, v1alpha1.MemberUnchanged)
}

func (c cell) mistaken() bool { return c.is(v1alpha1.MemberMissing, v1alpha1.MemberNotAgreed) }

// started reports whether the member must have had a grant for the version.
func (c cell) started() bool {
	return c.is(v1alpha1.MemberReleasing, v1alpha1.MemberAnalysing, v1alpha1.MemberReleased) || c.Weight > 0 || c.Gate > 0
}

// allCells yields a cluster's members, whether or not they are skipped.
func (g *grid) allCells(c *v1alpha1.ClusterStatus) iter.Seq[cell] {
	return func(yield func(cell) bool) {
		i := 0
		for group, members := range g.status.Rollouts {
			for _, name := range members {
				if i >= len(c.Members) || !yield(cell{c.Members[i], c, name, int32(group)}) {
					return
				}
				i++
			}
		}
	}
}

// find returns the first member of some clusters that matches, or nil.
func (g *grid) find(match func(cell) bool, clusters ...*v1alpha1.ClusterStatus) *cell {
	for _, c := range clusters {
		for member := range g.allCells(c) {
			if match(member) && !g.skips(c, member.name) {
				return &member
			}
		}
	}
	return nil
}

// skips reports whether the release under way does not wait for a member or, given none, for its whole cluster.
func (g *grid) skips(c *v1alpha1.ClusterStatus, name v1alpha1.RolloutName) bool {
	return g.status.Release.Active() && g.status.Release.Skips(c.Name, name)
}

// waves returns the clusters of the waves from one number to another.
func (g *grid) waves(from, to int32) (clusters []*v1alpha1.ClusterStatus) {
	for i := range g.status.Clusters {
		if c := &g.status.Clusters[i]; from <= c.Wave && c.Wave <= to && !g.skips(c, "") {
			clusters = append(clusters, c)
		}
	}
	return clusters
}

func (g *grid) wave(number int32) []*v1alpha1.ClusterStatus { return g.waves(number, number) }
func (g *grid) lastWave() int32                             { return int32(len(g.status.Waves)) }
func (g *grid) everywhere() []*v1alpha1.ClusterStatus       { return g.waves(1, g.lastWave()) }

// firstWave returns the clusters of the first wave. Which version comes next does not depend on what the last release has skipped.
func (g *grid) firstWave() (clusters []*v1alpha1.ClusterStatus) {
	for i := range g.status.Clusters {
		if g.status.Clusters[i].Wave == 1 {
			clusters = append(clusters, &g.status.Clusters[i])
		}
	}
	return clusters
}

// leftBehind returns a member that has the manifests of the version that a retry would release, but does not run them, or nil.
func (g *grid) leftBehind() *cell {
	return g.find(func(m cell) bool {
		if g.status.Release.Withdrawn {
			return m.Outdated
		}
		return m.is(v1alpha1.MemberWaiting, v1alpha1.MemberFailed) && m.label() == g.status.Release.Version
	}, g.everywhere()...)
}

// edited returns a member whose pod template has changed under a version, or nil.
func (g *grid) edited(version string) *cell {
	return g.find(func(m cell) bool { return m.Edited && m.label() == version }, g.everywhere()...)
}

// heard reports whether a cluster's last report is present evidence.
func heard(c *v1alpha1.ClusterStatus) bool { return c.Answered() && !c.Silent }

// nextMember returns the first member of a cluster that has yet to get the version, or nil.
func (g *grid) nextMember(c *v1alpha1.ClusterStatus) *cell {
	return g.find(func(member cell) bool { return !member.done() }, c)
}

// released reports whether a cluster has reported every member as having the version.
func (g *grid) released(c *v1alpha1.ClusterStatus) bool {
	return len(c.Members) > 0 && g.nextMember(c) == nil
}

// shownBy returns the version that every member of some clusters shows, if they agree. A cluster that is silent has no say, and nor has a member with a mistake.
func (g *grid) shownBy(clusters []*v1alpha1.ClusterStatus) string {
	var versions []string
	for _, c := range clusters {
		switch {
		case c.Silent:
		case len(c.Members) == 0:
			return ""
		default:
			for member := range g.allCells(c) {
				if !member.mistaken() {
					versions = append(versions, member.shows())
				}
			}
		}
	}
	if versions = slices.Compact(versions); len(versions) != 1 {
		return ""
	}
	return versions[0]
}

// memberTitle leaves the cluster out if it is the hub, and the Fleet has no other.
func (g *grid) memberTitle(member cell) string {
	if len(g.status.Clusters) == 1 && member.cluster.Name == g.status.Hub {
		return string(member.name)
	}
	return fmt.Sprintf("%s in %s", member.name, member.cluster.Name)
}
