// Package fleet tests Fleets and ReleasePolicies on three real clusters. Each has its own API server, worker and Traefik, and they share one Temporal.
package fleet
