// Package member decides what being in a Fleet means for one Rollout. It ties versions to revisions, says which
// release the hub's order allows, and records what has come of that. Package fleet has the hub's side.
package member

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/state"
)

// orderWait is how long a member that has been cut off waits for its hub. An order that is waiting in
// Temporal arrives well within that time. If none does, the hub is down, and the member goes on by itself.
const orderWait = 30 * time.Second

// Observe brings a Rollout's record of its Fleet up to date, before anything is decided.
// It reports whether that has changed anything about the versions, which must then rest on a live read of the workload.
func Observe(s *state.State) (versionsChanged bool) {
	m := s.Rollout.Membership().DeepCopy()
	if s.Status.Fleet = m; m == nil {
		return false
	}
	m.ObservedEpoch = m.Order.Epoch
	followContact(s, m)
	if !s.InControl() {
		return false
	}
	shown, versions := m.Version, slices.Clone(m.Versions)
	followLabel(s, m)
	m.Edited = s.Named(m.RevisionOf(m.Version)) != nil && !hasItsTemplate(s)
	recallPromotion(s, m)
	return shown != m.Version || !state.Equal(versions, m.Versions)
}

// followContact notes that a member with a grant may miss an order while Temporal is away.
func followContact(s *state.State, m *v1alpha1.Membership) {
	switch {
	case !MayMove(m):
		m.CutOff, m.BackSince = false, nil
	case s.Mode >= state.TemporalDown:
		m.CutOff, m.BackSince = true, nil
	case !m.CutOff || !s.Mode.MayAdvance():
	case m.BackSince == nil:
		m.BackSince = new(state.RoundUp(s.Now))
	case s.Reached(m.BackSince.Add(orderWait)):
		m.CutOff, m.BackSince = false, nil
	}
}

// MayMove reports whether a member has a grant that it has yet to use up.
func MayMove(m *v1alpha1.Membership) bool {
	return m != nil && m.Order.Action == v1alpha1.OrderRelease && m.Result == ""
}

// followLabel notes the workload's version, and gives that its revision once the rest of the change has arrived. It keeps that revision from then on.
func followLabel(s *state.State, m *v1alpha1.Membership) {
	m.Version = s.Workload.Labels[v1alpha1.LabelVersion]
	m.Versions = slices.DeleteFunc(m.Versions, func(v v1alpha1.VersionRevision) bool { return v.Revision == "" && v.Version != m.Version })
	for i := range m.Versions {
		// A restart, or a Component, may have given the same pods a later revision.
		if v, stable := &m.Versions[i], s.Named(s.Status.Stable.Revision); !s.At().Active() && stable != nil && s.Named(v.Revision) != nil &&
			(stable.Template.Equal(s.Named(v.Revision).Template) || (stable.Number > s.Named(v.Revision).Number && stable.Template.IsRestartOf(s.Named(v.Revision).Template))) {
			v.Revision = stable.Name
		}
	}
	if m.Version == "" {
		return
	}
	if m.Index(m.Version) < 0 {
		if len(m.Versions) == v1alpha1.MaxVersions {
			oldest := slices.IndexFunc(m.Versions, func(v v1alpha1.VersionRevision) bool { return v.Version != m.Order.Version })
			m.Versions = slices.Delete(m.Versions, oldest, oldest+1)
		}
		m.Versions = append(m.Versions, v1alpha1.VersionRevision{Version: m.Version, Since: metav1.NewMicroTime(s.Now)})
	}
	shown, current := &m.Versions[m.Index(m.Version)], s.Of(s.Workload.Template)
	if s.Named(shown.Revision) == nil && current != nil && s.Reached(shown.Since.Add(state.ApplyWait)) && templateIsFinal(s) {
		shown.Revision = current.Name
	}
}

func templateIsFinal(s *state.State) bool {
	settling, problem := config.Check(s.Rollout, s.Workload, s.Config)
	return !settling && problem == nil && (s.Component == nil || s.Component.Status.ObservedGeneration == s.Component.Generation)
}

// recallPromotion finds out from the stable revision what a revert must go back to, after a restore has lost the Rollout's status.
func recallPromotion(s *state.State, m *v1alpha1.Membership) {
	stable := s.Named(s.Status.Stable.Revision)
	if s.Status.Release != nil || m.Result != "" || m.Order.Version == "" || stable == nil || stable.Annotations[v1alpha1.AnnotationVersion] != m.Order.Version {
		return
	}
	if replaced := s.Named(stable.Annotations[v1alpha1.AnnotationReplaces]); replaced != nil {
		m.Result, m.Replaced = v1alpha1.ResultPromoted, replaced.Name
	}
}

// Deadlines lists the moments at which the same objects would give another record.
func Deadlines(s *state.State) (moments []time.Time) {
	m := s.Status.Fleet
	if m == nil {
		return nil
	}
	if m.BackSince != nil {
		moments = append(moments, m.BackSince.Add(orderWait))
	}
	if at := m.Index(m.Version); at >= 0 {
		moments = append(moments, m.Versions[at].Since.Add(state.ApplyWait))
	}
	if m.UnavailableSince != nil && s.InControl() {
		moments = append(moments, m.UnavailableSince.Add(s.Workload.ProgressDeadline))
	}
	return moments
}
