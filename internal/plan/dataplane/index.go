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

// Index follows the cluster one object at a time, and knows which Pods need to be checked. The cost of a change therefore
// does not grow with the mesh. Each Set method takes nil for an object that has gone, and returns the namespaces that may
// now have work.
type Index struct {
	config Config

	mu         sync.Mutex
	namespaces map[string]*namespaceState
	meshes     map[string]*directory
	// nodes holds the address of each Node that has one.
	nodes map[string]string
	// version counts the changes of all directories.
	version int64
}

type namespaceState struct {
	mesh        string
	terminating bool
	services    map[string]*corev1.Service
	members     map[string]*member
	// dirty names the members whose object may be wrong.
	dirty map[string]bool
	// version is the Index's version when the members were last checked for outdated outbounds.
	version int64
}

// member is a Pod that asks for an object, and the objects with its name.
type member struct {
	pod     *workload.Pod
	objects map[write.Kind]metav1.Object
	desired desiredObject
	// panic is set if computing the desired object has panicked.
	panic *panics.Error
	// notBefore keeps a write from being repeated before its result can have been seen.
	notBefore time.Time
	warned    string
}

// directory is what the Pods of one mesh can call.
type directory struct {
	// offers counts the Pods behind each offer. sorted caches the offers in order, and is nil until it is needed.
	offers  map[offer]int
	sorted  []offer
	version int64
}

// NewIndex returns the index of an empty cluster.
func NewIndex(config Config) *Index {
	return &Index{config: config, namespaces: map[string]*namespaceState{}, meshes: map[string]*directory{}, nodes: map[string]string{}}
}

// update changes one namespace, and returns those that may have work.
func (x *Index) update(namespace string, change func(*namespaceState)) []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	s, before := x.namespaces[namespace], x.version
	if s == nil {
		s = &namespaceState{services: map[string]*corev1.Service{}, members: map[string]*member{}, dirty: map[string]bool{}}
		x.namespaces[namespace] = s
	}
	change(s)
	if len(s.members)+len(s.services) == 0 && s.mesh == "" && !s.terminating {
		delete(x.namespaces, namespace)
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

// Namespaces returns the namespaces that have members.
func (x *Index) Namespaces() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.populated()
}

func (x *Index) populated() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(x.namespaces)), func(name string) bool { return len(x.namespaces[name].members) == 0 })
}

func (s *namespaceState) member(name string) *member {
	if s.members[name] == nil {
		s.members[name] = &member{objects: map[write.Kind]metav1.Object{}}
	}
	return s.members[name]
}

// touch marks a member as changed, and lets it be written again at once.
func (s *namespaceState) touch(name string) {
	m := s.members[name]
	m.notBefore, s.dirty[name] = time.Time{}, true
	if m.pod == nil && len(m.objects) == 0 {
		delete(s.members, name)
		delete(s.dirty, name)
	}
}

// meshPod returns the Pod if its annotations ask for an object, and otherwise nil.
func meshPod(pod *workload.Pod) *workload.Pod {
	if pod != nil {
		if kind, _ := RoleOf(pod); kind.Name != "" {
			return pod
		}
	}
	return nil
}

// SetPod records a Pod.
func (x *Index) SetPod(namespace, name string, pod *workload.Pod) []string {
	pod = meshPod(pod)
	return x.update(namespace, func(s *namespaceState) {
		if m := s.members[name]; (m == nil && pod != nil) || (m != nil && m.pod != pod) {
			s.member(name).pod = pod
			x.refresh(s, name)
		}
	})
}

// SetObject records an object of one of the Kinds.
func (x *Index) SetObject(kind write.Kind, namespace, name string, object metav1.Object) []string {
	return x.update(namespace, func(s *namespaceState) {
		m := s.member(name)
		m.objects[kind] = object
		if object == nil {
			delete(m.objects, kind)
		}
		s.touch(name)
	})
}

// SetService records a Service, and looks again at the Pods that it selects or selected.
func (x *Index) SetService(namespace, name string, service *corev1.Service) []string {
	return x.update(namespace, func(s *namespaceState) {
		was := s.services[name]
		if was == service {
			return
		}
		s.services[name] = service
		if service == nil {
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
	return x.update(name, func(s *namespaceState) {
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
	return x.update(x.config.SystemNamespace, func(s *namespaceState) {
		if x.nodes[name] == address {
			return
		}
		x.nodes[name] = address
		if address == "" {
			delete(x.nodes, name)
		}
		x.refreshAll(s, func(*workload.Pod) bool { return true })
	})
}

func (x *Index) refreshAll(s *namespaceState, affected func(*workload.Pod) bool) {
	for name, m := range s.members {
		if m.pod != nil && affected(m.pod) {
			x.refresh(s, name)
		}
	}
}

// refresh computes a member's desired object again.
func (x *Index) refresh(s *namespaceState, name string) {
	m := s.members[name]
	withdrawn := m.desired.offers
	m.desired, m.panic = desiredObject{}, nil
	if m.pod != nil {
		var node string
		if m.pod.Namespace == x.config.SystemNamespace && len(x.nodes) > 0 {
			node = x.nodes[slices.Min(slices.Collect(maps.Keys(x.nodes)))]
		}
		m.panic = panics.Catch(func() { m.desired = x.config.desiredFor(m.pod, s, node) })
	}
	// The new offers are counted first, so that the count of one that stays never drops to zero.
	x.count(m.desired.offers, 1)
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
		d.offers[o] += delta
		if d.offers[o] == 0 {
			delete(d.offers, o)
		}
		if before == 0 || before+delta == 0 {
			x.version++
			d.sorted, d.version = nil, x.version
		}
	}
}
