package release

import (
	"math"
	"strconv"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// keepDeadline switches the Deployment's progress deadline off, or on again. In hold mode Always the Deployment is paused at rest.
// The waits of Helm and Flux then take it for unfinished for ever, unless it has no deadline. A paused Deployment
// ignores its deadline anyway, and a label keeps the value for releases. It reports whether it has planned a write.
func (p *planner) keepDeadline(off bool) bool {
	d := p.Deployment
	var seconds, label any
	switch stored := d.Labels[v1alpha1.LabelProgressDeadline] != ""; {
	case off && d.DeadlineFree && !d.DeadlineOff:
		seconds, label = math.MaxInt32, strconv.Itoa(int(d.ProgressDeadline.Seconds()))
	case stored && (!off || !d.DeadlineOff):
		seconds = int(d.ProgressDeadline.Seconds())
	default:
		return false
	}
	p.write(write.PatchUsers(write.Deployment, d, write.Fields{"labels": write.Fields{v1alpha1.LabelProgressDeadline: label}},
		write.Fields{"progressDeadlineSeconds": seconds}, "set the progress deadline"))
	return true
}
