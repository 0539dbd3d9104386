package kube

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/plan/write"
)

func TestAWriteThatIsCancelledIsNotReportedAsMade(t *testing.T) {
	client, err := NewClient(&rest.Config{Host: "http://127.0.0.1:1"}, "test")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err = client.SetOwners(ctx, write.Deployment, &metav1.ObjectMeta{Namespace: "shop", Name: "web"}, func(seen metav1.Object) []write.Request {
		return []write.Request{write.Patch(write.Deployment, seen, nil, nil, "test")}
	})
	require.ErrorIs(t, err, context.Canceled)
}
