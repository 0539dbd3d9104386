package dataplane

import (
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Index follows the cluster one object at a time, and knows which Pods need a look.
// That keeps the cost of a change apart from the size of the mesh. Each Set method takes
// nil for an object that has gone, and returns the namespaces that may now have work.
type Index struct {
	config Config

	mu     sync.Mutex
	spaces map[string]*space
	meshes map[string]*directory
	// nodes holds the address of each Node that has one.
	nodes map[string]string
	// version counts the changes of all directories.
	version int64
}

type space struct {
	mesh        string
	terminating bool
	services    map[string]*corev1.Service
	members     map[string]*member
	// dirty names the members whose object may be wrong.
	dirty map[string]bool
	// version is the Index's when the members' outbounds were last put in doubt.
	version int64
}

// member is a Pod that asks for an object, and the objects with its name.
type member struct {
	pod     *workload.Pod
	objects map[write.Kind]metav1.Object
	wish    wish
	// panic is set when the wish could not be worked out.
	panic *panics.Error
	// heldUntil keeps a write from being repeated before its result can have been seen.
	heldUntil time.Time
	warned    string
}

// directory is what the Pods of one mesh can call.
type directory struct {
	// offers counts the Pods behind each offer, and sorted lists the offers once that is asked for.
	offers  map[offer]int
	sorted  []offer
	version int64
}

// NewIndex returns the index of an empty cluster.
func NewIndex(config Config) *Index {
	return &Index{config: config, spaces: map[string]*space{}, meshes: map[string]*directory{}, nodes: map[string]string{}}
}

// update changes one namespace, and returns those that may have work.
func (x *Index) update(namespace string, change func(*space)) []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	s, before := x.spaces[namespace], x.version
	if s == nil {
		s = &space{services: map[string]*corev1.Service{}, members: map[string]*member{}, dirty: map[string]bool{}}
		x.spaces[namespace] = s
	}
	if change(s); len(s.members)+len(s.services) == 0 && s.mesh == "" && !s.terminating {
		delete(x.spaces, namespace)
	}
	switch {
	case x.version != before:
		return x.populated()
	case len(s.dirty) > 0:
		return []string{namespace}
	default:
		return nil
	}
}

// Namespaces returns those that have members.
func (x *Index) Namespaces() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.populated()
}

func (x *Index) populated() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(x.spaces)), func(name string) bool { return len(x.spaces[name].members) == 0 })
}

func (s *space) member(name string) *member {
	if s.members[name] == nil {
		s.members[name] = &member{objects: map[write.Kind]metav1.Object{}}
	}
	return s.members[name]
}

// touch notes a change of a member itself, which ends its hold.
func (s *space) touch(name string) {
	m := s.members[name]
	if m.heldUntil, s.dirty[name] = (time.Time{}), true; m.pod == nil && len(m.objects) == 0 {
		delete(s.members, name)
		delete(s.dirty, name)
	}
}

// asking returns a Pod if it asks for an object.
func asking(pod *workload.Pod) *workload.Pod {
	if pod != nil {
		if kind, _ := RoleOf(pod); kind.Name != "" {
			return pod
		}
	}
	return nil
}

// SetPod records a Pod.
func (x *Index) SetPod(namespace, name string, pod *workload.Pod) []string {
	pod = asking(pod)
	return x.update(namespace, func(s *space) {
		if m := s.members[name]; (m == nil && pod != nil) || (m != nil && m.pod != pod) {
			s.member(name).pod = pod
			x.refresh(s, name)
		}
	})
}

// SetObject records an object of one of the Kinds.
func (x *Index) SetObject(kind write.Kind, namespace, name string, object metav1.Object) []string {
	return x.update(namespace, func(s *space) {
		m := s.member(name)
		if m.objects[kind] = object; object == nil {
			delete(m.objects, kind)
		}
		s.touch(name)
	})
}

// SetService records a Service, and looks again at the Pods that it selects or selected.
func (x *Index) SetService(namespace, name string, service *corev1.Service) []string {
	return x.update(namespace, func(s *space) {
		was := s.services[name]
		if was == service {
			return
		}
		if s.services[name] = service; service == nil {
			delete(s.services, name)
		}
		x.refreshAll(s, func(pod *workload.Pod) bool {
			before, _ := x.config.selects(was, pod)
			now, _ := x.config.selects(service, pod)
			return before || now
		})
	})
}

// SetNamespace records a Namespace.
func (x *Index) SetNamespace(name string, namespace *corev1.Namespace) []string {
	mesh, terminating := "", false
	if namespace != nil {
		mesh, terminating = meshOf(namespace), namespace.DeletionTimestamp != nil
	}
	return x.update(name, func(s *space) {
		if s.mesh != mesh || s.terminating != terminating {
			s.mesh, s.terminating = mesh, terminating
			x.refreshAll(s, func(*workload.Pod) bool { return true })
		}
	})
}

// SetNode records a Node.
func (x *Index) SetNode(name string, node *Node) []string {
	var address string
	if node != nil {
		address = node.Address
	}
	return x.update(x.config.SystemNamespace, func(s *space) {
		if x.nodes[name] == address {
			return
		}
		if x.nodes[name] = address; address == "" {
			delete(x.nodes, name)
		}
		x.refreshAll(s, func(*workload.Pod) bool { return true })
	})
}

func (x *Index) refreshAll(s *space, affected func(*workload.Pod) bool) {
	for name, m := range s.members {
		if m.pod != nil && affected(m.pod) {
			x.refresh(s, name)
		}
	}
}

// refresh works a member's wish out again.
func (x *Index) refresh(s *space, name string) {
	m := s.members[name]
	withdrawn := m.wish.offers
	if m.wish, m.panic = (wish{}), nil; m.pod != nil {
		var node string
		if m.pod.Namespace == x.config.SystemNamespace && len(x.nodes) > 0 {
			node = x.nodes[slices.Min(slices.Collect(maps.Keys(x.nodes)))]
		}
		m.panic = panics.Catch(func() { m.wish = x.config.wishOf(m.pod, s, node) })
	}
	// The new first, so that an offer that stays never drops to zero.
	x.count(m.wish.offers, 1)
	x.count(withdrawn, -1)
	s.touch(name)
}

func (x *Index) count(offers []offer, delta int) {
	for _, o := range offers {
		d := x.meshes[o.mesh]
		if d == nil {
			d = &directory{offers: map[offer]int{}}
			x.meshes[o.mesh] = d
		}
		before := d.offers[o]
		if d.offers[o] += delta; d.offers[o] == 0 {
			delete(d.offers, o)
		}
		if before == 0 || before+delta == 0 {
			x.version++
			d.sorted, d.version = nil, x.version
		}
	}
}
