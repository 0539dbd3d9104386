// Package proptest runs property tests from a fixed seed, so that they cannot flake.
// To explore further, pass -rapid.seed=N and -rapid.checks=N to go test.
package proptest

import (
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var seed = sync.OnceValue(func() error {
	if err := flag.Set("rapid.nofailfile", "true"); err != nil || flag.Lookup("rapid.seed").Value.String() != "0" {
		return err
	}
	return flag.Set("rapid.seed", "1")
})

// Check checks a property.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if err := seed(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}
