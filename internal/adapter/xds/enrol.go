package xds

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	resourcev3 "github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/dataplane"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

// enrolTimeout is how long a client waits for its Pod's Dataplane, and then for its subscription to be recorded.
// Both together stay below the 15 s after which gRPC takes a resource to be missing.
const enrolTimeout = 5 * time.Second

// enrolment is one channel of a client, as this stream has recorded it.
type enrolment struct {
	listener string
	service  types.NamespacedName
	// dataplane is empty for a client that has none.
	dataplane types.UID
	// id tells this record from that of a later stream for the same channel.
	id string
}

// enrol finds the client's mesh, and records each new channel in the client's Dataplane before serving it. A release then
// still waits for that channel if this replica dies.
//
// A release does not wait for a channel that is not recorded, so a step may have passed just before the write. enrol
// therefore waits for the cache to catch up. The client is then served any earlier step, and any later step sees the
// record.
func (c *stream) enrol(ctx context.Context, mayWait bool) error {
	// The cache does no I/O, and gives nil for what it lacks.
	own, _ := c.cache.Dataplanes.Get(ctx, c.node.namespace, c.node.pod)
	pod, _ := c.cache.Pods.Get(ctx, c.node.namespace, c.node.pod)
	namespace, _ := c.cache.Namespaces.Get(ctx, "", c.node.namespace)
	c.mu.Lock()
	c.enrolled = c.subscriptions[resourcev3.RouteType].names
	switch {
	case own != nil:
		c.mesh = own.Mesh
	case c.mesh == "" && (!mayWait || !dataplane.MustConfirm(pod)):
		c.mesh = dataplane.MeshOf(pod, namespace)
	}
	added := c.addEnrolments(own)
	c.mu.Unlock()
	if len(added) == 0 {
		return nil
	}
	// The write is not cancelled when the client leaves. A cancelled write could still be applied after the record has been removed.
	writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), enrolTimeout)
	defer cancel()
	if own != nil {
		if err := c.record(writing, own, added); err != nil {
			return err
		}
	}
	return c.catchUp(writing, own != nil, added)
}

// addEnrolments returns the channels that are new, or whose record has gone. The caller holds the lock.
func (c *stream) addEnrolments(own *v1alpha1.Dataplane) (added []enrolment) {
	for _, name := range c.enrolled {
		target, ok := dataplane.ParseTarget(name, c.node.namespace)
		if !ok || c.mesh == "" || c.catalog(target.Namespace).services[target.Name] == nil {
			continue
		}
		for _, listener := range c.listenerNames(target) {
			last, known := c.enrolments[listener]
			// Another stream's record of the same channel is left as it is, or the two would overwrite each other for ever.
			if known && (own == nil || (last.dataplane == own.UID && own.Status.Streams[listener] != "")) {
				continue
			}
			next := enrolment{listener: listener, service: target.NamespacedName, id: c.config.Reporter + "/" + rand.Text()[:10]}
			if own != nil {
				next.dataplane = own.UID
			}
			c.enrolments[listener] = next
			added = append(added, next)
		}
	}
	return added
}

func (c *stream) record(ctx context.Context, own *v1alpha1.Dataplane, added []enrolment) error {
	subscriptions, streams := map[string]v1alpha1.Subscription{}, map[string]string{}
	for _, e := range added {
		service := e.service.String()
		if subscriptions[service] == nil {
			subscriptions[service] = v1alpha1.Subscription{}
		}
		subscriptions[service][e.listener], streams[e.listener] = metav1.Now(), e.id
	}
	// This only adds keys, and a release that waits for one client too many is safe, so it needs no fence.
	unfenced := &metav1.ObjectMeta{Namespace: own.Namespace, Name: own.Name}
	return c.client.Do(ctx, write.PatchStatus(write.Dataplane, unfenced, write.Fields{"subscriptions": subscriptions, "streams": streams}, "record a subscription"))
}

// catchUp waits until the cache shows what the API server has now: the claims on some Services and, if it has been
// written, the client's Dataplane. Endpoints come from the same watch as that Dataplane, so they are then up to date too.
func (c *stream) catchUp(ctx context.Context, recorded bool, added []enrolment) error {
	for ctx.Err() == nil {
		live, err := c.readVersions(ctx, c.client.Live, recorded, added)
		if err != nil {
			return err
		}
		// The cache may never show an object that has been deleted since, so the API server is read again each second.
		err = wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, time.Second, true, func(ctx context.Context) (bool, error) {
			cached, err := c.readVersions(ctx, c.cache.View, recorded, added)
			return cached.covers(live), err
		})
		if err == nil {
			// The cache notifies its handlers only after it has stored a change, so the catalog may still be the old one.
			for _, e := range added {
				c.dropCatalog(e.service.Namespace)
			}
			return nil
		}
	}
	return errors.New("the cache is behind the API server")
}

// versions says how recent the cache or the API server is, for the objects that concern a client.
type versions struct {
	// dataplane is the resourceVersion of the client's Dataplane, and routings holds the generations of the TrafficRoutings.
	dataplane string
	routings  map[types.UID]int64
}

func (c *stream) readVersions(ctx context.Context, view *kube.View, recorded bool, added []enrolment) (versions, error) {
	v := versions{routings: map[types.UID]int64{}}
	if recorded {
		own, err := view.Dataplanes.Get(ctx, c.node.namespace, c.node.pod)
		if err != nil {
			return v, err
		}
		if own != nil {
			v.dataplane = own.ResourceVersion
		}
	}
	services := map[string][]string{}
	for _, e := range added {
		services[e.service.Namespace] = append(services[e.service.Namespace], e.service.Name)
	}
	for namespace, names := range services {
		routings, err := view.Routings.List(ctx, namespace, nil)
		if err != nil {
			return v, err
		}
		for _, routing := range routings {
			for _, audience := range traffic.Audiences(routing) {
				if slices.Contains(names, audience.Service) {
					v.routings[routing.UID] = routing.Generation
				}
			}
		}
	}
	return v, nil
}

// covers reports whether a source is at least as recent as another.
func (v versions) covers(other versions) bool {
	for uid, generation := range other.routings {
		if v.routings[uid] < generation {
			return false
		}
	}
	order, err := resourceversion.CompareResourceVersion(v.dataplane, other.dataplane)
	return len(v.routings) == len(other.routings) && (v.dataplane == other.dataplane || (err == nil && order > 0))
}

// forgetClosed removes the records of the channels that the client has unsubscribed from. With all, it removes every
// record of the stream.
func (c *stream) forgetClosed(ctx context.Context, all bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for listener, e := range c.enrolments {
		if !all && c.stillSubscribes(listener) {
			continue
		}
		delete(c.enrolments, listener)
		if e.dataplane != "" {
			go c.cache.Panics.Contain("xDS client", c.node.name, func() { c.forget(context.WithoutCancel(ctx), e) })
		}
	}
}

// forget tries until the record has gone or the server stops, since a record that stays would hold up every release.
func (c *stream) forget(ctx context.Context, e enrolment) {
	backoff := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 20, Cap: 15 * time.Second}
	for {
		err := c.removeRecord(ctx, e)
		if err == nil {
			return
		}
		if !kube.Outdated(err) {
			c.log.Warn("Cannot remove the subscription of a closed channel, and will try again", zap.Error(err))
		}
		select {
		case <-c.stopped:
			return
		case <-time.After(backoff.Step()):
		}
	}
}

// removeRecord is fenced, because the client may have returned already, to any replica.
func (c *stream) removeRecord(ctx context.Context, e enrolment) error {
	ctx, cancel := context.WithTimeout(ctx, enrolTimeout)
	defer cancel()
	own, err := c.client.Live.Dataplanes.Get(ctx, c.node.namespace, c.node.pod)
	if err != nil {
		return fmt.Errorf("look for the subscription to %s: %w", e.listener, err)
	}
	if own == nil || own.Status.Streams[e.listener] != e.id {
		return nil
	}
	service, without := e.service.String(), write.Fields{e.listener: nil}
	subscriptions := write.Fields{service: nil}
	if len(own.Status.Subscriptions[service]) > 1 {
		subscriptions[service] = without
	}
	return c.client.Do(ctx, write.PatchStatus(write.Dataplane, own, write.Fields{"subscriptions": subscriptions, "streams": without}, "remove a subscription"))
}
