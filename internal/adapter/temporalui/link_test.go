package temporalui

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUILink(t *testing.T) {
	for _, c := range []struct{ ui, server, namespace, id, want string }{
		{"", "", "", "", "http://localhost:8233/namespaces/default/workflows"},
		{"", "shop.a1.tmprl.cloud:7233", "shop.a1", "a/b", "https://cloud.temporal.io/namespaces/shop.a1/workflows/a%2Fb"},
		{"https://ui.example/t/", "x:1", "a?b", "", "https://ui.example/t/namespaces/a%3Fb/workflows"},
		{"javascript:x", "", "", "", ""},
	} {
		link, err := Link(c.ui, c.server, c.namespace, c.id)
		assert.Equal(t, c.want, link)
		assert.Equal(t, c.want == "", err != nil)
	}
}
