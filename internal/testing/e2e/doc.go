// Package e2e tests Sluice's two programs against the sandbox: a real API server,
// controller manager, Temporal and Traefik, under steady requests.
//
// Each test has a namespace and gateway instances of its own, and fails if any
// request is lost. `go test -short` skips them all.
package e2e
