package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestForeignTextStaysText(t *testing.T) {
	assert.Equal(t, "a [2J b c", Line("a\x1b[2J\nb\u202ec", 20))
	assert.Equal(t, "éé…", Line("éééé", 3))
	assert.Equal(t, `\[x\](http://e) \<b\> \*a\*`, Markdown("[x](http://e) <b> *a*"))
}

func TestListsAreCut(t *testing.T) {
	assert.Equal(t, "a, b, c", List([]string{"a", "b", "c"}))
	assert.Equal(t, "a, b, c and 2 more", List([]string{"a", "b", "c", "d", "e"}))
}
