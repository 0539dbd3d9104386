package fleet

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

func TestOrdersThatArriveLateOrTwiceNeverUndoARevert(t *testing.T) {
	order := func(epoch, release int64, action v1alpha1.OrderAction) v1alpha1.Order {
		return v1alpha1.Order{Epoch: epoch, Release: release, Version: "2", Action: action}
	}
	revert := order(4, 2, v1alpha1.OrderRevert)
	// The last two come from a hub that has lost its status, and has counted its epochs up again.
	orders := []v1alpha1.Order{
		order(1, 2, v1alpha1.OrderHold), order(2, 2, v1alpha1.OrderRelease), order(3, 2, v1alpha1.OrderAwaitRevert),
		order(8, 1, v1alpha1.OrderRelease), order(4, 2, v1alpha1.OrderRelease), order(9, 2, v1alpha1.OrderRelease),
	}
	random := rand.New(rand.NewPCG(20, 2))
	for range 500 {
		rollout := parse[v1alpha1.Rollout](t, "{spec: {fleet: {name: shop}}}")
		deliver := func(order v1alpha1.Order) {
			if next := take(rollout, order); next != nil {
				rollout.Status.Fleet = next
			}
		}
		for range random.IntN(4) {
			deliver(orders[random.IntN(3)])
		}
		deliver(revert)
		late := slices.Clone(orders)
		random.Shuffle(len(late), func(i, j int) { late[i], late[j] = late[j], late[i] })
		for _, order := range late {
			deliver(order)
			require.Equal(t, v1alpha1.OrderRevert, rollout.Status.Fleet.Order.Action, "%v", late)
		}
		deliver(order(10, 3, v1alpha1.OrderRelease))
		require.Equal(t, v1alpha1.OrderRelease, rollout.Status.Fleet.Order.Action, "a retry is a new release")
	}
}
