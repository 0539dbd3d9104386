package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	var parsed T
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &parsed))
	return &parsed
}

// shop returns a Fleet of two waves, with some fields in the record of its release r-2.
func shop(t *testing.T, release string) *v1alpha1.Fleet {
	t.Helper()
	return parse[v1alpha1.Fleet](t, `{metadata: {name: shop}, status: {rollouts: [[web]], waves: [{clusters: [eu]}, {clusters: [us]}],
		clusters: [{name: eu, wave: 1}, {name: us, wave: 2}], release: {id: r-2, number: 2, version: "2", previous: "1", `+release+"}}}")
}

func TestWhatACommandAsksOfARelease(t *testing.T) {
	const (
		releasing = "stage: Releasing, wave: 1"
		approving = "stage: Approving, wave: 2"
		baking    = `stage: Baking, wave: 1, bakeUntil: "2027-01-01T13:00:00Z"`
		succeeded = "stage: Finished, wave: 3, outcome: Succeeded"
		reverted  = "stage: Finished, wave: 1, outcome: Reverted"
		halted    = "stage: Finished, wave: 1, outcome: Halted"
	)
	for _, c := range []struct {
		release        string
		command        Command
		asks, refusing string
	}{
		{release: releasing, command: Pause{}, asks: "pause: true"},
		{release: reverted, command: Pause{}, refusing: "has no release in progress"},
		{release: "stage: Reverting", command: Pause{}, refusing: "is taking version 2 back"},

		{release: approving, command: Promote{}, asks: "approveWave: 2"},
		{release: approving + ", paused: true", command: Promote{}, asks: "pause: false"},
		{release: baking, command: Promote{}, asks: "endBake: 1"},
		{release: releasing, command: Promote{}, refusing: "is not waiting for promotion"},

		// A pipeline names its wave. It may then be repeated, and ends neither a bake nor a person's pause.
		{release: approving + ", paused: true", command: Promote{Wave: 2}, asks: "approveWave: 2"},
		{release: baking, command: Promote{Wave: 2}, refusing: "is not yet waiting for the approval of wave 2"},
		{release: succeeded, command: Promote{Wave: 2}},
		{release: reverted, command: Promote{Wave: 1}, refusing: "has no release in progress"},
		{release: approving, command: Promote{Wave: 3}, refusing: "has no wave 3"},
		{release: baking + ", paused: true", command: PromoteFull{}, asks: "promoteFull: true, pause: false"},

		{release: releasing, command: Skip{Targets: []string{"us", "eu/web", "us"}}, asks: "skip: [us, eu/web]"},
		{release: releasing, command: Skip{Targets: []string{"ap"}}, refusing: `has no cluster "ap"`},
		{release: releasing, command: Skip{Targets: []string{"eu/cart"}}, refusing: `has no Rollout "cart"`},

		{release: releasing, command: Abort{}, asks: "abort: true"},
		{release: succeeded, command: Abort{}, refusing: "to take version 2 back in every cluster, add --revert"},
		{release: succeeded, command: Abort{Revert: true}, asks: "revert: true"},
		{release: halted, command: Abort{}},
		{release: halted, command: Abort{Revert: true}, asks: "revert: true"},
		{release: reverted, command: Abort{Revert: true}},

		{release: reverted, command: Retry{}, asks: "retry: true"},
		{release: succeeded + ", skipped: [us]", command: Retry{}, asks: "retry: true"},
		{release: succeeded, command: Retry{}, refusing: "has no failed or skipped release"},
		{release: reverted + ", withdrawn: true", command: Retry{}, refusing: "the workloads have gone back to 1"},
	} {
		fleet := shop(t, c.release)
		decision, err := Ask(CommandSnapshot{Fleet: fleet, Seen: fleet, Requester: control.Requester{At: noon}}, c.command)
		switch {
		case c.refusing != "":
			require.ErrorContains(t, err, c.refusing, "%+v", c)
			assert.Nil(t, decision.Write)
		case c.asks == "":
			require.NoError(t, err, "%+v", c)
			assert.Nil(t, decision.Write, "%+v", c)
		default:
			require.NoError(t, err, "%+v", c)
			asked := asked(t, decision)
			assert.NotEmpty(t, asked.Log, "%+v", c)
			asked.Log = nil
			assert.Equal(t, parse[v1alpha1.FleetControl](t, "{release: r-2, "+c.asks+"}"), asked, "%+v", c)
		}
	}
}

func TestARetryOfThePreviousVersionIsOnlyForSomebodyWhoHasSeenTheRevert(t *testing.T) {
	fleet := shop(t, "stage: Finished, outcome: Reverted, withdrawn: true")
	fleet.Status.Clusters[1].Members = []v1alpha1.MemberStatus{{State: v1alpha1.MemberNotStarted, Version: "1", Outdated: true}}
	decision, err := Ask(CommandSnapshot{Fleet: fleet, Seen: fleet}, Retry{})
	require.NoError(t, err)
	assert.Equal(t, "Releasing version 1 of fleet/shop again", decision.Message)

	_, err = Ask(CommandSnapshot{Fleet: fleet, Seen: shop(t, "stage: Finished, outcome: Reverted")}, Retry{})
	assert.ErrorContains(t, err, "cannot release version 2 again")
}

func asked(t *testing.T, decision control.Decision) *v1alpha1.FleetControl {
	t.Helper()
	var patched v1alpha1.Fleet
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(decision.Write.Body, &patched))
	return patched.Spec.Control
}

func TestACommandMeansOnlyWhatWasSeenWhenItWasGiven(t *testing.T) {
	ask := func(fleet, seen *v1alpha1.Fleet) (control.Decision, error) {
		return Ask(CommandSnapshot{Fleet: fleet, Seen: seen, Requester: control.Requester{At: noon}}, Promote{})
	}
	decision, err := ask(shop(t, "stage: Approving, wave: 2"), shop(t, "stage: Approving, wave: 1"))
	require.NoError(t, err)
	assert.EqualValues(t, 1, asked(t, decision).ApproveWave, "two people who approve wave 1 at once must not approve wave 2")

	earlier := shop(t, "stage: Approving, wave: 2")
	earlier.Status.Release.ID = "r-1"
	_, err = ask(shop(t, "stage: Approving, wave: 2"), earlier)
	assert.ErrorContains(t, err, "is at release r-2, not r-1")
}
