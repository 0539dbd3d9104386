package kube

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Advise adds the next thing to do to an error that a person will read, if it comes from the API server at an address.
func Advise(err error, address string) error {
	if transport, failed := errors.AsType[*url.Error](err); failed && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("cannot reach the cluster at %s: %w; check that it is up, and --context or KUBECONFIG", address, transport.Err)
	}
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s does not accept these credentials; log in again, or check --context or KUBECONFIG: %w", address, err)
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "):
		return fmt.Errorf("%w; ask the cluster's administrator for that permission", err)
	default:
		return err
	}
}
