package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// SettleTime is how long the pod template and the listed objects must stay as they are before Sluice acts on a change.
// An apply writes them moments apart, in any order, and should start one release.
const SettleTime = 3 * time.Second

// Snapshot is a Rollout's configuration, and all that may use a copy of it.
type Snapshot struct {
	Rollout *v1alpha1.Rollout
	// Driver has the Rollout's workload.
	Driver    workload.Driver
	Revisions []Revision
	// Pods are those that have the workload's LabelConfig, including any that are shutting down.
	Pods []*workload.Pod
	// Originals are the listed objects that exist, and Copies are all of the workload's.
	Originals, Copies []*Object
	// OtherCopies are other workloads' copies of the listed ConfigMaps. Without them a plan may call a copy lost, so it only shows that work is due.
	OtherCopies []*Object
	// Contents holds what the last plan has asked for in Read.
	Contents map[v1alpha1.ConfigRef]Content
	// PolicyInstalled is true if the cluster has the admission policy that points pods at copies.
	PolicyInstalled bool
	// SecretsAllowed is true if the worker may copy Secrets.
	SecretsAllowed bool
}

// Revision is what matters here about a revision.
type Revision struct {
	Template workload.Template
	// Passed is true if it has ever been stable.
	Passed bool
}

// Plan is what to do next.
type Plan struct {
	// Read lists the objects whose content the planner needs. If there are any, the rest of the plan is empty.
	Read []*Object
	// Status is to be stored before the writes are made. It tells a collection of garbage which copies are about to be used.
	Status *v1alpha1.ConfigStatus
	// Events are to be recorded when the status has been stored.
	Events []write.Event
	// Writes are independent of each other. After making them, decide again.
	Writes []write.Request
	// WakeAt is when the same snapshot would give another plan, if ever.
	WakeAt time.Time
}

// ChangesStatus reports whether the plan has a status to store.
func (p Plan) ChangesStatus(rollout *v1alpha1.Rollout) bool {
	return !equality.Semantic.DeepEqual(p.Status, rollout.Status.Config)
}

// Idle reports whether there is nothing to do.
func (p Plan) Idle(rollout *v1alpha1.Rollout) bool {
	return len(p.Read) == 0 && len(p.Writes) == 0 && !p.ChangesStatus(rollout)
}

// planner works out one plan.
type planner struct {
	Snapshot
	Plan
	workload *workload.Workload
	now      metav1.MicroTime
	stored   v1alpha1.ConfigStatus
	// used holds the versions that the template, a pod or a revision names.
	used []v1alpha1.ConfigVersion
}

// Decide returns the plan for a Rollout's configuration.
func Decide(s Snapshot, now time.Time) Plan {
	w := s.Driver.Workload()
	if w == nil || w.DeletionTimestamp != nil || w.AdoptedBy() != s.Rollout.UID || (!Applies(s.Rollout, w) && len(s.Copies) == 0) {
		if s.Rollout.DeletionTimestamp != nil {
			// A write of its status would only get in the way of its removal.
			return Plan{Status: s.Rollout.Status.Config}
		}
		return Plan{}
	}
	p := &planner{Snapshot: s, workload: w, now: metav1.NewMicroTime(now.Truncate(time.Microsecond))}
	if s.Rollout.Status.Config != nil {
		p.stored = *s.Rollout.Status.Config
	}
	p.used = p.usedVersions()
	p.observe()
	if len(p.Read) == 0 {
		p.keepCopies()
		p.settle()
	}
	if len(p.Read) > 0 {
		return Plan{Read: p.Read}
	}
	if p.stored.Reason == reasonRefused && len(p.Writes) > 0 && p.Status.Reason == "" {
		p.Status.Reason, p.Status.Message = p.stored.Reason, p.stored.Message
	}
	return p.Plan
}

const reasonRefused = "ConfigWriteRefused"

// Refused returns the plan to follow when one of a plan's writes keeps failing. The problem stays in status for as long as writes are due.
func Refused(plan Plan, cause error) Plan {
	status, problem := plan.Status.DeepCopy(), stall.Problemf(reasonRefused, "%v", cause)
	if status.Reason == "" || status.Reason == reasonRefused {
		status.Reason, status.Message = problem.Reason, problem.Message
	}
	return Plan{Status: status}
}

// content returns an object's content. If that has not been read, it asks for it, and the plan is then discarded.
func (p *planner) content(o *Object) Content {
	content, read := p.Contents[o.Ref()]
	if !read {
		p.Read = append(p.Read, o)
	}
	return content
}

// settle brings the stamp up to date, once the template and the listed objects have stopped changing.
func (p *planner) settle() {
	w, status := p.workload, p.Status
	if end := status.ChangedAt.Add(SettleTime); Applies(p.Rollout, w) && p.now.Time.Before(end) {
		p.WakeAt = end
		return
	}
	if problem := cmp.Or(p.setupProblem(), p.missingObject()); problem != nil {
		status.Reason, status.Message = problem.Reason, problem.Message
		return
	}
	copies, seen := p.wantedStamp()
	if maps.Equal(copies, w.Template.Copies) && maps.Equal(seen, w.SeenConfig()) {
		status.Settled = true
		return
	}
	if p.mayStamp() && p.prepareCopies(copies) {
		p.Writes = append(p.Writes, p.Driver.Stamp(copies, seen))
	}
}

// mayStamp is false while the workload is not Sluice's to change. Before its adoption has ended, a pause could stop its own rolling update.
func (p *planner) mayStamp() bool {
	w, rollout, named := p.workload, p.Rollout, p.Rollout.Spec.WorkloadRef
	return rollout.DeletionTimestamp == nil && workload.RefTo(named.Kind, named.Name) == w.Ref() && !w.Lifted() && p.Driver.Problem() == nil && (rollout.Status.Stable != nil || w.Paused)
}

// wantedStamp returns the copies that the template should name, and the present content of the listed objects.
//
// An object's version in the stamp changes only when that object differs from what has been seen, so an undo lasts. Admission
// ends an undo by removing that record. A template that has been stable does not even gain or lose an entry by itself,
// because an undo to it would then start another release.
func (p *planner) wantedStamp() (copies, seen workload.Versions) {
	template, before := p.workload.Template, p.workload.SeenConfig()
	copies, seen = workload.Versions{}, versionsOf(p.Status)
	hasBeenStable := slices.ContainsFunc(p.Revisions, func(r Revision) bool { return r.Passed && r.Template.Equal(template) })
	for _, known := range []workload.Versions{seen, template.Copies} {
		for ref := range known {
			version, wanted := template.Copies[ref], ""
			if template.ConfigUses[ref] != workload.Unused {
				wanted = seen[ref]
			}
			if seen[ref] != before[ref] || (!hasBeenStable && (version == "" || wanted == "")) {
				version = wanted
			}
			if version != "" {
				copies[ref] = version
			}
		}
	}
	return copies, seen
}

func (p *planner) setupProblem() *stall.Problem {
	switch spec := p.Rollout.Spec.Config; {
	case len(p.Status.Objects) > 0 && !p.PolicyInstalled:
		return stall.Problemf("ConfigPolicyMissing", "spec.config needs the MutatingAdmissionPolicy %s, which this cluster does not have. "+
			"If the cluster serves MutatingAdmissionPolicy, upgrade Sluice's chart with hold.policy=Auto, or run `sluice install --crds`. "+
			"If it does not, enable that API, or remove spec.config", PolicyName)
	case len(spec.Secrets) > 0 && !p.SecretsAllowed:
		return stall.Problemf("ConfigSecretsNotAllowed", "spec.config.secrets lists %s, but the worker may not copy Secrets; "+
			"upgrade Sluice's chart with config.secrets=true, or remove spec.config.secrets", spec.Secrets[0])
	default:
		return nil
	}
}

// missingObject allows an object to be missing if every reference to it is optional. That is content like any other.
func (p *planner) missingObject() *stall.Problem {
	for _, o := range p.Status.Objects {
		switch use := p.workload.Template.ConfigUses[o.ConfigRef]; {
		case o.Version != v1alpha1.ConfigAbsent:
		case use == workload.Required:
			return stall.Problemf("ConfigNotFound", "%s does not exist; create it, or remove it from %s", o.ConfigRef, fieldOf(o.Kind))
		case use == workload.Unused:
			return stall.Problemf("ConfigNotFound", "%s does not exist, and the pod template does not use it; correct its name in %s, or remove it", o.ConfigRef, fieldOf(o.Kind))
		}
	}
	return nil
}

func fieldOf(kind v1alpha1.ConfigKind) string {
	if kind == v1alpha1.KindSecret {
		return "spec.config.secrets"
	}
	return "spec.config.configMaps"
}
