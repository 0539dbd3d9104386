package e2e

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
)

var auditedKinds = []write.Kind{
	write.Rollout, write.TrafficRouting, write.Deployment, write.StatefulSet, write.ReplicaSet, write.Pod, write.Service, write.HTTPRoute,
}

// recording holds every version of a namespace's objects. All are in one etcd, so their
// resourceVersions give each state that the namespace has been in, however briefly.
type recording struct {
	*world
	// namespace stays the same if a test moves on to another.
	namespace string
	from      uint64
	stop      context.CancelFunc

	mu       sync.Mutex
	versions []version
}

type version struct {
	*unstructured.Unstructured
	number  uint64
	deleted bool
}

func (v version) key() string { return v.GetKind() + "/" + v.GetName() }

// audit judges every state since the last audit, and returns the invariants that the world has broken so far.
func (w *world) audit() []string {
	w.Helper()
	if w.recording != nil {
		w.broken, w.recording = append(w.broken, w.recording.violations()...), nil
	}
	return slices.DeleteFunc(slices.Clone(w.broken), func(invariant string) bool { return w.excused[invariant] })
}

// excuse lets a test break an invariant by its own doing.
func (w *world) excuse(invariant, why string) {
	w.Logf("Not checking that %s, because %s", invariant, why)
	w.excused[invariant] = true
}

// startRecording has every state from now on judged, at the latest when the test ends.
func (w *world) startRecording() {
	w.Helper()
	ctx, stop := context.WithCancel(w.ctx)
	r := &recording{world: w, namespace: w.namespace, stop: stop}
	w.recording = r
	r.from, r.versions = r.snapshot()
	for _, kind := range auditedKinds {
		events, err := api.Dynamic.Resource(kind.GroupVersionResource).Namespace(w.namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: fmt.Sprint(r.from)})
		require.NoError(w, err)
		go func() {
			for event := range events.ResultChan() {
				if object, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Error {
					r.mu.Lock()
					r.versions = append(r.versions, version{object, numberOf(object.GetResourceVersion()), event.Type == watch.Deleted})
					r.mu.Unlock()
				}
			}
		}()
	}
}

func numberOf(resourceVersion string) uint64 {
	number, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return number
}

// snapshot returns the audited objects as they are at one moment.
func (r *recording) snapshot() (at uint64, objects []version) {
	r.Helper()
	var options metav1.ListOptions
	for _, kind := range auditedKinds {
		found, err := api.Dynamic.Resource(kind.GroupVersionResource).Namespace(r.namespace).List(r.ctx, options)
		require.NoError(r, err)
		options = metav1.ListOptions{ResourceVersion: found.GetResourceVersion(), ResourceVersionMatch: metav1.ResourceVersionMatchExact}
		for _, object := range found.Items {
			objects = append(objects, version{Unstructured: &object, number: numberOf(object.GetResourceVersion())})
		}
	}
	return numberOf(options.ResourceVersion), objects
}

// replay calls a function with each state up to a moment, and returns the last.
func (r *recording) replay(until uint64, visit func(state)) state {
	r.mu.Lock()
	versions := slices.SortedFunc(slices.Values(r.versions), func(a, b version) int { return cmp.Compare(a.number, b.number) })
	r.mu.Unlock()
	now := state{}
	for _, v := range versions {
		if v.number > until {
			break
		}
		now[v.key()] = &stored{fields: v.Object}
		if v.deleted {
			delete(now, v.key())
		}
		if v.number > r.from {
			visit(now)
		}
	}
	return now
}

// violations ends the recording, and says which invariants any of its states has broken.
func (r *recording) violations() []string {
	r.Helper()
	defer r.stop()
	until, objects := r.snapshot()
	r.eventually(func(t *assert.CollectT) {
		recorded := r.replay(until, func(state) {})
		require.Len(t, recorded, len(objects))
		for _, object := range objects {
			require.Contains(t, recorded, object.key())
			require.Equal(t, object.GetResourceVersion(), (&unstructured.Unstructured{Object: recorded[object.key()].fields}).GetResourceVersion())
		}
	})
	judge := audit.NewJudge(r.hold != "none")
	r.replay(until, func(s state) {
		judge.Check(s.decode(r.T))
		r.mostPods = max(r.mostPods, s.count(write.Pod))
	})
	return judge.Broken()
}

// state is a namespace's objects at one moment, by kind and name.
type state map[string]*stored

func (s state) count(kind write.Kind) (count int) {
	for key := range s {
		if strings.HasPrefix(key, kind.Name+"/") {
			count++
		}
	}
	return count
}

// stored is one version of an object. It is part of many states, and is decoded only for the first.
type stored struct {
	fields  map[string]any
	decoded any
}

func decodeOnce[T any](t *testing.T, object *stored, decode func(map[string]any) (T, error)) T {
	if object.decoded == nil {
		decoded, err := decode(object.fields)
		require.NoError(t, err)
		object.decoded = decoded
	}
	return object.decoded.(T)
}

func (s state) decode(t *testing.T) audit.State {
	decoded := audit.State{Services: map[string]*corev1.Service{}}
	for key, object := range s {
		switch kind, name, _ := strings.Cut(key, "/"); {
		case key == "Rollout/web":
			decoded.Rollout = decodeOnce(t, object, kube.Decode[v1alpha1.Rollout])
		case key == "TrafficRouting/web":
			decoded.Routing = decodeOnce(t, object, kube.Decode[v1alpha1.TrafficRouting])
		case key == "HTTPRoute/web":
			decoded.Route = decodeOnce(t, object, kube.Decode[gatewayv1.HTTPRoute])
		case key == "Deployment/web":
			decoded.Deployment = decodeOnce(t, object, workload.DecodeDeployment)
		case key == "StatefulSet/web":
			decoded.Deployment = decodeOnce(t, object, workload.DecodeStatefulSet)
		case strings.HasPrefix(key, "Pod/web-"):
			decoded.Pods = append(decoded.Pods, decodeOnce(t, object, workload.DecodePod))
		case kind == "Service":
			decoded.Services[name] = decodeOnce(t, object, kube.Decode[corev1.Service])
		case strings.HasPrefix(key, "ReplicaSet/web-"):
			decoded.ReplicaSets = append(decoded.ReplicaSets, decodeOnce(t, object, workload.DecodeReplicaSet))
		}
	}
	return decoded
}
