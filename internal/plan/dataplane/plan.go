package dataplane

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Reasons of the events on a Pod, for all three kinds.
const (
	ReasonCreated = "CreatedDataplane"
	ReasonUpdated = "UpdatedDataplane"
	ReasonFailed  = "FailedToGenerateDataplane"
)

const (
	// cacheDelay is how long a write may take to show in the Index before it is made again.
	cacheDelay = time.Second
	// refusalBackoff is how long to wait after a write that would be refused again.
	refusalBackoff = 30 * time.Second
)

// Task is what to do for one Pod: a write, a warning, or both.
type Task struct {
	// Pod is nil when the Index knows of none that asks for an object.
	Pod     *workload.Pod
	Write   *write.Request
	Warning *write.Event
	// Withdraws is true when the write takes the Pod out of a Service's ready endpoints.
	Withdraws bool
	// Panic is set, with a warning, when the Pod has run into a bug.
	Panic *panics.Error
}

// Current reports whether a task was planned from a Pod as it now is.
func (t Task) Current(pod *workload.Pod) bool {
	pod = meshPod(pod)
	if pod == nil || t.Pod == nil {
		return pod == t.Pod
	}
	return pod.ResourceVersion == t.Pod.ResourceVersion
}

// Due reports whether a namespace has a task now, and otherwise when it will, if ever.
func (x *Index) Due(namespace string, now time.Time) (due bool, at time.Time) {
	at = x.scan(namespace, now, func(*member, Task) bool {
		due = true
		return false
	})
	return due, at
}

// Take returns up to limit tasks of a namespace. It does not return the same ones again until their writes have had time to show.
func (x *Index) Take(namespace string, limit int, now time.Time) []Task {
	var tasks []Task
	x.scan(namespace, now, func(m *member, task Task) bool {
		m.notBefore = now.Add(cacheDelay)
		if task.Warning != nil {
			m.warned = task.Warning.Message + string(m.pod.UID)
		}
		tasks = append(tasks, task)
		return len(tasks) < limit
	})
	return tasks
}

// Failed returns the warning for a write that has failed, if there is a Pod to warn. It delays the next attempt at a write
// that was refused.
func (x *Index) Failed(task Task, cause error, refused bool, now time.Time) []write.Event {
	x.update(task.Write.Namespace, func(s *namespaceState) {
		if m := s.members[task.Write.Name]; m != nil && refused {
			m.notBefore = now.Add(refusalBackoff)
		}
	})
	if task.Pod == nil {
		return nil
	}
	return []write.Event{warning(task.Pod, task.Write.Kind, cause)}
}

func warning(pod *workload.Pod, kind write.Kind, cause error) write.Event {
	return write.Warning(write.Pod, pod, ReasonFailed, "Cannot create or update the %s of Pod %s: %s", kind.Name, pod.Name, text.Line(cause.Error(), 600))
}

// scan visits the tasks of a namespace until told to stop, and returns when the first delayed one is due.
func (x *Index) scan(namespace string, now time.Time, visit func(*member, Task) (more bool)) (next time.Time) {
	x.mu.Lock()
	defer x.mu.Unlock()
	s := x.namespaces[namespace]
	if s == nil {
		return next
	}
	if s.version != x.version {
		for name, m := range s.members {
			if c := m.desired.content; c != nil && x.meshes[c.mesh] != nil && x.meshes[c.mesh].version > s.version {
				s.dirty[name] = true
			}
		}
		s.version = x.version
	}
	for name := range s.dirty {
		m := s.members[name]
		if now.Before(m.notBefore) {
			if next.IsZero() || m.notBefore.Before(next) {
				next = m.notBefore
			}
		} else if task := x.containedTaskOf(s, m); task.Write == nil && task.Warning == nil {
			delete(s.dirty, name)
		} else if !visit(m, task) {
			break
		}
	}
	return next
}

// containedTaskOf is taskOf, except that a member that runs into a bug keeps its objects as they are, and is warned once.
func (x *Index) containedTaskOf(s *namespaceState, m *member) (task Task) {
	caught := m.panic
	if caught == nil {
		caught = panics.Catch(func() { task = x.taskOf(s, m) })
	}
	if caught != nil && m.pod != nil {
		kind, _ := RoleOf(m.pod)
		if event := warning(m.pod, kind, caught); m.warned != event.Message+string(m.pod.UID) {
			return Task{Pod: m.pod, Warning: &event, Panic: caught}
		}
	}
	return task
}

func (x *Index) taskOf(s *namespaceState, m *member) Task {
	task, w := Task{Pod: m.pod}, m.desired
	for _, kind := range Kinds {
		if object := m.objects[kind]; OwnedByPod(object) && (kind != w.kind || workload.Owner(object) != m.pod.UID) {
			if object.GetDeletionTimestamp() == nil {
				task.Write = new(write.Delete(kind, object, "follow its Pod"))
			}
			if task.Write != nil || kind == w.kind {
				return task
			}
		}
	}
	object := m.objects[w.kind]
	switch {
	case w.content == nil:
	case object != nil && !OwnedByPod(object):
		w.problem = fmt.Errorf("a %s with that name already exists and does not belong to the Pod; delete it", w.kind.Name)
	case object == nil && (w.problem != nil || s.terminating):
	default:
		task.Write = x.writeOf(m, object)
		task.Withdraws = slices.ContainsFunc(contentOf(object).networking.Inbound, func(was v1alpha1.Inbound) bool {
			return was.State == v1alpha1.InboundReady && !slices.ContainsFunc(w.content.networking.Inbound, func(is v1alpha1.Inbound) bool {
				return is.State == was.State && is.Tags[v1alpha1.TagService] == was.Tags[v1alpha1.TagService]
			})
		})
	}
	if w.problem == nil {
		m.warned = ""
	} else if event := warning(m.pod, w.kind, w.problem); m.warned != event.Message+string(m.pod.UID) {
		task.Warning = &event
	}
	return task
}

// OwnedByPod reports whether an object is one that Sluice keeps. Any other follows no Pod, and is not to be trusted.
func OwnedByPod(object metav1.Object) bool {
	if object == nil {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && owner.Kind == write.Pod.Name && owner.Name == object.GetName()
}

// writeOf returns the write that gives a member's object its content, or nil when it has it.
func (x *Index) writeOf(m *member, object metav1.Object) *write.Request {
	kind, wanted := m.desired.kind, *m.desired.content
	wanted.networking.Outbound = x.outbounds(m)
	if object != nil && reflect.DeepEqual(wanted, contentOf(object)) {
		return nil
	}
	if object == nil {
		owners := write.Pod.Controller(m.pod)
		owners[0].BlockOwnerDeletion = nil
		request := write.Create(kind, metav1.ObjectMeta{Namespace: m.pod.Namespace, Name: m.pod.Name, OwnerReferences: owners}, wanted.fields(kind), "describe its Pod")
		request.Event = new(write.Normal(write.Pod, m.pod, ReasonCreated, "Created %s %s", kind.Name, m.pod.Name))
		return &request
	}
	request := write.Patch(kind, object, nil, nil, "follow its Pod")
	maps.Copy(request.Body, wanted.fields(kind))
	request.Event = new(write.Normal(write.Pod, m.pod, ReasonUpdated, "Updated %s %s", kind.Name, m.pod.Name))
	return &request
}

func (x *Index) outbounds(m *member) []v1alpha1.Outbound {
	d := x.meshes[m.desired.content.mesh]
	if d == nil {
		return nil
	}
	if d.sorted == nil {
		d.sorted = slices.SortedFunc(maps.Keys(d.offers), func(a, b offer) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Port, b.Port), cmp.Compare(a.instance, b.instance))
		})
	}
	var outbounds []v1alpha1.Outbound
	for _, o := range d.sorted {
		if (o.instance == m.pod.Name && o.Namespace == m.pod.Namespace) || (m.desired.reachable != nil && !m.desired.reachable(o)) {
			continue
		}
		tags := map[string]string{v1alpha1.TagService: o.Tag()}
		if o.instance != "" {
			tags[v1alpha1.TagInstance] = o.instance
		}
		outbounds = append(outbounds, v1alpha1.Outbound{Address: o.address, Port: o.port, Tags: tags})
	}
	return outbounds
}
