package route

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic/profile"
)

// A split rule's weights are multiplied by a scale, so that the split Service's is at least 100 and can be divided by percent.

// largestScale gives weights that are still exact when a gateway divides them among a few hundred pods.
const largestScale = 10_000

// RuleKeys identifies rules by what they match, so that a rule keeps its key when the user adds others.
type RuleKeys map[string]int

// Next returns the key of the next rule that matches some requests.
func (k RuleKeys) Next(matches ...any) string {
	key := Digest(matches...)
	k[key]++
	return fmt.Sprintf("%s-%d", key, k[key])
}

// ScaleOf returns the factor by which a rule's weights were multiplied.
func (rec EditRecord) ScaleOf(key string) int64 { return max(cmp.Or(rec.Scales[key], rec.Scale), 1) }

// SetScales records the scales of all split rules, by their keys. The smallest scale is the default for a rule that is not
// listed, so that a scaled weight is not mistaken for the user's own after a rule's key has changed.
func (rec *EditRecord) SetScales(scales map[string]int64) {
	rec.Scale, rec.Scales = 0, maps.Clone(scales)
	if len(scales) > 0 {
		rec.Scale = slices.Min(slices.Collect(maps.Values(scales)))
	}
	maps.DeleteFunc(rec.Scales, func(_ string, scale int64) bool { return scale == rec.Scale })
}

// Scale returns the factor for the weights of a rule that is split. It keeps them at or below profile.SafeWeight,
// unless a gateway divides them among pods, or percentages need more and all of the route's gateways take more.
func (w Weights) Scale(list []Fields, splits []Split, was EditRecord, key string) int64 {
	if w.asStored && was.Scale > 0 {
		return was.ScaleOf(key)
	}
	greatest, least := int64(1), int64(100)
	for _, b := range list {
		greatest = max(greatest, w.of(b))
		if w.of(b) > 0 && len(w.Affecting([]Fields{b}, splits)) > 0 {
			least = min(least, w.of(b))
		}
	}
	limit := w.limit()
	if slices.ContainsFunc(w.Classes, func(c Class) bool { return c.Profile.DividesWeights }) {
		return max(min(largestScale, limit/greatest), 1)
	}
	candidates := slices.Concat(scalesUpTo(profile.SafeWeight/greatest), scalesUpTo(limit/greatest))
	if at := slices.IndexFunc(candidates, func(scale int64) bool { return w.splitsExactly(list, splits, scale) }); at >= 0 {
		return candidates[at]
	}
	// No scale gives whole percentages, so the shares will be rounded.
	if at := slices.IndexFunc(candidates, func(scale int64) bool { return least*scale >= 100 }); at >= 0 {
		return candidates[at]
	}
	// A release that began with larger weights goes on with them, unless the gateway is known not to take them.
	if last := was.ScaleOf(key); last > 100 && greatest*last <= w.Max && !slices.ContainsFunc(w.Classes, func(c Class) bool { return c.Profile.MaxWeight > 0 }) {
		return last
	}
	return 1
}

// scalesUpTo lists the scales to try, with the most readable first. It always
// includes 1, which leaves the user's own weights that the gateway has already accepted.
func scalesUpTo(largest int64) []int64 {
	largest = max(largest, 1)
	return slices.DeleteFunc([]int64{100, 10, 1, 50, 25, 20, 5, 4, 2, largest}, func(scale int64) bool { return scale > largest })
}

func (w Weights) splitsExactly(list []Fields, splits []Split, scale int64) bool {
	return !slices.ContainsFunc(list, func(b Fields) bool { return len(w.Affecting([]Fields{b}, splits)) > 0 && w.of(b)*scale%100 != 0 })
}

// limit is the greatest weight that all of the route's gateways take.
func (w Weights) limit() int64 {
	limit := w.Max
	for _, class := range w.Classes {
		switch {
		case class.Profile.MaxWeight > 0:
			limit = min(limit, class.Profile.MaxWeight)
		case !w.vouchesFor(profile.LargeWeights):
			limit = min(limit, profile.SafeWeight)
		}
	}
	return limit
}

func (w Weights) tooWide(service string) *stall.Problem {
	advice := fmt.Sprintf("give it at least 1/%d of the greatest weight in its rule", w.limit()/100)
	if w.limit() == profile.SafeWeight && w.Forbid(profile.LargeWeights, "") == nil {
		advice += fmt.Sprintf(", or add %s to the route's annotation %s if its gateway accepts weights above %d",
			profile.LargeWeights, v1alpha1.AnnotationSupportedFeatures, profile.SafeWeight)
	}
	return w.Problemf("RouteWeightsTooWide", "the backends' weights are too far apart to split Service %s by percent; %s", service, advice)
}
