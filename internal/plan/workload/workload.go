// Package workload holds compact views of workloads and their pods, which informers can
// cache and planners can read, and the Driver that each kind of workload implements.
package workload

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// ChangeCauseAnnotation is the user's note on why a template changed.
const ChangeCauseAnnotation = "kubernetes.io/change-cause"

// Kinds are the kinds of workload that a Rollout can release.
var Kinds = []write.Kind{write.Deployment, write.StatefulSet}

// Ref names a workload within a namespace.
type Ref struct {
	Kind write.Kind
	Name string
}

// RefTo returns the workload with a name and one of Kinds. With no kind, it is a Deployment.
func RefTo[Name ~string](kind string, name Name) Ref {
	if kind == write.StatefulSet.Name {
		return Ref{write.StatefulSet, string(name)}
	}
	return Ref{write.Deployment, string(name)}
}

// String names the workload for people, as in "Deployment web".
func (r Ref) String() string { return r.Kind.Name + " " + r.Name }

// Argument names it for kubectl, as in "deployment/web".
func (r Ref) Argument() string { return strings.ToLower(r.Kind.Name) + "/" + r.Name }

// Held is the word for it while its controller replaces no pod.
func (r Ref) Held() string {
	if r.Kind == write.StatefulSet {
		return "held by its partition"
	}
	return "paused"
}

// ResumeCommand is the command that lets its own controller roll out its template.
func (r Ref) ResumeCommand() string {
	if r.Kind == write.StatefulSet {
		return "kubectl patch " + r.Argument() + ` -p '{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}'`
	}
	return "kubectl rollout resume " + r.Argument()
}

// UniqueName differs for a Deployment and a StatefulSet that have the same name.
func (r Ref) UniqueName() string {
	if r.Kind == write.StatefulSet {
		return r.Name + ".statefulset"
	}
	return r.Name
}

// Workload is a view of a Deployment or a StatefulSet.
type Workload struct {
	metav1.ObjectMeta
	Kind     write.Kind
	Replicas int32
	// Paused is true while its own controller starts no pod of a new template.
	Paused   bool
	Selector metav1.LabelSelector
	Template Template
	// ProgressDeadline is the user's, also while Sluice has switched it off.
	ProgressDeadline time.Duration
	// AppliedAt is when Helm or Flux last changed it, if either has.
	AppliedAt       time.Time
	MinReadySeconds int32
	// MaxUnavailable is how many of its pods a rolling update may do without, beside any that it is replacing.
	MaxUnavailable int32
	// Observed is true when its own controller has seen this generation.
	Observed  bool
	Available int32

	// DeadlineOff is true while Sluice has switched a Deployment's progress deadline off.
	DeadlineOff bool
	// DeadlineFree is true where a tool that waits applies the Deployment, and none would take another deadline for drift.
	DeadlineFree bool
	// Stateful is the zero value, unless the workload is a StatefulSet.
	Stateful Stateful
}

func newWorkload(kind write.Kind, meta metav1.ObjectMeta, replicas *int32, selector *metav1.LabelSelector, template Template) *Workload {
	w := &Workload{ObjectMeta: compact(meta), Kind: kind, Replicas: ptr.Deref(replicas, 1), Selector: ptr.Deref(selector, metav1.LabelSelector{}), Template: template}
	w.ManagedFields = meta.ManagedFields
	for _, entry := range meta.ManagedFields {
		if (write.IsHelm(entry) || write.IsFlux(entry)) && entry.Time != nil && entry.Time.After(w.AppliedAt) {
			w.AppliedAt = entry.Time.Time
		}
	}
	return w
}

// Decode makes a view of an unstructured workload of a kind.
func Decode(kind write.Kind, object map[string]any) (*Workload, error) {
	if kind == write.StatefulSet {
		return DecodeStatefulSet(object)
	}
	return DecodeDeployment(object)
}

// Ref returns its kind and its name.
func (w *Workload) Ref() Ref { return Ref{w.Kind, w.Name} }

// AdoptedBy is the UID of the Rollout whose mark the workload carries, if any.
func (w *Workload) AdoptedBy() types.UID { return types.UID(w.Labels[v1alpha1.LabelRolloutUID]) }

// Component returns the reference to the Component that applies the workload, or nil.
func (w *Workload) Component() *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(w); owner != nil && owner.Kind == "Component" && strings.HasPrefix(owner.APIVersion, v1alpha1.GroupVersion.Group+"/") {
		return owner
	}
	return nil
}

// Identity is what finds the workload's history, even after it has been deleted.
func (w *Workload) Identity() v1alpha1.AdoptedWorkload {
	identity := v1alpha1.AdoptedWorkload{Name: w.Name, UID: w.UID}
	if w.Kind == write.StatefulSet {
		identity.Kind = w.Kind.Name
	}
	if component := w.Component(); component != nil {
		identity.ComponentUID = component.UID
	}
	return identity
}

// Lifted reports whether a person has exempted the workload from the hold.
func (w *Workload) Lifted() bool { return w.Labels[v1alpha1.LabelHold] == v1alpha1.HoldLifted }

// Owner returns the UID of an object's controller, or nothing.
func Owner(object metav1.Object) types.UID {
	if ref := metav1.GetControllerOfNoCopy(object); ref != nil {
		return ref.UID
	}
	return ""
}

func compact(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta.ManagedFields = nil
	delete(meta.Annotations, corev1.LastAppliedConfigAnnotation)
	return meta
}
