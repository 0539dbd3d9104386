package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

// visiting returns an Exchange that has just sent the clusters eu and us an order each.
func visiting(t *testing.T) *Exchange {
	t.Helper()
	x := NewExchange(Carried{})
	require.True(t, x.Ready(noon))
	x.Observe(noon)
	x.Follow(Directive{UID: "u", Epoch: 1, Subject: Subject{Fleet: v1alpha1.FleetRef{Name: "shop"}}, Orders: []PendingOrder{
		{ClusterOrder: ClusterOrder{Cluster: "eu", Epoch: 1}}, {ClusterOrder: ClusterOrder{Cluster: "us", Epoch: 1}},
	}}, noon)
	require.Len(t, x.Visits(noon), 2)
	return x
}

func reportOf(cluster v1alpha1.ClusterName, member v1alpha1.MemberStatus) Report {
	return Report{Cluster: cluster, Epoch: 1, Members: []v1alpha1.MemberStatus{member}}
}

func TestGoodNewsWaitsForTheOtherClustersUntilTheyAreSilent(t *testing.T) {
	x := visiting(t)
	x.Answer(reportOf("eu", v1alpha1.MemberStatus{State: v1alpha1.MemberReleased}), noon)
	assert.False(t, x.Ready(noon), "us may have failed")

	overdue := x.Deadline(noon)
	assert.Equal(t, DefaultAnswerTimeout, overdue.Sub(noon))
	require.True(t, x.Ready(overdue))
	seen := x.Observe(overdue)
	assert.False(t, seen.Unread)
	assert.Equal(t, []v1alpha1.ClusterName{"us"}, seen.Silent)
}

func TestAFailureAndARequestWaitForNobodyButCannotLeadToAGrant(t *testing.T) {
	for name, news := range map[string]func(*Exchange){
		"failure": func(x *Exchange) {
			x.Answer(reportOf("eu", v1alpha1.MemberStatus{State: v1alpha1.MemberFailed, Message: "its pods crash"}), noon)
		},
		"request": (*Exchange).Wake,
	} {
		x := visiting(t)
		news(x)
		require.True(t, x.Ready(noon), name)
		assert.True(t, x.Observe(noon).Unread, name)
	}
}

func TestManySignalsDuringAVisitCauseOneMore(t *testing.T) {
	x := visiting(t)
	x.Changed("eu", "eu", "eu")
	assert.Empty(t, x.Visits(noon))
	x.Answer(reportOf("eu", v1alpha1.MemberStatus{State: v1alpha1.MemberReleasing}), noon)
	assert.Len(t, x.Visits(noon.Add(time.Second)), 1)
	assert.Equal(t, []v1alpha1.ClusterName{"eu", "us"}, x.Carry().Changed, "the next run of the workflow must ask both again")
}
