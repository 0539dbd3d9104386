package analysisrun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

// SecretValue reads a Secret with the user's rights, but only one that the worker may read too or that the user has allowed.
// Otherwise whoever writes a template could have an administrator send them any Secret in the namespace.
func (a *attempt) SecretValue(ctx context.Context, namespace string, ref v1alpha1.SecretKeyRef) (string, error) {
	name := string(ref.Name)
	workerMay, unknown := a.workerMayRead(ctx, namespace, name)
	switch allowed := slices.Contains(a.AllowSecrets, name); {
	case workerMay:
	case unknown != nil && !allowed:
		return "", fmt.Errorf("it is not known whether the worker may read Secret %s, because %w; if you trust the template with it, add --allow-secret %[1]s", name, unknown)
	case !allowed:
		return "", fmt.Errorf("the worker may not read Secret %s; add it to the chart's secrets.names, or try the check first with --allow-secret %[1]s", name)
	case unknown == nil:
		a.warn("The worker may not read Secret %s. Add it to the chart's secrets.names before a release.", name)
	}
	value, err := a.Client.SecretValue(ctx, namespace, ref)
	if err == nil {
		return value, nil
	}
	// The client words a refusal for the worker, and drops its cause.
	if _, cause := a.core.Secrets(namespace).Get(ctx, name, metav1.GetOptions{}); apierrors.IsForbidden(cause) {
		return "", fmt.Errorf("you may not read Secret %s; ask the cluster's administrator for that right, or leave this check out with --check", name)
	}
	return "", err
}

// workerMayRead asks the API server. Its error says why the answer is not known.
func (r *Runner) workerMayRead(ctx context.Context, namespace, secret string) (bool, error) {
	if !r.worker.known() {
		return false, errors.New("its settings are unknown")
	}
	review, err := r.authorization.LocalSubjectAccessReviews(namespace).Create(ctx, &authorizationv1.LocalSubjectAccessReview{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace},
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + r.WorkerNamespace + ":" + r.worker.serviceAccount,
			Groups:             []string{"system:serviceaccounts", "system:serviceaccounts:" + r.WorkerNamespace, "system:authenticated"},
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "get", Resource: "secrets", Name: secret},
		},
	}, metav1.CreateOptions{})
	if apierrors.IsForbidden(err) {
		return false, errors.New("you may not create LocalSubjectAccessReviews")
	}
	if err != nil {
		return false, fmt.Errorf("the access review failed: %w", err)
	}
	return review.Status.Allowed, nil
}
