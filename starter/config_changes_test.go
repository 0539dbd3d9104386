package main

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/write"
)

func TestHowAChangeOfConfigurationIsShown(t *testing.T) {
	type data = map[string]string
	copies := map[string]config.Content{
		"a": {Data: data{"same": "x", "file": "one\ntwo\n", "gone": "zq7"}, BinaryData: data{"blob": "AA=="}},
		"b": {Data: data{"same": "x", "file": "one\n2\n", "new": "zq7"}, BinaryData: data{"blob": "AQ=="}},
		"c": {Data: data{"key": "x"}}, "d": {Data: data{"key": "x\n"}}, "e": {Data: data{"key": ""}},
	}
	get := func(_ context.Context, ref v1alpha1.ConfigRef) (config.Content, string, error) {
		version := strings.TrimPrefix(ref.Name, "web-sluice-")
		if version == "forbidden" {
			return config.Content{}, "", apierrors.NewForbidden(write.Secret.GroupResource(), ref.Name, errors.New("no"))
		}
		if content, exists := copies[version]; exists {
			return content, "1", nil
		}
		return config.Content{}, "", nil
	}
	for _, c := range []struct {
		kind                    v1alpha1.ConfigKind
		from, to, summary, diff string
	}{
		{v1alpha1.KindConfigMap, "a", "b", "blob changed, file changed, gone removed and 1 more", "ConfigMap web: key blob changed\n" +
			"--- v1: ConfigMap web, key file\n+++ v2: ConfigMap web, key file\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n" +
			"--- v1: ConfigMap web, key gone\n+++ v2: ConfigMap web, key gone\n@@ -1 +0,0 @@\n-zq7\n" +
			"--- v1: ConfigMap web, key new\n+++ v2: ConfigMap web, key new\n@@ -0,0 +1 @@\n+zq7\n"},
		{v1alpha1.KindSecret, "a", "b", "blob changed, file changed, gone removed and 1 more",
			"Secret web: key blob changed\nSecret web: key file changed\nSecret web: key gone removed\nSecret web: key new added\n"},
		{v1alpha1.KindConfigMap, "c", "d", "key changed", "--- v1: ConfigMap web, key key\n+++ v2: ConfigMap web, key key\n@@ -1 +1,2 @@\n x\n+\n"},
		{v1alpha1.KindConfigMap, "absent", "e", "created", "ConfigMap web: created\nConfigMap web: key key added\n"},
		{v1alpha1.KindConfigMap, "", "a", "now versioned", ""},
		{v1alpha1.KindConfigMap, "lost", "a", "changed, and the copy web-sluice-lost has been deleted", ""},
		{v1alpha1.KindSecret, "forbidden", "a", "changed, and you may not read its copies to see how", ""},
	} {
		reader := copyReader{get: get, read: map[v1alpha1.ConfigVersion]config.Content{}}
		change, err := reader.compare(t.Context(), config.Change{ConfigRef: v1alpha1.ConfigRef{Kind: c.kind, Name: "web"}, From: c.from, To: c.to})
		require.NoError(t, err)
		assert.Equal(t, string(c.kind)+" web: "+c.summary, change.summary())
		if c.diff == "" {
			c.diff = change.summary() + "\n"
		}
		diff, err := change.unified("v1", "v2")
		require.NoError(t, err)
		assert.Equal(t, c.diff, diff)
		encoded, err := json.Marshal(change)
		require.NoError(t, err)
		assert.NotContains(t, string(encoded), "zq7")
	}
}
