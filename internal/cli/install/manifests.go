// Package install puts Sluice into a cluster from the manifests that its programs carry, and tells what a cluster has of it.
package install

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"sluice.dev/sluice/deploy"
	"sluice.dev/sluice/internal/plan/write"
)

const (
	// Namespace is where Sluice is installed unless its operator has chosen another.
	Namespace = "sluice-system"
	// Name is the chart's usual release name.
	Name = "sluice"
)

// read returns the objects of the embedded files that match a pattern.
func read(pattern string) (objects []*unstructured.Unstructured, _ error) {
	names, err := fs.Glob(deploy.Files, pattern)
	if err != nil {
		return nil, fmt.Errorf("find %s: %w", pattern, err)
	}
	for _, name := range names {
		file, err := deploy.Files.Open(name)
		for decoder := yaml.NewYAMLToJSONDecoder(file); err == nil; {
			object := &unstructured.Unstructured{}
			if err = decoder.Decode(object); err == nil && object.Object != nil {
				objects = append(objects, object)
			}
		}
		if !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
	}
	return objects, nil
}

// kindOf guesses the resource from the kind, which is right for all that the manifests hold.
func kindOf(object *unstructured.Unstructured) write.Kind {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return write.Kind{GroupVersionResource: resource, Name: object.GetKind()}
}
