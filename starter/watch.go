package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/write"
)

// stallGrace is how long a Rollout may be Stalled before a watch gives up. The
// objects of one `kubectl apply` arrive one by one, and stall it for a moment.
const stallGrace = 5 * time.Second

type watchOptions struct {
	enabled bool
	timeout time.Duration
	// template is the digest of the template to follow. The default is the Deployment's.
	template string
}

func watchFlags(command *cobra.Command) *watchOptions {
	var o watchOptions
	command.Flags().BoolVarP(&o.enabled, "watch", "w", false, "follow the release; exit 0 if it succeeds and 1 if not")
	command.Flags().DurationVar(&o.timeout, "timeout", 0, "with --watch, give up after this long; the release goes on")
	return &o
}

func (c *cli) printOrWatch(ctx context.Context, rollout *v1alpha1.Rollout, done string, o *watchOptions) error {
	if err := c.printRollout(rollout, plain(done)); err != nil || !o.enabled {
		return err
	}
	return c.watch(ctx, rollout, o)
}

// watch shows a Rollout as it changes, until the release of one template has ended.
func (c *cli) watch(ctx context.Context, rollout *v1alpha1.Rollout, o *watchOptions) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var timeout <-chan time.Time
	if o.timeout > 0 {
		timeout = time.After(o.timeout)
	}
	updates, err := c.updates(ctx, rollout.Name)
	if err != nil {
		return err
	}
	follow := follower{template: o.template}
	if follow.template == "" {
		follow.template = c.controller().TemplateDigest(ctx, rollout)
	}
	screen, uid := newScreen(c.out), rollout.UID
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return errors.New("stopped watching; the release goes on")
		case <-timeout:
			return fmt.Errorf("gave up after %s; the release goes on: %s", o.timeout, control.StatusMessage(rollout))
		case <-tick.C:
		case rollout = <-updates:
			if rollout == nil || rollout.UID != uid {
				return errors.New("the Rollout has been deleted")
			}
			if err := c.show(screen, rollout); err != nil {
				return err
			}
		}
		live := rollout.Status.ObservedTemplate
		if live != follow.template {
			live = c.controller().TemplateDigest(ctx, rollout)
		}
		if over, err := follow.verdict(rollout, live, time.Now()); over {
			return err
		}
	}
}

func (c *cli) show(screen *screen, rollout *v1alpha1.Rollout) error {
	if c.output != "" {
		return c.printRollout(rollout, "")
	}
	return screen.update(rollout, time.Now())
}

// updates delivers each version of a Rollout, and nil when it has been deleted. It outlasts dropped connections.
func (c *cli) updates(ctx context.Context, name string) (<-chan *v1alpha1.Rollout, error) {
	informer := dynamicinformer.NewFilteredDynamicInformer(c.client.Dynamic, write.Rollout.GroupVersionResource, c.namespace, 0, nil,
		func(options *metav1.ListOptions) {
			options.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
		}).Informer()
	updates := make(chan *v1alpha1.Rollout)
	send := func(rollout *v1alpha1.Rollout) {
		select {
		case updates <- rollout:
		case <-ctx.Done():
		}
	}
	changed := func(item any) {
		if object, ok := item.(*unstructured.Unstructured); ok {
			if rollout, err := kube.Decode[v1alpha1.Rollout](object.Object); err == nil {
				send(rollout)
			}
		}
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: changed, UpdateFunc: func(_, is any) { changed(is) }, DeleteFunc: func(any) { send(nil) },
	}); err != nil {
		return nil, fmt.Errorf("watch Rollout %s: %w", name, err)
	}
	go informer.RunWithContext(ctx)
	return updates, nil
}

// follower decides when the release of one template is over.
type follower struct {
	template     string
	stalledSince time.Time
}

// verdict takes the Rollout, and the digest of the Deployment's template if that is known.
func (f *follower) verdict(rollout *v1alpha1.Rollout, live string, now time.Time) (over bool, _ error) {
	status := rollout.Status
	if f.template == "" {
		f.template = live
	}
	if status.Phase != v1alpha1.PhaseStalled {
		f.stalledSince = time.Time{}
	} else if f.stalledSince.IsZero() {
		f.stalledSince = now
	}
	ours := status.Release != nil && status.Release.Template == f.template
	switch {
	case !current(rollout):
		return false, nil
	case status.Phase == v1alpha1.PhaseStalled && now.Sub(f.stalledSince) >= stallGrace:
		return true, fmt.Errorf("%s is stalled: %s", rollout.Name, status.Message)
	case ours && status.Release.Active():
		return false, nil
	case live != "" && live != f.template:
		if ours && status.Release.Outcome == v1alpha1.OutcomeSucceeded && status.Release.Reverses == "" {
			return true, nil
		}
		return true, fmt.Errorf("the template changed again before it had been released; see `sluice status %s`", rollout.Name)
	case status.ObservedTemplate != f.template:
		return false, nil
	case status.Phase == v1alpha1.PhaseAborted:
		return true, errors.New(status.Message)
	default:
		return status.Phase == v1alpha1.PhaseHealthy, nil
	}
}

// current reports whether a Rollout's status describes its spec.
func current(rollout *v1alpha1.Rollout) bool {
	return rollout.Status.ObservedGeneration >= rollout.Generation
}
