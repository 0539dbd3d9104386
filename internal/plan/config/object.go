// Package config makes the content of ConfigMaps and Secrets part of a revision.
//
// Each content gets an immutable copy, and the workload's pod template gets a stamp that names the copies. An edit therefore
// changes the template, and is released like any other change. The user's own objects are called the originals.
package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/write"
)

// Kinds says where the API serves each kind.
var Kinds = map[v1alpha1.ConfigKind]write.Kind{v1alpha1.KindConfigMap: write.ConfigMap, v1alpha1.KindSecret: write.Secret}

// Object is a view of a ConfigMap or a Secret. It has no content, and no label or annotation but Sluice's:
// kubectl keeps the whole content in an annotation.
type Object struct {
	metav1.ObjectMeta
	Kind v1alpha1.ConfigKind
	// WrittenAt is when a manager of some of its content last changed the object.
	WrittenAt time.Time
}

// Decoder returns the function that makes a view of an unstructured object of a kind.
func Decoder(kind v1alpha1.ConfigKind) func(map[string]any) (*Object, error) {
	return func(fields map[string]any) (*Object, error) {
		var stored metav1.PartialObjectMetadata
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &stored); err != nil {
			return nil, fmt.Errorf("decode: %w", err)
		}
		o := &Object{
			ObjectMeta: metav1.ObjectMeta{Namespace: stored.Namespace, Name: stored.Name, UID: stored.UID, ResourceVersion: stored.ResourceVersion},
			Kind:       kind, WrittenAt: stored.CreationTimestamp.Time,
		}
		for _, entry := range stored.ManagedFields {
			if entry.Time != nil && entry.Time.After(o.WrittenAt) && (write.Owns(entry, "data") || write.Owns(entry, "binaryData") || write.Owns(entry, "stringData")) {
				o.WrittenAt = entry.Time.Time
			}
		}
		if label, original := stored.Labels[v1alpha1.LabelConfig], stored.Annotations[v1alpha1.AnnotationCopyOf]; label != "" && original != "" {
			o.Labels = map[string]string{v1alpha1.LabelConfig: label}
			o.Annotations = map[string]string{v1alpha1.AnnotationCopyOf: original, v1alpha1.AnnotationIntent: stored.Annotations[v1alpha1.AnnotationIntent]}
			o.OwnerReferences, o.DeletionTimestamp = stored.OwnerReferences, stored.DeletionTimestamp
		}
		return o, nil
	}
}

// Ref names the object.
func (o *Object) Ref() v1alpha1.ConfigRef { return v1alpha1.ConfigRef{Kind: o.Kind, Name: o.Name} }

// Find returns the object that a reference names, or nil.
func Find(objects []*Object, ref v1alpha1.ConfigRef) *Object {
	return list.Find(objects, func(o *Object) bool { return o.Ref() == ref })
}

// Content is what a pod can read of a ConfigMap or a Secret, as the API encodes it. Only a ConfigMap's Data is not in base64.
type Content struct {
	Data       map[string]string `json:"data,omitempty"`
	BinaryData map[string]string `json:"binaryData,omitempty"`
}

// ContentOf returns the content of an unstructured ConfigMap or Secret.
func ContentOf(object map[string]any) Content {
	// The API server stores nothing else in these fields.
	data, _, _ := unstructured.NestedStringMap(object, "data")
	binary, _, _ := unstructured.NestedStringMap(object, "binaryData")
	return Content{data, binary}
}

// Equal reports whether pods would read the same from both.
func (c Content) Equal(other Content) bool {
	return maps.Equal(c.Data, other.Data) && maps.Equal(c.BinaryData, other.BinaryData)
}

func (c Content) encode() string {
	// It holds only strings. Keys are written in order.
	encoded, _ := json.Marshal(c)
	return string(encoded)
}
