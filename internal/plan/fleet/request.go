package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

// A Command is something that a person asks of one release of a Fleet: Pause, Promote, PromoteFull, Skip, Abort or Retry.
type Command interface {
	// apply adds the command to what has been asked of the release so far, and says what that does.
	apply(s CommandSnapshot, asked *v1alpha1.FleetControl) (message string, _ error)
}

// CommandSnapshot is what a command is decided on.
type CommandSnapshot struct {
	// Fleet is the Fleet as it is now, and Seen as it was when the command was given. The command still means the release and the wait that were seen.
	Fleet, Seen *v1alpha1.Fleet
	// ReleaseID is the release that the command names, if it names one.
	ReleaseID string
	Requester control.Requester
}

// Ask accepts or refuses a command.
func Ask(s CommandSnapshot, command Command) (control.Decision, error) {
	fleet := s.Fleet
	if fleet.Status.Release == nil {
		return control.Decision{}, s.refuse("has had no release")
	}
	was, asked := fleet.Requests(), fleet.Requests()
	if meant := cmp.Or(s.ReleaseID, s.Seen.Requests().Release); meant != asked.Release {
		return control.Decision{}, s.refuse("is at release %s, not %s", asked.Release, cmp.Or(meant, "none"))
	}
	message, err := command.apply(s, &asked)
	if err != nil || state.Equal(asked, was) {
		return control.Decision{Message: message}, err
	}
	for _, request := range requested(was, asked) {
		asked.Log = control.Append(asked.Log, v1alpha1.MaxRequestLog, s.Requester.Entry(request, asked.Release))
	}
	// It holds only strings, numbers and times.
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&asked)
	stored, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(cmp.Or(fleet.Spec.Control, &asked))
	for name := range stored {
		if _, kept := fields[name]; !kept {
			// A merge patch would otherwise leave what was asked of an earlier release.
			fields[name] = nil
		}
	}
	return control.Decision{Write: new(write.Patch(write.Fleet, fleet, nil, write.Fields{"control": fields}, "record the request")), Message: message}, nil
}

func (s CommandSnapshot) refuse(format string, args ...any) error {
	return control.Refusal(fmt.Sprintf("fleet/%s %s; see `sluice status fleet/%[1]s`", s.Fleet.Name, fmt.Sprintf(format, args...)))
}

func (s CommandSnapshot) version() string {
	return fmt.Sprintf("version %s of fleet/%s", s.Fleet.Status.Release.Version, s.Fleet.Name)
}

// checkForward refuses a command that only makes sense on the way through the waves.
func (s CommandSnapshot) checkForward(asked *v1alpha1.FleetControl) error {
	switch release := s.Fleet.Status.Release; {
	case !release.Active():
		return s.refuse("has no release in progress")
	case !release.Forward() || asked.Abort || asked.Revert:
		return s.refuse("is taking version %s back", release.Version)
	default:
		return nil
	}
}

func paused(fleet *v1alpha1.Fleet) bool {
	return *cmp.Or(fleet.Requests().Pause, &fleet.Status.Release.Paused)
}

// Pause starts no further member, and keeps each canary at its weight, until Promote.
type Pause struct{}

func (Pause) apply(s CommandSnapshot, asked *v1alpha1.FleetControl) (string, error) {
	asked.Pause = new(true)
	return "Paused " + s.version(), s.checkForward(asked)
}

// Promote ends what the release was seen to wait for: a Pause, an approval, a bake, or its members' own gates.
type Promote struct {
	// Wave is the number of the only wave to approve. With one, it ends no other wait, so that a pipeline cannot override the person on call.
	Wave int32
}

func (p Promote) apply(s CommandSnapshot, asked *v1alpha1.FleetControl) (string, error) {
	release, seen := s.Fleet.Status.Release, cmp.Or(s.Seen.Status.Release, s.Fleet.Status.Release)
	passed := release.Wave > p.Wave || (release.Wave == p.Wave && release.Stage != v1alpha1.FleetApproving)
	switch {
	case int(p.Wave) > len(s.Fleet.Status.Waves):
		return "", s.refuse("has no wave %d", p.Wave)
	case p.Wave != 0 && passed && (release.Forward() || release.Outcome == v1alpha1.OutcomeSucceeded):
		return fmt.Sprintf("Wave %d of %s has started already", p.Wave, s.version()), nil
	case s.checkForward(asked) != nil:
		return "", s.checkForward(asked)
	case p.Wave == 0 && (paused(s.Fleet) || (s.Seen.Status.Release != nil && paused(s.Seen))):
		asked.Pause = new(false)
		return "Resumed " + s.version(), nil
	case seen.Stage == v1alpha1.FleetApproving && cmp.Or(p.Wave, seen.Wave) == seen.Wave:
		asked.ApproveWave = seen.Wave
		if paused(s.Fleet) {
			return fmt.Sprintf("Approved %s for wave %d. It stays paused until you run `sluice promote` without --wave", s.version(), seen.Wave), nil
		}
		return fmt.Sprintf("Approved %s for wave %d", s.version(), seen.Wave), nil
	case p.Wave != 0:
		return "", s.refuse("is not yet waiting for the approval of wave %d", p.Wave)
	case seen.Stage == v1alpha1.FleetBaking && seen.BakeUntil != nil && seen.BakeUntil.After(s.Requester.At):
		asked.EndBake = seen.Wave
		return fmt.Sprintf("Ended the bake of %s in wave %d", s.version(), seen.Wave), nil
	case len(Gates(s.Seen)) > 0:
		asked.Promote = Gates(s.Seen)
		return fmt.Sprintf("Promoted %s of %s", text.Count(int32(len(asked.Promote)), "waiting member"), s.version()), nil
	default:
		return "", s.refuse("is not waiting for promotion: %s", text.Line(s.Fleet.Status.Message, 1024))
	}
}

// Gates returns the steps at which members wait for promotion.
func Gates(fleet *v1alpha1.Fleet) (gates []v1alpha1.Gate) {
	members := fleet.Status.Members()
	for _, c := range fleet.Status.Clusters {
		for i, member := range c.Members {
			if member.Gate > 0 && i < len(members) && len(gates) < v1alpha1.MaxGates {
				gates = append(gates, v1alpha1.Gate{Cluster: c.Name, Rollout: members[i], Step: member.Gate})
			}
		}
	}
	return gates
}

// FirstWaveVersion returns the version that every member of the first wave has, or nothing.
func FirstWaveVersion(fleet *v1alpha1.Fleet) string {
	g := grid{fleet.Status}
	return g.shownBy(g.firstWave())
}

// AtGate reports whether a release waits for an approval or a promotion that nobody has given yet. One that a person has paused does not.
func AtGate(fleet *v1alpha1.Fleet) bool {
	release, asked := fleet.Status.Release, fleet.Requests()
	if !release.Forward() || paused(fleet) || asked.Abort || asked.Revert {
		return false
	}
	return (release.Stage == v1alpha1.FleetApproving && asked.ApproveWave != release.Wave && !asked.PromoteFull) ||
		slices.ContainsFunc(Gates(fleet), func(gate v1alpha1.Gate) bool { return !slices.Contains(asked.Promote, gate) })
}

// PromoteFull skips the remaining bakes and approvals. The order, the members' own steps and their confirmation stay.
type PromoteFull struct{}

func (PromoteFull) apply(s CommandSnapshot, asked *v1alpha1.FleetControl) (string, error) {
	message := "Skipping the bakes and approvals of " + s.version()
	asked.PromoteFull = true
	if paused(s.Fleet) {
		asked.Pause, message = new(false), message+", and ending its pause"
	}
	return message, s.checkForward(asked)
}

// Skip lets a release go on without some clusters or members.
type Skip struct {
	// Targets are CLUSTER or CLUSTER/ROLLOUT.
	Targets []string
}

func (k Skip) apply(s CommandSnapshot, asked *v1alpha1.FleetControl) (string, error) {
	status := &s.Fleet.Status
	if !status.Release.Active() {
		return "", s.refuse("has no release in progress")
	}
	for _, target := range k.Targets {
		cluster, member, named := strings.Cut(target, "/")
		switch {
		case status.Cluster(v1alpha1.ClusterName(cluster)) == nil:
			return "", s.refuse("has no cluster %q; give --skip as CLUSTER or CLUSTER/ROLLOUT", cluster)
		case named && !slices.Contains(status.Members(), v1alpha1.RolloutName(member)):
			return "", s.refuse("has no Rollout %q; write it as spec.rollouts does", member)
		case slices.Contains(asked.Skip, target):
		case len(asked.Skip) == v1alpha1.MaxSkips:
			return "", s.refuse("can skip no more than %d clusters and members in one release", v1alpha1.MaxSkips)
		default:
			asked.Skip = append(slices.Clone(asked.Skip), target)
		}
	}
	return fmt.Sprintf("Going on with %s without %s", s.version(), text.List(k.Targets)), nil
}

// Abort ends a release as a failure would.
type Abort struct {
	// Revert takes every member back even if the Fleet would halt, or the release has finished.
	Revert bool
}

func (a Abort) apply(s CommandSnapshot, asked *v1alpha1.FleetControl) (string, error) {
	switch release := s.Fleet.Status.Release; {
	case release.Reverts():
		asked.Retry = false
		return fmt.Sprintf("Already reverting or reverted: %s", s.version()), nil
	case a.Revert:
		asked.Revert, asked.Retry = true, false
		return "Reverting " + s.version(), nil
	case release.Halts():
		asked.Retry = false
		return fmt.Sprintf("Already halted: %s. To take the promoted members back too, add --revert", s.version()), nil
	case !release.Active():
		return "", s.refuse("has no release in progress; to take version %s back in every cluster, add --revert", release.Version)
	case s.Fleet.Spec.OnFailure == v1alpha1.OnFailureHalt:
		asked.Abort = true
		return fmt.Sprintf("Halting %s. The promoted members keep it, because of onFailure: Halt", s.version()), nil
	default:
		asked.Abort = true
		return "Reverting " + s.version(), nil
	}
}

// Retry releases the last version again, from the first wave. Members that have it already count as done.
// If the workloads have gone back to the version before, it releases that one, provided that some member does not run it.
type Retry struct{}

func (Retry) apply(s CommandSnapshot, asked *v1alpha1.FleetControl) (string, error) {
	g := grid{s.Fleet.Status}
	release := s.Fleet.Status.Release
	version := release.RetryVersion()
	switch {
	case release.Withdrawn && (g.leftBehind() == nil || s.Seen.Status.Release.RetryVersion() != version):
		return "", s.refuse("cannot release version %s again, because the workloads have gone back to %s; apply its manifests again", release.Version, release.Previous)
	case (release.Forward() && !asked.Abort && !asked.Revert) || (release.Outcome == v1alpha1.OutcomeSucceeded && len(release.Skipped) == 0 && g.leftBehind() == nil):
		return "", s.refuse("has no failed or skipped release to retry")
	case g.edited(version) != nil:
		// A retry would release the template that has failed, and not the one that the user sees.
		return "", s.refuse("cannot release version %s again, because the pod template of %s has changed since it arrived; give every member a new version, or apply the manifests of %[1]s again",
			version, g.memberTitle(*g.edited(version)))
	default:
		asked.Retry = true
		return fmt.Sprintf("Releasing version %s of fleet/%s again", version, s.Fleet.Name), nil
	}
}

// Hints returns the commands that apply to a Fleet now. The one that moves it on comes first.
func Hints(fleet *v1alpha1.Fleet) (hints []control.Hint) {
	release := fleet.Status.Release
	add := func(applies bool, purpose, verb, flags string) {
		if applies {
			hints = append(hints, control.Hint{Purpose: purpose, Command: fmt.Sprintf("sluice %s fleet/%s -n %s --release %s%s", verb, fleet.Name, fleet.Namespace, release.ID, flags)})
		}
	}
	switch {
	case release == nil:
	case release.Forward() && paused(fleet):
		add(true, "To resume", "promote", "")
	case release.Forward():
		add(release.Stage == v1alpha1.FleetApproving, "To approve", "promote", fmt.Sprintf(" --wave %d", release.Wave))
		add(release.BakeUntil != nil, "To end the bake", "promote", "")
		add(len(Gates(fleet)) > 0, "To promote the waiting members", "promote", "")
	default:
		add(fleet.Status.Phase == v1alpha1.PhaseAborted, "To try again", "retry", "")
		add(release.Halts(), "To take the promoted members back", "abort", " --revert")
	}
	add(release.Forward(), "To abort", "abort", "")
	return hints
}
