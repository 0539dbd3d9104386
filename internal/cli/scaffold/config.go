package scaffold

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/workload"
)

// namedByContent matches the suffix that Kustomize's generators add, and a hexadecimal digest. The next version of such an object has another name.
var namedByContent = regexp.MustCompile(`-([2456789bcdfghkmt]{10}|[0-9a-f]{8,})$`)

// trustBundles are rotated by a controller, and a rotation must reach the stable pods too.
var trustBundles = []string{"kube-root-ca.crt", "istio-ca-root-cert", "openshift-service-ca.crt", "linkerd-identity-trust-roots"}

// ListConfig returns the spec.config that lists some objects, and a note on each that it leaves out.
func ListConfig(refs []v1alpha1.ConfigRef) (listed v1alpha1.Config, notes []string) {
	for _, ref := range slices.SortedFunc(slices.Values(refs), workload.CompareRefs) {
		names := &listed.ConfigMaps
		if ref.Kind == v1alpha1.KindSecret {
			names = &listed.Secrets
		}
		var why string
		switch {
		case namedByContent.MatchString(ref.Name):
			why = "it seems to be named after its content, so an edit changes the pod template already"
		case slices.Contains(trustBundles, ref.Name):
			why = "a controller rotates it, and that must reach the stable pods too"
		case len(ref.Name) > v1alpha1.MaxConfigNameLength:
			why = fmt.Sprintf("its name is longer than %d characters", v1alpha1.MaxConfigNameLength)
		case len(*names) == v1alpha1.MaxConfigNames:
			why = fmt.Sprintf("a Rollout can list at most %d of its kind", v1alpha1.MaxConfigNames)
		default:
			*names = append(*names, v1alpha1.ConfigName(ref.Name))
		}
		if why != "" {
			notes = append(notes, fmt.Sprintf("%s is left out of spec.config, because %s", ref, why))
		}
	}
	return listed, notes
}

// AddConfig lists the ConfigMaps that a template names, unless the cluster cannot point pods at copies.
func (p *Proposal) AddConfig(template workload.Template, supported bool) {
	used := slices.Collect(maps.Keys(template.ConfigUses))
	listed, notes := ListConfig(slices.DeleteFunc(used, func(ref v1alpha1.ConfigRef) bool { return ref.Kind != v1alpha1.KindConfigMap }))
	var names []string
	for _, name := range listed.ConfigMaps {
		names = append(names, "ConfigMap "+string(name))
	}
	if !supported {
		if len(names) > 0 {
			p.notef("An edit of %s will reach the stable pods at once, and start no release. "+
				"spec.config would prevent that, but it needs Sluice's admission policies of hold mode OnChange, which this cluster does not have.", text.List(names))
		}
		return
	}
	if p.Rollout.Spec.Config = listed; len(names) > 0 {
		p.notef("spec.config lists %s, so that an edit is released through the steps. Running pods will no longer see edits. "+
			"Applying this Rollout starts one release, which gives the pods their own copies.", text.List(names))
	}
	for _, note := range notes {
		p.notef("%s.", note)
	}
}
