package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	typedauthorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/install"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

type right = authorizationv1.ResourceAttributes

// workerRights holds the worker to the chart's roles. One that lacks a right may never have started, and is taken for the chart's.
func (d *Doctor) workerRights(ctx context.Context) error {
	rights, err := install.WorkerRights()
	if err != nil {
		return err
	}
	who := authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:" + d.WorkerNamespace + ":" + install.Name}
	if d.worker != nil && d.worker.User != "" {
		who.User, who.Groups = d.worker.User, d.worker.Groups
	}
	namespace := d.Namespace
	if !d.scope().Covers(namespace) {
		namespace = d.worker.Namespaces[0]
	}
	wanted := slices.Concat(expand(rights.Worker, namespace), expand(rights.Cluster, ""), expand(rights.Own, d.WorkerNamespace))
	lacking, err := d.denied(ctx, wanted, func(ctx context.Context, api typedauthorizationv1.AuthorizationV1Interface, r right) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: who}
		review.Spec.ResourceAttributes = &r
		review, err := api.SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	})
	switch {
	case err != nil:
		return fmt.Errorf("check the worker's permissions: %w", err)
	case len(lacking) > 0:
		d.find(Failed, "%s may not %s; install or upgrade the chart, which has the roles", who.User, text.List(lacking))
	default:
		d.find(OK, "The worker has the permissions that it needs in namespace %s", namespace)
	}
	return nil
}

// rightsToRelease returns what it takes to start, watch and control the releases of some Rollouts, and of any Deployment.
func rightsToRelease(namespace string, rollouts []*v1alpha1.Rollout) []right {
	may := func(verb string, kind write.Kind) right {
		return right{Namespace: namespace, Verb: verb, Group: kind.Group, Resource: kind.Resource}
	}
	wanted := []right{may("watch", write.Rollout), may("list", write.Revision), may("patch", write.Rollout), may("patch", write.Deployment)}
	if slices.ContainsFunc(rollouts, func(r *v1alpha1.Rollout) bool { return state.WorkloadOf(r).Kind == write.StatefulSet }) {
		wanted = append(wanted, may("patch", write.StatefulSet))
	}
	return wanted
}

// callerRights checks the caller's rights for the Rollout with a name or, with no name, for all in the namespace.
func (d *Doctor) callerRights(ctx context.Context, name string) error {
	// A caller who may not list them hears of the missing rights below.
	rollouts, _ := d.Client.Live.Rollouts.List(ctx, d.Namespace, nil)
	wanted := rightsToRelease(d.Namespace, list.Filter(rollouts, func(r *v1alpha1.Rollout) bool { return name == "" || r.Name == name }))
	lacking, err := d.denied(ctx, wanted, func(ctx context.Context, api typedauthorizationv1.AuthorizationV1Interface, r right) (bool, error) {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &r}}
		review, err := api.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	})
	switch {
	case err != nil:
		return fmt.Errorf("check your permissions: %w", err)
	case len(lacking) > 0:
		d.find(Warning, "You may not %s in namespace %s; the role %s-operator allows it", text.List(lacking), d.Namespace, install.Name)
	default:
		d.find(OK, "You may start, watch and control releases in namespace %s", d.Namespace)
	}
	return nil
}

// expand returns each right that some rules give, but for those on finalizers, which only some clusters ask for.
func expand(rules []rbacv1.PolicyRule, namespace string) (rights []right) {
	for _, rule := range rules {
		for _, name := range rule.Resources {
			resource, subresource, _ := strings.Cut(name, "/")
			for _, verb := range rule.Verbs {
				next := right{Namespace: namespace, Verb: verb, Group: rule.APIGroups[0], Resource: resource, Subresource: subresource}
				if len(rule.ResourceNames) > 0 {
					next.Name = rule.ResourceNames[0]
				}
				if subresource != "finalizers" && !slices.ContainsFunc(rights, func(r right) bool { return r == next }) {
					rights = append(rights, next)
				}
			}
		}
	}
	return rights
}

// denied returns, in words, the rights that a review does not allow.
func (d *Doctor) denied(ctx context.Context, rights []right, allows func(context.Context, typedauthorizationv1.AuthorizationV1Interface, right) (bool, error)) ([]string, error) {
	config := rest.CopyConfig(d.Config)
	config.Burst = len(rights)
	api, err := typedauthorizationv1.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("configure the authorization client: %w", err)
	}
	words := make([]string, len(rights))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, r := range rights {
		group.Go(func() error {
			allowed, err := allows(ctx, api, r)
			if !allowed {
				words[i] = strings.TrimSuffix(fmt.Sprintf("%s %s/%s", r.Verb, schema.GroupResource{Group: r.Group, Resource: r.Resource}, r.Subresource), "/")
			}
			return err
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(words, func(word string) bool { return word == "" }), err
}
