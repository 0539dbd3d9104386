// Package redact removes secrets and pod templates from what other servers say, before that reaches status, events,
// the log or Temporal's history.
//
// Where Sluice knows the secret, because it has sent it as a credential, Secrets replaces it. Admission may quote any
// part of a pod template in any encoding, so no search would find it. APIError and APIWarning therefore keep only
// wording that is known to be safe.
package redact

import (
	"slices"
	"strings"
)

// Secrets replaces each of the secrets in a text.
func Secrets(text string, secrets ...string) string {
	var pairs []string
	// The longest comes first, because one secret may be part of another.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		if secret != "" {
			pairs = append(pairs, secret, "[secret]")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
