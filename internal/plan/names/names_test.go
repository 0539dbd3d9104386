package names

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"sluice.dev/sluice/internal/testing/proptest"
)

func TestNamesStayValidAndApart(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		base := rapid.StringMatching(`[a-z]{1,40}([-.][a-z]{1,3}){0,20}`).Draw(t, "base")
		name := Join(base+"a", "-v12", 40)
		assert.Empty(t, validation.IsDNS1123Subdomain(name))
		assert.LessOrEqual(t, len(name), 40)
		assert.True(t, strings.HasSuffix(name, "-v12"))
		assert.NotEqual(t, name, Join(base+"b", "-v12", 40))
	})
	assert.Equal(t, "web-v1", Join("web", "-v1", 6))
}
