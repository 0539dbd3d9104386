// Package v1alpha1 holds the types that Sluice stores in Kubernetes.
//
// +kubebuilder:object:generate=true
// +groupName=sluice.dev
package v1alpha1

import "k8s.io/apimachinery/pkg/runtime/schema"

// GroupVersion is the API group and version of every type in this package.
var GroupVersion = schema.GroupVersion{Group: "sluice.dev", Version: "v1alpha1"}
