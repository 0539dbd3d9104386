package state

import (
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
)

// RevertDue reports whether the Rollout's Fleet has told it to take a promoted version back, and it can.
func (s *State) RevertDue() bool {
	m := s.Status.Fleet
	return m != nil && m.Order.Action == v1alpha1.OrderRevert && s.Named(m.Replaced) != nil && !control.KeepsVersion(s.Rollout)
}

// FleetCause says why the Rollout's Fleet has ended the release of a version.
func (s *State) FleetCause() string {
	order, verb := s.Status.Fleet.Order, "reverted"
	if order.Action == v1alpha1.OrderHalt {
		verb = "halted"
	}
	return fmt.Sprintf("%s has %s version %s, because %s", control.FleetTitle(s.Rollout), verb, order.Version, order.Cause)
}

// HeldByFleet is the report of a granted release that its Fleet has paused, or that may have missed an order.
func (s *State) HeldByFleet() Report {
	m, fleet := s.Status.Fleet, control.FleetTitle(s.Rollout)
	if m.Order.Pause {
		return Reportf(v1alpha1.PhasePaused, "PausedByFleet", "Version %s is paused with %s; resume it with %s", m.Order.Version, fleet, control.FleetCommand(s.Rollout, "promote"))
	}
	return Reportf(v1alpha1.PhaseProgressing, "AwaitingOrder", "Waiting for the latest order of %s about version %s, because the worker may have missed one", fleet, m.Order.Version)
}
