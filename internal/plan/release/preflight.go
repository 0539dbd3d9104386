package release

import (
	"fmt"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/names"
)

// Before a release starts a pod, the Analysis workflow tries each of its Prometheus queries. The planner asks for that, and acts on the result.

const (
	// The time between two trials that fail grows from the one to the other. An edit of a template is tried at once.
	minPreflightInterval, maxPreflightInterval = 5 * time.Second, 2 * time.Minute
	// preflightPatience is how long a source may give no answer before the release counts as stalled.
	preflightPatience = 30 * time.Second
)

// NextPreflight returns when a Rollout's queries are to be tried, if they are.
func NextPreflight(rollout *v1alpha1.Rollout) (at time.Time, pending bool) {
	release := rollout.Status.Release
	switch {
	case !beforeSteps(release) || release.Preflight == nil:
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
		template := named(templates, string(use.Template))
		if template != nil && slices.ContainsFunc(template.Checks, func(c *analysis.Check) bool { return c.Prometheus != nil }) {
			versions = append(versions, fmt.Sprint(template.UID, "/", template.Generation))
		}
	}
	if len(versions) == 0 {
		return ""
	}
	return names.Digest(16, versions...)
}

func (p *planner) preflightPassed() bool {
	release := p.Status.Release
	if !beforeSteps(release) || p.Rollout.Requests().PromoteFull {
		return true
	}
	digest, last := PreflightDigest(release, p.Templates), release.Preflight
	return digest == "" || (last != nil && last.Digest == digest && last.At != nil && last.Failure == "")
}

// awaitPreflight reports whether the queries have passed their trial, and asks for one if they have had none.
func (p *planner) awaitPreflight() bool {
	if p.preflightPassed() {
		return true
	}
	release := p.Status.Release
	if digest := PreflightDigest(release, p.Templates); release.Preflight == nil || release.Preflight.Digest != digest {
		release.Preflight = &v1alpha1.Preflight{Digest: digest}
	}
	switch last := release.Preflight; {
	case last.Failure == "":
		p.working("Trying the queries that will judge %s", release.To.Revision)
	case last.Refused:
		p.stall(reasonAnalysisInvalid, "%s. Correct the template; no traffic has moved", last.Failure)
	case p.elapsed(release.Since.Add(preflightPatience)):
		p.stall("AnalysisError", "%s. The release starts once the query is answered", last.Failure)
	default:
		p.working("%s. The release starts once the query is answered", last.Failure)
	}
	return false
}
