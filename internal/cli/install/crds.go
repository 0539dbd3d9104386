package install

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/text"
)

// definition is what Sluice reads of a CustomResourceDefinition.
type definition struct {
	Spec struct {
		Versions []struct {
			Name   string `json:"name"`
			Schema struct {
				Root shape `json:"openAPIV3Schema"`
			} `json:"schema"`
		} `json:"versions"`
	} `json:"spec"`
}

// shape is a field's schema, as far as it says what can be stored.
type shape struct {
	Properties map[string]shape `json:"properties"`
	Items      *shape           `json:"items"`
	Enum       []string         `json:"enum"`
}

func shapeOf(object *unstructured.Unstructured) (shape, error) {
	crd, err := kube.Decode[definition](object.Object)
	if err != nil {
		return shape{}, fmt.Errorf("read CRD %s: %w", object.GetName(), err)
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == v1alpha1.GroupVersion.Version {
			return version.Schema.Root, nil
		}
	}
	return shape{}, nil
}

// lacks returns the path of a field, or of a field's value, that another schema has and this one has not.
func (s shape) lacks(other shape, path string) string {
	for _, value := range other.Enum {
		if len(s.Enum) > 0 && !slices.Contains(s.Enum, value) {
			return path + "=" + value
		}
	}
	if s.Items != nil && other.Items != nil {
		return s.Items.lacks(*other.Items, path+"[]")
	}
	for _, name := range slices.Sorted(maps.Keys(other.Properties)) {
		field, known := s.Properties[name]
		if !known {
			return path + "." + name
		}
		if lacking := field.lacks(other.Properties[name], path+"."+name); lacking != "" {
			return lacking
		}
	}
	return ""
}

// CRDState compares a cluster's CRDs with this program's.
type CRDState struct {
	// Missing names the CRDs that it has not, Older what its CRDs lack, and Newer what they have beyond this program's.
	Missing, Older, Newer []string
}

// Err says why this program cannot work with the CRDs. The API server drops, without an error, any field that a CRD lacks.
func (s CRDState) Err() error {
	switch {
	case len(s.Missing) > 0:
		return fmt.Errorf("the cluster has no CRD for %s; run `sluice install --crds`", text.List(s.Missing))
	case len(s.Older) > 0:
		return fmt.Errorf("the cluster's CRDs are older than this version, and lack %s; run `sluice install --crds`", text.List(s.Older))
	default:
		return nil
	}
}

// CheckCRDs reads the cluster's CRDs.
func CheckCRDs(ctx context.Context, client *kube.Client) (state CRDState, _ error) {
	crds, err := read("crds/*")
	if err != nil {
		return state, err
	}
	for _, crd := range crds {
		stored, err := client.GetAny(ctx, kindOf(crd), "", crd.GetName())
		if err != nil {
			return state, err
		}
		if stored == nil {
			state.Missing = append(state.Missing, crd.GetName())
		} else if err := state.compare(crd, stored); err != nil {
			return state, err
		}
	}
	return state, nil
}

func (s *CRDState) compare(crd, stored *unstructured.Unstructured) error {
	ours, err := shapeOf(crd)
	if err != nil {
		return err
	}
	theirs, err := shapeOf(stored)
	if err != nil {
		return err
	}
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	if field := theirs.lacks(ours, kind); field != "" {
		s.Older = append(s.Older, field)
	}
	if field := ours.lacks(theirs, kind); field != "" {
		s.Newer = append(s.Newer, field)
	}
	return nil
}
