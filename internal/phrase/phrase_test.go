package phrase

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"sluice.dev/sluice/internal/seeded"
)

func TestNamesStayValidAndApart(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		base := rapid.StringMatching(`[a-z]{1,40}([-.][a-z]{1,3}){0,20}`).Draw(t, "base")
		name := Name(base+"a", "-v12", 40)
		assert.Empty(t, validation.IsDNS1123Subdomain(name))
		assert.LessOrEqual(t, len(name), 40)
		assert.True(t, strings.HasSuffix(name, "-v12"))
		assert.NotEqual(t, name, Name(base+"b", "-v12", 40))
	})
	assert.Equal(t, "web-v1", Name("web", "-v1", 6))
}

func TestForeignTextStaysText(t *testing.T) {
	assert.Equal(t, "a [2J b c", Line("a\x1b[2J\nb\u202ec", 20))
	assert.Equal(t, "éé…", Line("éééé", 3))
	assert.Equal(t, `\[x\](http://e) \<b\> \*a\*`, Markdown("[x](http://e) <b> *a*"))
}

func TestListsAreCut(t *testing.T) {
	assert.Equal(t, "a, b, c", List([]string{"a", "b", "c"}))
	assert.Equal(t, "a, b, c and 2 more", List([]string{"a", "b", "c", "d", "e"}))
}
