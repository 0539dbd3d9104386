package kube

import (
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// RetryOnError is client-go's retry.OnError, but always returns the error of the last attempt. client-go takes a
// cancelled or expired context for the end of its own attempts, and reports success if that happens in the first.
func RetryOnError(backoff wait.Backoff, retriable func(error) bool, attempt func() error) (last error) {
	_ = retry.OnError(backoff, retriable, func() error {
		last = attempt()
		return last
	})
	return last
}
