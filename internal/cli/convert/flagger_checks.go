package convert

import (
	"cmp"
	"encoding/json"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
)

// keep adds the checks of a metric or a webhook to a set. If they cannot be used, a person must decide in their place.
func (s *checkSet) keep(from *field, err error, checks ...v1alpha1.Check) {
	for _, check := range checks {
		if err == nil {
			err = vet(check, from)
		}
	}
	if err != nil {
		from.dropCheck(err)
		s.lost = append(s.lost, from)
		return
	}
	s.checks = append(s.checks, checks...)
}

// strict returns a check that counts no answer as a failure, as Flagger does.
func (f *flagger) strict(from *field) v1alpha1.Check {
	threshold := f.analysis.get("threshold")
	if threshold.count() > 1 {
		threshold.differ("Flagger counts failures over the whole release. Sluice counts them for each check at each step, so lower failureLimit if you want to be as strict")
	}
	return v1alpha1.Check{
		Name: checkName(from.require("name")), Interval: spell(f.interval), FailureLimit: max(threshold.count(), 1) - 1,
		OnNoData: v1alpha1.TreatFail, OnError: v1alpha1.TreatFail,
	}
}

func (f *flagger) webhooks() {
	for _, hook := range f.analysis.get("webhooks").list() {
		hook.get("muteAlert").drop("choose which events are sent in the Rollout's spec.notify")
		hook.get("retries").drop("a check sends one request in each interval. Raise its failureLimit to allow for failed requests")
		switch kind := cmp.Or(hook.get("type").text(), "rollout"); kind {
		case "rollout":
			f.checks.keep(hook, nil, f.call(hook, f.strict(hook)))
		case "pre-rollout":
			check := f.strict(hook)
			check.Delay = "0s"
			f.before.keep(hook, nil, f.call(hook, check))
		case "confirm-promotion":
			f.promotion.keep(hook, nil, f.call(hook, f.patient(hook)))
		case "confirm-traffic-increase":
			f.confirmIncrease(hook)
		case "confirm-rollout":
			hook.drop("no check can run before the canary has a pod. Have the approver run `sluice promote` instead" + stopped)
			f.stop(hook)
		case "post-rollout", "event":
			hook.drop("add a Webhook receiver to spec.notify. Its messages have a different format from Flagger's")
		default:
			hook.drop("Sluice has no %.40s hook. Have your system run `sluice abort` or `sluice promote` instead"+stopped, kind)
			f.promotion.lost = append(f.promotion.lost, hook)
		}
	}
}

// confirmIncrease guards the weights or, in a release that has none, the one move to 100%.
func (f *flagger) confirmIncrease(hook *field) {
	set := &f.increase
	if f.analysis.get("iterations").count() > 0 || f.provider == "kubernetes" || len(f.weights()) == 0 {
		set = &f.promotion
	}
	set.keep(hook, nil, f.call(hook, f.patient(hook)))
}

// patient returns a check that makes the release wait until it passes, as a confirm hook does. A year stands for no limit.
func (f *flagger) patient(hook *field) v1alpha1.Check {
	return v1alpha1.Check{Name: checkName(hook.require("name")), Interval: spell(f.interval), Delay: "0s", HoldTimeout: "8760h"}
}

// payload is what Flagger posts, so that the receiver needs no change.
type payload struct {
	Name      string            `json:"name"`
	Namespace string            `json:"namespace"`
	Phase     string            `json:"phase"`
	Checksum  string            `json:"checksum"`
	Metadata  map[string]string `json:"metadata,omitempty"`
}

func (f *flagger) call(hook *field, check v1alpha1.Check) v1alpha1.Check {
	sent := payload{Name: f.meta.Name, Namespace: "{{namespace}}", Phase: "Progressing", Checksum: "{{canary.hash}}", Metadata: map[string]string{}}
	metadata := hook.get("metadata")
	metadata.read = metadata.keys != nil
	for _, key := range metadata.names() {
		sent.Metadata[key] = metadata.get(key).text()
	}
	var body strings.Builder
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	// Strings can always be written.
	_ = encoder.Encode(sent)
	check.HTTP = &v1alpha1.HTTPCheck{URL: v1alpha1.URL(hook.require("url")), Body: strings.TrimSpace(body.String())}
	f.noteReach(hook.get("url"), string(check.HTTP.URL))
	if hook.get("disableTLS").flag() {
		check.HTTP.TLS = &v1alpha1.ClientTLS{InsecureSkipVerify: true}
	}
	if timeout := hook.get("timeout"); timeout.present() {
		check.Timeout = spell(timeout.duration())
	}
	check.OnNoData = ""
	return check
}
