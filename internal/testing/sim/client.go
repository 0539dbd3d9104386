package sim

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

const (
	// latency is the most that a request takes when nothing goes wrong.
	latency = 3 * time.Millisecond
	// maxDelay is the most that a write is held up on its way, or that a worker hangs.
	maxDelay = 20 * time.Second
)

var errTimeout = errors.New("the request has timed out")

// connection is a worker's way to the API server, with all that can go wrong on it.
type connection struct {
	*worker
	// Only the verbs that Sluice writes with, and the one that reads content, are implemented.
	dynamic.NamespaceableResourceInterface
	kind write.Kind
}

// Resource implements dynamic.Interface.
func (w *worker) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	at := slices.IndexFunc(kinds, func(kind write.Kind) bool { return kind.GroupVersionResource == resource })
	return connection{worker: w, kind: kinds[at]}
}

func (c connection) Namespace(string) dynamic.ResourceInterface { return c }

// beforeRequest lets time pass, and may have the worker hang for so long that its activity times out and is started again elsewhere.
func (w *worker) beforeRequest() error {
	w.wait(w.upTo(latency))
	if w.chance(w.faults().Hang) {
		w.logf("%s hangs", w.name)
		w.after(2500*time.Millisecond, w.current.onTimeout)
		w.wait(w.upTo(maxDelay))
	}
	return nil
}

// send makes a write. It may land late, its answer may be lost, and the worker may die just before or after it.
func (c connection) send(name string, request func(writer) (*object, error)) (*unstructured.Unstructured, error) {
	faults := c.faults()
	by := writer{sluice, c.current.began.Add(-c.config.Faults.CacheLag)}
	if err := c.beforeRequest(); err != nil {
		return nil, err
	}
	if c.Refuse != nil {
		if err := c.Refuse(c.kind, name); err != nil {
			return nil, err
		}
	}
	if c.chance(faults.LateWrite) {
		c.logf("A write of %s to a %s is held up", c.name, c.kind.Name)
		c.after(c.upTo(maxDelay), func() { _, _ = request(by) })
		c.wait(time.Second)
		return nil, errTimeout
	}
	c.crashBy(faults.Crash / 2)
	stored, err := request(by)
	c.crashBy(faults.Crash / 2)
	c.wait(c.upTo(latency))
	switch {
	case c.chance(faults.LostAnswer):
		return nil, errTimeout
	case stored == nil:
		return nil, err
	default:
		return &unstructured.Unstructured{Object: stored.fields}, err
	}
}

func (c connection) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	err := c.beforeRequest()
	stored := c.api.get(c.kind, name)
	if err = cmp.Or(err, check(c.kind, name, stored, nil)); err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: stored.fields}, nil
}

func (c connection) Create(_ context.Context, body *unstructured.Unstructured, _ metav1.CreateOptions, _ ...string) (*unstructured.Unstructured, error) {
	return c.send(body.GetName(), func(by writer) (*object, error) { return c.api.create(by, c.kind, body.Object) })
}

func (c connection) Patch(_ context.Context, name string, _ types.PatchType, body []byte, options metav1.PatchOptions, _ ...string) (*unstructured.Unstructured, error) {
	var patch fields
	if err := json.Unmarshal(body, &patch); err != nil {
		return nil, err
	}
	if len(options.DryRun) == 0 {
		return c.send(name, func(by writer) (*object, error) { return c.api.patch(by, c.kind, name, patch) })
	}
	was := c.api.get(c.kind, name)
	if err := check(c.kind, name, was, nil); err != nil {
		return nil, err
	}
	admitted, err := c.admit(was, merge(was.fields, patch))
	return &unstructured.Unstructured{Object: admitted}, err
}

func (c connection) UpdateStatus(_ context.Context, body *unstructured.Unstructured, _ metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	return c.send(body.GetName(), func(by writer) (*object, error) {
		return c.api.update(by, c.kind, body.GetName(), at(body.Object, "metadata")["resourceVersion"], func(was fields) fields {
			is := maps.Clone(was)
			is["status"] = body.Object["status"]
			return is
		})
	})
}

func (c connection) Delete(_ context.Context, name string, options metav1.DeleteOptions, _ ...string) error {
	_, err := c.send(name, func(by writer) (*object, error) {
		version := *options.Preconditions.ResourceVersion
		if c.kind != write.Pod {
			return nil, c.api.delete(by, c.kind, name, version)
		}
		pod := c.api.get(c.kind, name)
		err := check(c.kind, name, pod, version)
		if err == nil && pod.view.GetDeletionTimestamp() == nil {
			c.stopPod(viewOf[*workload.Pod](pod), by)
		}
		return nil, err
	})
	return err
}
