package policy

import (
	"cmp"
	"slices"

	"sluice.dev/sluice/internal/plan/traffic/route"
)

// condition is what a controller says of the present generation of a policy.
type condition struct {
	controller, kind, reason, message string
	holds                             bool
}

var (
	// acceptance lists the types of condition that say whether a policy is in force.
	acceptance = []string{"Accepted", "ResolvedRefs", "Attached", "WaypointAccepted"}
	// undecided lists the reasons of a controller that has not got to the policy, or does not use its Service.
	undecided = []string{"Pending", "TargetNotFound"}
)

// conditionsOf reads both Gateway API's status, which has conditions for each ancestor, and a plain list of conditions.
func conditionsOf(status fields, generation int64) (conditions []condition) {
	for _, part := range append(route.List(status, "ancestors"), status) {
		for _, stored := range route.List(part, "conditions") {
			observed, _ := stored["observedGeneration"].(int64)
			c := condition{
				controller: route.String(part, "controllerName"), kind: route.String(stored, "type"),
				reason: route.String(stored, "reason"), message: route.String(stored, "message"), holds: stored["status"] == "True",
			}
			refuses := stored["status"] == "False" && !slices.Contains(undecided, c.reason)
			// Some controllers write no generation.
			if slices.Contains(acceptance, c.kind) && (observed == 0 || observed == generation) && (c.holds || refuses) {
				conditions = append(conditions, c)
			}
		}
	}
	return conditions
}

// Refusal returns a controller's words for why it refuses this copy though it accepts the original, if one does.
func (p *Policy) Refusal(original *Policy) string {
	for _, c := range p.conditions {
		same := func(o condition) bool { return o.controller == c.controller && o.kind == c.kind }
		accepted := slices.ContainsFunc(original.conditions, func(o condition) bool { return same(o) && o.holds })
		refusedToo := slices.ContainsFunc(original.conditions, func(o condition) bool { return same(o) && !o.holds && o.reason == c.reason })
		if !c.holds && accepted && !refusedToo {
			return cmp.Or(c.message, c.reason, c.kind+" is False")
		}
	}
	return ""
}

// Unanswered reports whether a controller has accepted the original, and none has answered for this copy.
func (p *Policy) Unanswered(original *Policy) bool {
	return len(p.conditions) == 0 && slices.ContainsFunc(original.conditions, func(c condition) bool { return c.holds })
}
