package redact

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachSecretIsReplacedWhole(t *testing.T) {
	assert.Equal(t, "a [secret] b [secret]", Secrets("a key-and-more b key", "", "key", "key-and-more"))
}

func TestAWarningKeepsOnlyWordsOfAKnownOrigin(t *testing.T) {
	const deprecated = "batch/v1beta1 CronJob is deprecated in v1.21+, unavailable in v1.25+"
	assert.Equal(t, deprecated, APIWarning(deprecated))
	assert.Equal(t, `would violate PodSecurity "restricted:latest"`+omitted, APIWarning(`would violate PodSecurity "restricted:latest": zq7`))
	assert.NotContains(t, APIWarning("zq7"), "zq7")
}
