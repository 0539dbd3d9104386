package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxConfigNames is the greatest number of ConfigMaps, and of Secrets, that a Rollout lists.
const MaxConfigNames = 32

// MaxConfigNameLength leaves room for the suffix in the name of a copy.
const MaxConfigNameLength = 230

// Config lists the ConfigMaps and Secrets whose content is part of a revision.
type Config struct {
	// ConfigMaps are in the Rollout's namespace.
	// +kubebuilder:validation:MaxItems=32
	// +listType=set
	// +optional
	ConfigMaps []ConfigName `json:"configMaps,omitempty"`
	// Secrets are in the Rollout's namespace. They need the chart's value config.secrets. Leave out a
	// Secret whose old content stops working when it is rotated, because the stable pods keep the old content.
	// +kubebuilder:validation:MaxItems=32
	// +listType=set
	// +optional
	Secrets []ConfigName `json:"secrets,omitempty"`
}

// ConfigName is the name of a ConfigMap or a Secret.
// +kubebuilder:validation:MaxLength=230
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",message="must be an object's name: lower-case letters, digits, '-' and '.', with no namespace"
type ConfigName string

// ConfigKind is the kind of an object that holds configuration.
// +kubebuilder:validation:Enum=ConfigMap;Secret
type ConfigKind string

// The values of ConfigKind.
const (
	KindConfigMap ConfigKind = "ConfigMap"
	KindSecret    ConfigKind = "Secret"
)

// ConfigRef names a ConfigMap or a Secret in the Rollout's namespace.
type ConfigRef struct {
	// Kind is the object's kind.
	Kind ConfigKind `json:"kind"`
	// Name is the object's name.
	Name string `json:"name"`
}

func (r ConfigRef) String() string { return string(r.Kind) + " " + r.Name }

// Refs returns the listed objects, the ConfigMaps first.
func (c Config) Refs() (refs []ConfigRef) {
	for _, name := range c.ConfigMaps {
		refs = append(refs, ConfigRef{KindConfigMap, string(name)})
	}
	for _, name := range c.Secrets {
		refs = append(refs, ConfigRef{KindSecret, string(name)})
	}
	return refs
}

// ConfigAbsent is the version of an object that does not exist. It has no copy, so an optional reference finds nothing.
const ConfigAbsent = "absent"

// ConfigVersion is one content of a ConfigMap or a Secret.
type ConfigVersion struct {
	ConfigRef `json:",inline"`

	// Version identifies the content, whose copy is named NAME-sluice-VERSION. It is "absent" if the object does not exist.
	// The version of a Secret is not derived from its content.
	// +optional
	Version string `json:"version,omitempty"`
}

// Copy names the copy of the content. The admission policy sluice-use-config-copies builds the same name.
func (v ConfigVersion) Copy() ConfigRef { return ConfigRef{v.Kind, v.Name + "-sluice-" + v.Version} }

// MaxLostCopies is how many deleted copies status lists.
const MaxLostCopies = 64

// ConfigStatus is what Sluice has seen of the objects in spec.config, and of their copies.
type ConfigStatus struct {
	// Objects has an entry for each listed object.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Objects []ObservedConfig `json:"objects,omitempty"`
	// Template is a digest of the pod template, without the label and the annotation that name the copies.
	// +optional
	Template string `json:"template,omitempty"`
	// ChangedAt is when that template, the list, or the content of a listed object last changed.
	ChangedAt metav1.MicroTime `json:"changedAt"`
	// Settled is true once the pod template names the copies that it should. No release begins before that.
	// +optional
	Settled bool `json:"settled,omitempty"`
	// Reason says in one word what is in the way, if anything is.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Message describes that problem, and its fix.
	// +optional
	Message string `json:"message,omitempty"`
	// Lost lists the contents whose copy has been deleted and cannot be made again.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Lost []ConfigVersion `json:"lost,omitempty"`
}

// ObservedConfig is a listed object as Sluice last read it.
type ObservedConfig struct {
	ConfigVersion `json:",inline"`

	// ResourceVersion is the one that had this content.
	// +optional
	ResourceVersion string `json:"resourceVersion,omitempty"`
	// Since is when Sluice first saw this content in the object.
	Since metav1.MicroTime `json:"since"`
}
