package release

import (
	"fmt"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/names"
)

// Before a release starts a pod, the Analysis workflow tries each of its Prometheus queries. This package asks for that, and acts on the result.

const (
	// The time between two trials that fail grows from the one to the other. An edit of a template is tried at once.
	minPreflightInterval, maxPreflightInterval = 5 * time.Second, 2 * time.Minute
	// preflightTimeout is how long a source may give no answer before the release counts as stalled.
	preflightTimeout = 30 * time.Second
)

// NextPreflight returns when a Rollout's queries are to be tried, if they are.
func NextPreflight(rollout *v1alpha1.Rollout) (at time.Time, pending bool) {
	release := rollout.Status.Release
	switch {
	case !release.Position().BeforeSteps() || release.Preflight == nil:
		return at, false
	case release.Preflight.At == nil:
		return at, true
	default:
		last := release.Preflight.At.Time
		return last.Add(min(max(last.Sub(release.Since.Time)/4, minPreflightInterval), maxPreflightInterval)), release.Preflight.Failure != ""
	}
}

// PreflightDigest identifies the versions of those templates of a release that have queries. It is empty if none has.
func PreflightDigest(release *v1alpha1.Release, templates []*analysis.Template) string {
	var versions []string
	for _, use := range Uses(release.Steps, release.Analysis) {
		template := list.Named(templates, string(use.Template))
		if template != nil && slices.ContainsFunc(template.Checks, func(c *analysis.Check) bool { return c.Prometheus != nil }) {
			versions = append(versions, fmt.Sprint(template.UID, "/", template.Generation))
		}
	}
	if len(versions) == 0 {
		return ""
	}
	return names.Digest(16, versions...)
}

// pendingPreflight returns the digest of the templates that have yet to pass their trial, if any have.
func pendingPreflight(r run) string {
	if !r.At().BeforeSteps() || r.Rollout.Requests().PromoteFull {
		return ""
	}
	digest, last := PreflightDigest(r.Release, r.Templates), r.Release.Preflight
	if last != nil && last.Digest == digest && last.At != nil && last.Failure == "" {
		return ""
	}
	return digest
}

// askForPreflight asks for a trial of templates that have had none, unless the release could not begin anyway.
func askForPreflight(r run) {
	if digest, last := pendingPreflight(r), r.Release.Preflight; digest != "" && (last == nil || last.Digest != digest) && r.InControl() && blocker(r) == nil {
		r.Release.Preflight = &v1alpha1.Preflight{Digest: digest}
	}
}

func queriesTried(r run) verdict {
	const retrying = "%s. The release starts once Prometheus answers the query"
	switch last, end := r.Release.Preflight, r.Release.Since.Add(preflightTimeout); {
	case pendingPreflight(r) == "":
		return open
	case last == nil || last.Failure == "":
		return waiting("Trying the analysis queries before starting %s", r.Release.To.Revision)
	case last.Refused:
		return stalled(reasonAnalysisInvalid, "%s. Correct the template; no traffic has moved", last.Failure)
	case r.Reached(end):
		return stalled("AnalysisError", retrying, last.Failure)
	default:
		return waiting(retrying, last.Failure).upTo(r, end)
	}
}
