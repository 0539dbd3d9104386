// Package upgrade tests an upgrade from the last released version, with that version's real worker, chart and CRDs.
//
// It has a sandbox of its own, because the CRDs and the admission policies apply to a whole cluster.
// `make released-source` writes the archive in testdata that the old worker is built from.
package upgrade
