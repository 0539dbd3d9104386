package v1alpha1

import "cmp"

// Defaults are values for the fields that a Rollout leaves out.
type Defaults struct {
	// Steps are for a Rollout with no spec.steps. One that wants no steps says `steps: []`.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Steps []Step `json:"steps,omitempty"`
	// Confirm fills in each field that a Rollout's spec.confirm leaves out.
	// +optional
	Confirm Confirm `json:"confirm,omitzero"`
	// Judge fills in each field that a Rollout's spec.judge leaves out. Errors and latency go together, and so do warmUp and timeout.
	// +optional
	Judge Judge `json:"judge,omitzero"`
	// Standby is for a Rollout with a route and no spec.standby.
	// +optional
	Standby *Standby `json:"standby,omitempty"`
	// Notify is for a Rollout with no spec.notify. Its Secrets are read in each Rollout's own namespace.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Notify []Receiver `json:"notify,omitempty"`
}

// builtIn is what applies where neither a Rollout nor a ReleasePolicy says anything.
var builtIn = Defaults{Confirm: Confirm{Timeout: "10m", OnTimeout: OnTimeoutAbort, Settle: "30s", Evidence: PreferStrongest}}

// fillIn gives a spec the defaults that it leaves out.
func (s *RolloutSpec) fillIn(d Defaults) {
	if s.Steps == nil {
		s.Steps = d.Steps
	}
	if s.Notify == nil {
		s.Notify = d.Notify
	}
	if s.Traffic != nil || s.TrafficRoutingRef != "" {
		s.Standby = cmp.Or(s.Standby, d.Standby)
	}
	own := s.Confirm
	s.Confirm = Confirm{
		Timeout: cmp.Or(own.Timeout, d.Confirm.Timeout), OnTimeout: cmp.Or(own.OnTimeout, d.Confirm.OnTimeout), Drain: cmp.Or(own.Drain, d.Confirm.Drain),
		Settle: cmp.Or(own.Settle, d.Confirm.Settle), Register: cmp.Or(own.Register, d.Confirm.Register), Evidence: cmp.Or(own.Evidence, d.Confirm.Evidence),
	}
	judge := &s.Judge
	judge.Tripwire, judge.OnUndecided = cmp.Or(judge.Tripwire, d.Judge.Tripwire), cmp.Or(judge.OnUndecided, d.Judge.OnUndecided)
	judge.Prometheus = cmp.Or(judge.Prometheus, d.Judge.Prometheus)
	// The API server has checked each of these pairs as a whole.
	if judge.Errors == (Tolerance{}) && judge.Latency == (Tolerance{}) {
		judge.Errors, judge.Latency = d.Judge.Errors, d.Judge.Latency
	}
	if judge.WarmUp == "" && judge.Timeout == "" {
		judge.WarmUp, judge.Timeout = d.Judge.WarmUp, d.Judge.Timeout
	}
}
