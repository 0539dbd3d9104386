// Package activities holds Sluice's Temporal activities. Each is a thin layer over a controller in internal/engine.
//
// An activity takes a key, never a weight or a count: one that has timed out may
// still be running, and must act on the intent that it reads now. It returns a
// verdict, never a manifest. The one exception is an order from another cluster,
// which cannot be read again, and carries an epoch instead.
package activities

import "sluice.dev/sluice/internal/engine/reconcile"

// Key names an object or, with no name, a namespace.
type Key = reconcile.Key

// Set holds the activities of every controller.
type Set struct {
	Rollouts      *Rollouts
	Routings      *Routings
	Revisions     *Revisions
	Components    *Components
	Configs       *Configs
	Dataplanes    *Dataplanes
	Distributions *Distributions
	Analyses      *Analyses
	Notifications *Notifications
	Gateways      *Gateways
	ReleaseQueue  *ReleaseQueue

	Hub                *Hub
	Members            *Members
	FleetNotifications *FleetNotifications
}
