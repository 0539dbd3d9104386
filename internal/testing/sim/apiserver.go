package sim

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/write"
)

// Namespace holds every object.
const Namespace = "shop"

// kinds are those that the API server serves.
var kinds = []write.Kind{
	write.Rollout, write.TrafficRouting, write.GatewayProxy, write.AnalysisTemplate, write.Deployment, write.StatefulSet, write.ReplicaSet, write.Revision, write.Pod,
	write.Service, write.EndpointSlice, write.Autoscaler, write.Budget, write.Gateway, write.HTTPRoute, write.ConfigMap, write.Secret,
	write.Fleet, write.ReleasePolicy,
}

type fields = map[string]any

// object is one version of an object. It is never modified, so caches and proxies share it.
type object struct {
	kind   write.Kind
	fields fields
	// view is the type that Sluice's readers return for the kind.
	view metav1.Object
}

// A change is a write that the API server has stored. The object is nil before a create and after a delete.
type change struct {
	was, is *object
	by      writer
}

func (c change) object() *object {
	if c.is != nil {
		return c.is
	}
	return c.was
}

// A writer is who has made a write.
type writer struct {
	name string
	// decided is the earliest moment at which Sluice may have read what the write rests on.
	decided time.Time
}

var kubernetes, user = writer{name: "Kubernetes"}, writer{name: "user"}

const sluice = "Sluice"

// apiServer stores objects with resourceVersions, generations and finalizers. It has no defaults, schemas or field managers.
type apiServer struct {
	*scheduler
	objects map[string]map[string]*object
	version int
	// live always shows the newest objects.
	live *store
	// admit may change or refuse a write of the user's.
	admit func(was *object, is fields) (fields, error)
	// stored hears of each change.
	stored func(change)
}

// store is a cache that is filled by hand.
type store struct {
	*kube.Cache
	indexers map[write.Kind]cache.Indexer
}

func newStore() *store {
	manual, indexers := kube.NewManualCache(zap.NewNop(), kinds...)
	manual.Scope.Secrets = true
	return &store{manual, indexers}
}

func (s *store) apply(c change) {
	// These fail only on what is not an object.
	if c.is == nil {
		_ = s.indexers[c.was.kind].Delete(c.was.view)
	} else {
		_ = s.indexers[c.is.kind].Update(c.is.view)
	}
}

func (a *apiServer) get(kind write.Kind, name string) *object { return a.objects[kind.Name][name] }

// list returns a kind's objects in the order of their names.
func (a *apiServer) list(kind write.Kind) []*object {
	all := a.objects[kind.Name]
	listed := make([]*object, 0, len(all))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		listed = append(listed, all[name])
	}
	return listed
}

func viewOf[T metav1.Object](o *object) (view T) {
	if o != nil {
		view = o.view.(T)
	}
	return view
}

func viewsOf[T metav1.Object](objects []*object) []T {
	views := make([]T, len(objects))
	for i, o := range objects {
		views[i] = o.view.(T)
	}
	return views
}

func (a *apiServer) create(by writer, kind write.Kind, body fields) (*object, error) {
	name, _ := at(body, "metadata")["name"].(string)
	if a.get(kind, name) != nil {
		return nil, apierrors.NewAlreadyExists(kind.GroupResource(), name)
	}
	return a.save(by, kind, nil, merge(body, fields{"apiVersion": kind.GroupVersion().String(), "kind": kind.Name, "metadata": fields{
		"namespace": Namespace, "uid": fmt.Sprintf("%08x-uid", a.version+1), "generation": int64(1), "creationTimestamp": a.timestamp(0),
	}}))
}

// patch applies a JSON merge patch.
func (a *apiServer) patch(by writer, kind write.Kind, name string, patch fields) (*object, error) {
	return a.update(by, kind, name, at(patch, "metadata")["resourceVersion"], func(was fields) fields { return merge(was, patch) })
}

// update stores an edit, on condition that the object has a resourceVersion if one is given. An edit that changes nothing stores nothing.
func (a *apiServer) update(by writer, kind write.Kind, name string, version any, edit func(fields) fields) (*object, error) {
	was := a.get(kind, name)
	if err := check(kind, name, was, version); err != nil {
		return nil, err
	}
	is := edit(was.fields)
	if by == user {
		var err error
		if is, err = a.admit(was, is); err != nil {
			return nil, err
		}
	}
	if reflect.DeepEqual(is, was.fields) {
		return was, nil
	}
	if !reflect.DeepEqual(is["spec"], was.fields["spec"]) {
		is = merge(is, fields{"metadata": fields{"generation": was.view.GetGeneration() + 1}})
	}
	finalizers, _ := at(is, "metadata")["finalizers"].([]any)
	if was.view.GetDeletionTimestamp() != nil && len(finalizers) == 0 && kind != write.Pod {
		a.remove(by, was)
		return was, nil
	}
	return a.save(by, kind, was, is)
}

func check(kind write.Kind, name string, stored *object, version any) error {
	switch {
	case stored == nil:
		return apierrors.NewNotFound(kind.GroupResource(), name)
	case version != nil && version != stored.view.GetResourceVersion():
		return apierrors.NewConflict(kind.GroupResource(), name, errors.New("the object has been modified"))
	default:
		return nil
	}
}

// delete removes an object, or marks it if it has finalizers.
func (a *apiServer) delete(by writer, kind write.Kind, name string, version any) (err error) {
	was := a.get(kind, name)
	switch err = check(kind, name, was, version); {
	case err != nil || was.view.GetDeletionTimestamp() != nil:
	case len(was.view.GetFinalizers()) == 0:
		a.remove(by, was)
	default:
		_, err = a.save(by, kind, was, merge(was.fields, fields{"metadata": fields{"deletionTimestamp": a.timestamp(0), "generation": was.view.GetGeneration() + 1}}))
	}
	return err
}

func (a *apiServer) save(by writer, kind write.Kind, was *object, is fields) (*object, error) {
	a.version++
	is = merge(is, fields{"metadata": fields{"resourceVersion": strconv.Itoa(a.version)}})
	if annotations := at(is, "spec", "template", "metadata", "annotations"); annotations != nil && len(annotations) == 0 {
		// A real API server stores no empty map, and templates are compared.
		is = merge(is, fields{"spec": fields{"template": fields{"metadata": fields{"annotations": nil}}}})
	}
	view, err := kube.DecodeKind(kind, is)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if a.objects[kind.Name] == nil {
		a.objects[kind.Name] = map[string]*object{}
	}
	saved := &object{kind, is, view}
	a.objects[kind.Name][view.GetName()] = saved
	a.publish(change{was, saved, by})
	return saved, nil
}

func (a *apiServer) remove(by writer, was *object) {
	a.version++
	delete(a.objects[was.kind.Name], was.view.GetName())
	a.publish(change{was, nil, by})
}

func (a *apiServer) publish(c change) {
	a.live.apply(c)
	a.stored(c)
}

// watch calls a function after each write from now on.
func (a *apiServer) watch(see func(change)) {
	stored := a.stored
	a.stored = func(changed change) {
		stored(changed)
		see(changed)
	}
}

func (a *apiServer) timestamp(in time.Duration) string { return a.now.Add(in).Format(time.RFC3339) }

// merge returns the result of a JSON merge patch. It shares with its arguments whatever it does not change.
func merge(original, patch fields) fields {
	merged := maps.Clone(original)
	if merged == nil {
		merged = fields{}
	}
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case fields:
			inner, _ := merged[key].(fields)
			merged[key] = merge(inner, value)
		default:
			merged[key] = value
		}
	}
	return merged
}

// at returns the object at a path, or nil.
func at(object fields, path ...string) fields {
	for _, key := range path {
		object, _ = object[key].(fields)
	}
	return object
}
