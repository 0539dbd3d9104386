package install

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
)

// policy is a hold mode's admission policies and their bindings, in one version. The hold's own pair comes first.
type policy struct {
	mode    v1alpha1.HoldMode
	objects []*unstructured.Unstructured
}

// supported returns the policies that a cluster serves, the best first.
func supported(ctx context.Context, client *kube.Client) (policies []*policy, _ error) {
	for _, choice := range []struct {
		mode          v1alpha1.HoldMode
		file, version string
	}{{v1alpha1.HoldOnChange, "on-change", "v1"}, {v1alpha1.HoldOnChange, "on-change", "v1beta1"}, {v1alpha1.HoldAlways, "always", "v1"}} {
		objects, err := read("policies/" + choice.file + ".yaml")
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if strings.HasPrefix(object.GetKind(), "Mutating") {
				object.SetAPIVersion(object.GroupVersionKind().Group + "/" + choice.version)
			}
		}
		if resource, err := client.Discover(ctx, objects[0].GroupVersionKind()); err != nil {
			return nil, err
		} else if resource != nil {
			policies = append(policies, &policy{choice.mode, objects})
		}
	}
	return policies, nil
}

// stored returns those of a mode's objects that a cluster has, and the names of those that it lacks.
func (p *policy) stored(ctx context.Context, client *kube.Client) (found []*unstructured.Unstructured, missing []string, _ error) {
	for _, object := range p.objects {
		stored, err := client.GetAny(ctx, kindOf(object), "", object.GetName())
		switch {
		case err != nil:
			return nil, nil, err
		case stored != nil:
			found = append(found, stored)
		case object.GetName() == p.objects[0].GetName():
			// Without the hold itself, this is not the cluster's mode.
			return nil, nil, nil
		default:
			missing = append(missing, object.GetName())
		}
	}
	return found, slices.Compact(missing), nil
}

// Policies is what a cluster has of Sluice's admission policies.
type Policies struct {
	// Mode is empty when nothing enforces the hold.
	Mode v1alpha1.HoldMode
	// Missing names the policies of that mode that the cluster lacks.
	Missing []string
	// ByHelm is true when they are part of a Helm release.
	ByHelm bool
	// wanted is the complete set for that mode or, with none, for the best that the cluster serves.
	wanted []*unstructured.Unstructured
}

// CheckPolicies finds the mode whose hold a cluster has.
func CheckPolicies(ctx context.Context, client *kube.Client) (Policies, error) {
	policies, err := supported(ctx, client)
	if len(policies) == 0 {
		return Policies{}, err
	}
	for _, p := range policies {
		found, missing, err := p.stored(ctx, client)
		if err != nil {
			return Policies{}, err
		}
		if len(found) > 0 {
			return Policies{Mode: p.mode, Missing: missing, ByHelm: found[0].GetAnnotations()[helmRelease] != "", wanted: p.objects}, nil
		}
	}
	return Policies{wanted: policies[0].objects}, nil
}

// SupportsConfig reports whether a cluster has the policies that spec.config needs, or would get them with Sluice.
// For someone who may not read policies, it goes by the APIs that the cluster serves.
func SupportsConfig(ctx context.Context, client *kube.Client) bool {
	if found, err := CheckPolicies(ctx, client); err == nil && found.Mode != "" {
		return found.Mode == v1alpha1.HoldOnChange
	}
	// After a failed discovery, the list is empty.
	served, _ := supported(ctx, client)
	return len(served) > 0 && served[0].mode == v1alpha1.HoldOnChange
}
