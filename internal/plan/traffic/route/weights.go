package route

import "slices"

// Weights splits the weight of a rule's backends with their canaries, and merges it back.
type Weights struct {
	*Route
	// Names reports whether a backend is a Service, named as in the record.
	Names func(backend Fields, service string) bool
	// Rename points a backend that names one Service at another.
	Rename func(backend Fields, from, to string)
	// Mark, if any, adds a split's header modifier to its canary.
	Mark func(canary Fields, split Split)
	// Unset is the weight of a backend that has none, and Max the greatest that the kind of route allows.
	Unset, Max int64
}

func (w Weights) of(backend Fields) int64 {
	if weight, ok := backend["weight"].(int64); ok {
		return weight
	}
	return w.Unset
}

func (w Weights) set(backend Fields, weight int64) {
	if weight != w.of(backend) {
		backend["weight"] = weight
	}
}

// Find returns the first backend that names a Service, or nil.
func (w Weights) Find(list []Fields, service string) Fields {
	if at := slices.IndexFunc(list, func(b Fields) bool { return w.Names(b, service) }); at >= 0 {
		return list[at]
	}
	return nil
}

// Affecting returns the splits whose Service is among some backends.
func (w Weights) Affecting(list []Fields, splits []Split) []Split {
	return slices.DeleteFunc(slices.Clone(splits), func(s Split) bool { return w.Find(list, s.Service) == nil })
}

// Split adds the canaries to a rule that leads to their Services.
func (w Weights) Split(rule Fields, field string, splits []Split, scale int64) error {
	list := List(rule, field)
	if len(w.Affecting(list, splits)) == 0 {
		return nil
	}
	var canaries []Fields
	for _, b := range list {
		total := w.of(b) * scale
		w.set(b, total)
		at := slices.IndexFunc(splits, func(s Split) bool { return w.Names(b, s.Service) })
		if at < 0 {
			continue
		}
		split := splits[at]
		if total > 0 && total < 100 {
			return w.tooWide(split.Service)
		}
		share := total * int64(split.Weight) / 100
		canary := Clone(b)
		w.Rename(canary, split.Service, split.Canary)
		canary["weight"] = share
		if w.Mark != nil && !split.RequestHeaderModifier.IsZero() {
			w.Mark(canary, split)
		}
		w.set(b, total-share)
		canaries = append(canaries, canary)
	}
	// NGINX gives the rounding remainder to the last backend, even at weight 0. So a canary
	// comes last only in a pair, where nothing remains, or in place of a backend with no weight.
	at := max(len(list)-1, 1)
	if w.of(list[len(list)-1]) == 0 && w.of(canaries[len(canaries)-1]) > 0 {
		at = len(list)
	}
	SetList(rule, field, slices.Insert(list, at, canaries...))
	return nil
}

// Whole returns splits in which some Services send everything to their canaries.
func Whole(splits []Split, services []string) []Split {
	splits = slices.Clone(splits)
	for i := range splits {
		if slices.Contains(services, splits[i].Service) {
			splits[i].Weight = 100
		}
	}
	return splits
}

// Merge adds the weights of a rule's canaries back to their Services, and restores the user's scale. It leaves a rule that
// has no canary as it is, and then returns false.
func (w Weights) Merge(rule Fields, field string, was EditRecord, key string) (merged bool) {
	list := List(rule, field)
	for _, split := range was.Splits() {
		var found bool
		list, found = w.mergeCanary(list, split)
		merged = merged || found
	}
	if merged {
		w.unscale(list, was.ScaleOf(key))
		SetList(rule, field, list)
	}
	return merged
}

func (w Weights) mergeCanary(list []Fields, split Split) (_ []Fields, found bool) {
	// A rule may name a Service several times; its canaries are in the same order.
	var stables, canaries []Fields
	for _, b := range list {
		switch {
		case w.Names(b, split.Service):
			stables = append(stables, b)
		case w.Names(b, split.Canary):
			canaries = append(canaries, b)
		}
	}
	for i, canary := range canaries {
		switch {
		case i < len(stables):
			w.set(stables[i], min(w.of(stables[i])+w.of(canary), w.Max))
		case len(list) == len(canaries):
			// The user has left the canary alone in this rule, which must still lead somewhere.
			w.Rename(canary, split.Canary, split.Service)
		}
	}
	return slices.DeleteFunc(list, func(b Fields) bool { return w.Names(b, split.Canary) }), len(canaries) > 0
}

// unscale divides a rule's weights by the scale. The user may have edited a weight during the release. A small number is
// taken to be in the user's own units. A large one is taken to be relative to the scaled weights, so the rule is then not
// divided.
func (w Weights) unscale(list []Fields, scale int64) {
	divisor := scale
	for _, b := range list {
		if weight := w.of(b); weight < scale/10 {
			w.set(b, min(weight*scale, w.Max))
		}
		if w.of(b)%scale != 0 {
			divisor = 1
		}
	}
	for _, b := range list {
		w.set(b, w.of(b)/divisor)
	}
}
