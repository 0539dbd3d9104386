// Package fleet decides how a Fleet's release goes over its waves and groups.
//
// The hub's planner (Decide) keeps the position in the Fleet's status, and derives one order for each cluster from it.
// In a cluster, Assign turns that order into one for each member, and ReportOn says how they stand. An Exchange decides
// when to ask which cluster, and when the hub has heard enough to plan again. The Fleet workflow and the simulator both run one.
package fleet

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/text"
)

// The types here pass through Temporal. They hold names, numbers and messages, and never a manifest.

// Subject is what the orders to all clusters have in common.
type Subject struct {
	// Fleet has its namespace and its cluster filled in.
	Fleet    v1alpha1.FleetRef `json:"fleet"`
	Release  int64             `json:"release,omitempty"`
	Version  string            `json:"version,omitempty"`
	Previous string            `json:"previous,omitempty"`
	Groups   []v1alpha1.Group  `json:"groups,omitempty"`
	// Waves is a digest of which cluster is in which wave.
	Waves string `json:"waves,omitempty"`
	// Cause says why the release has been halted or reverted.
	Cause string `json:"cause,omitempty"`
}

// Digest identifies what a report is about. A report with another digest says nothing about the members that the hub has in mind.
func (s Subject) Digest() string {
	return names.Digest(8, fmt.Sprint(s.Release), s.Version, fmt.Sprint(s.Groups), s.Waves)
}

// Members returns the Rollouts in their order, without the groups.
func (s Subject) Members() []v1alpha1.RolloutName { return slices.Concat(s.Groups...) }

// ClusterOrder is what the hub wants of one cluster.
type ClusterOrder struct {
	Cluster v1alpha1.ClusterName `json:"cluster"`
	Epoch   int64                `json:"epoch,omitempty"`
	// Action applies to every member, except that Release applies only to the first Granted groups, and Revert to one group after another.
	Action  v1alpha1.OrderAction `json:"action,omitempty"`
	Granted int32                `json:"granted,omitempty"`
	Pause   bool                 `json:"pause,omitempty"`
	Promote []v1alpha1.Gate      `json:"promote,omitempty"`
	// Skipped members get no grant, and no revert waits for them.
	Skipped []v1alpha1.RolloutName `json:"skipped,omitempty"`
	// Unreverted holds the numbers of earlier releases that members must take back before they follow this order.
	Unreverted []int64 `json:"unreverted,omitempty"`
}

// Request is one visit of the hub to a cluster.
type Request struct {
	Subject
	ClusterOrder
	// ReadOnly asks for a report, and stores no order.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Problem, in place of an order, tells the Rollouts that name the Fleet why it will not release them.
	Problem string `json:"problem,omitempty"`
}

// Title says what a request does, for people.
func (r Request) Title() string {
	what := "report"
	switch {
	case r.Problem != "":
		what = "not in this Fleet"
	case r.ReadOnly || r.Release == 0:
	case r.Action == v1alpha1.OrderRevert:
		what = "revert version " + r.Version
	case r.Action.Stops():
		what = "abort the canaries of version " + r.Version
	case r.Pause:
		what = "pause version " + r.Version
	case r.Granted > 0:
		what = fmt.Sprintf("release version %s of %s", r.Version, text.List(r.Groups[r.Granted-1]))
	case r.Action == v1alpha1.OrderRelease:
		what = "hold version " + r.Version
	}
	return string(r.Cluster) + ": " + what
}

// Report is a cluster's answer to a Request.
type Report struct {
	Cluster v1alpha1.ClusterName `json:"cluster"`
	// Subject is the digest of the request's, and Epoch the epoch of the order that the cluster has stored, if the request had one.
	Subject string `json:"subject"`
	Epoch   int64  `json:"epoch,omitempty"`
	// Version is the one that all members show, if they agree.
	Version string                  `json:"version,omitempty"`
	Members []v1alpha1.MemberStatus `json:"members,omitempty"`
	// Latest is the furthest order that any member has, with the highest epoch that any has.
	Latest v1alpha1.Order `json:"latest,omitzero"`
	// Behind is true while a member is still taking an earlier release back.
	Behind bool `json:"behind,omitempty"`
	// PromotedFor is how long ago the last member was promoted, if any was. It is no time of day, because the two clusters' clocks may differ.
	PromotedFor *time.Duration `json:"promotedFor,omitempty"`
}

// Observation is what an Exchange has learnt since the hub last planned.
type Observation struct {
	// UID and Epoch are the Fleet's, as they were then. If they do not fit now, the Fleet is new or has been restored, and its status may be out of date.
	UID   types.UID `json:"uid,omitempty"`
	Epoch int64     `json:"epoch,omitempty"`
	// Known is the epoch up to which the Exchange has the orders.
	Known   int64                  `json:"known,omitempty"`
	Reports []Report               `json:"reports,omitempty"`
	Silent  []v1alpha1.ClusterName `json:"silent,omitempty"`
	// Unread is true if a cluster may have news that is not among the reports. The release may then only be turned back.
	Unread bool `json:"unread,omitempty"`
	// TemporalDown is true if the hub's worker cannot reach Temporal, and therefore no other cluster.
	TemporalDown bool `json:"temporalDown,omitempty"`
}

// Directive is the hub's answer to an Observation.
type Directive struct {
	// UID is empty if the Fleet does not exist.
	UID   types.UID `json:"uid,omitempty"`
	Epoch int64     `json:"epoch,omitempty"`
	// Survey is true if every cluster must be read before the release goes on.
	Survey  bool    `json:"survey,omitempty"`
	Subject Subject `json:"subject"`
	// Orders are those that are newer than the Exchange knows.
	Orders []PendingOrder `json:"orders,omitempty"`
	// Back is true if the release has been halted or reverted. Such orders wait for nothing.
	Back bool `json:"back,omitempty"`
	// Unlisted is the problem to tell a cluster that has no order.
	Unlisted string `json:"unlisted,omitempty"`
	// Awaited are the clusters that the release is waiting for. They are asked again from time to time, in case one has gone down.
	Awaited []v1alpha1.ClusterName `json:"awaited,omitempty"`
	// Moved is true if the release has changed its stage, and the hub should plan again.
	Moved bool `json:"moved,omitempty"`
	// AnswerTimeout is how long a cluster may take to answer before it counts as silent.
	AnswerTimeout time.Duration `json:"answerTimeout,omitempty"`
	// WaitFor is how long it is until the same reports give another plan, if ever.
	WaitFor  time.Duration `json:"waitFor,omitempty"`
	Progress Progress      `json:"progress"`
}

// OrderOf returns a cluster's order, or nil if the directive has none.
func (d Directive) OrderOf(cluster v1alpha1.ClusterName) *ClusterOrder {
	if at := slices.IndexFunc(d.Orders, func(order PendingOrder) bool { return order.Cluster == cluster }); at >= 0 {
		return &d.Orders[at].ClusterOrder
	}
	return nil
}

// PendingOrder is an order, with what the hub knows of its delivery.
type PendingOrder struct {
	ClusterOrder
	Acknowledged bool `json:"acknowledged,omitempty"`
	Silent       bool `json:"silent,omitempty"`
}

// Progress is where a Fleet stands, for its workflow to follow and to show.
type Progress struct {
	Phase v1alpha1.Phase `json:"phase,omitempty"`
	// Stage is FleetFinished if no release is under way.
	Stage v1alpha1.FleetStage `json:"stage"`
	Wave  int32               `json:"wave,omitempty"`
	// Title names the stage, and Message says what it waits for.
	Title   string `json:"title,omitempty"`
	Message string `json:"message,omitempty"`
	// Waves has a line for each wave.
	Waves []string `json:"waves,omitempty"`
}
