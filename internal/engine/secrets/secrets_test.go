package secrets

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

// constant is a Source in which every key has the same value.
type constant string

func (c constant) SecretValue(context.Context, string, v1alpha1.SecretKeyRef) (string, error) {
	return string(c), nil
}

var token = v1alpha1.SecretKeyRef{Name: "access", Key: "token"}

func TestOnlyTheWhiteSpaceAroundAValueIsRemoved(t *testing.T) {
	for stored, want := range map[string]string{"a b\r\n": "a b", "\ufeffab": "\ufeffab"} {
		value, err := Reader{Source: constant(stored)}.Value(t.Context(), token)
		require.NoError(t, err)
		assert.Equal(t, want, value)
	}
}

func TestAValueThatFitsNoHeaderIsNamedAndNotShown(t *testing.T) {
	for name, access := range map[string]v1alpha1.Access{
		"a bearer token": {BearerToken: &token},
		"a header":       {Headers: []v1alpha1.Header{{Name: "X-Key", Secret: &token}}},
	} {
		for _, value := range []string{"hunter2\nmore", "hunter2\x00"} {
			_, err := Reader{Source: constant(value)}.Credentials(t.Context(), access)
			require.ErrorContains(t, err, "key token of Secret access", name)
			assert.NotContains(t, err.Error(), "hunter2", name)
		}
	}
}

func TestAPasswordMayHoldAnythingAndIsRedactedInBothForms(t *testing.T) {
	access := v1alpha1.Access{BasicAuth: &v1alpha1.BasicAuth{Username: "u", Password: token}}
	credentials, err := Reader{Source: constant("a\nb")}.Credentials(t.Context(), access)
	require.NoError(t, err)
	assert.Equal(t, "Basic dTphCmI=", credentials.Header.Get("Authorization"))
	assert.ElementsMatch(t, []string{"a\nb", "dTphCmI="}, credentials.Secrets)
}
