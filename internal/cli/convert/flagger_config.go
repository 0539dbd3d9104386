package convert

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/cli/scaffold"
	"sluice.dev/sluice/internal/plan/workload"
)

// configTracking is the annotation by which a ConfigMap or a Secret opts out of Flagger's tracking.
const configTracking = "flagger.app/config-tracking"

// trackedSecretTypes are the only ones that Flagger tracks.
var trackedSecretTypes = []corev1.SecretType{"", corev1.SecretTypeOpaque, corev1.SecretTypeBasicAuth, corev1.SecretTypeSSHAuth, corev1.SecretTypeTLS}

// trackConfig lists the ConfigMaps and Secrets whose edits Flagger releases.
func (f *flagger) trackConfig(target *field) {
	tracked, known := f.trackedInStatus()
	if !known {
		if tracked, known = f.usedByDeployment(); len(tracked) > 0 {
			target.differ("spec.config lists the objects that the pods use. Take out any that has the annotation %s: disabled and is not in the input, "+
				"or all of them if Flagger runs with -enable-config-tracking=false", configTracking)
		}
	}
	if !known {
		target.differ("Flagger releases edits of the ConfigMaps and Secrets that the pods use. To carry that over, add Deployment %s to the input and convert again, or list them in spec.config",
			f.spec.WorkloadRef.Name)
	}
	var notes []string
	f.spec.Config, notes = scaffold.ListConfig(tracked)
	for _, note := range notes {
		target.differ("%s", note)
	}
	if len(f.spec.Config.Refs()) > 0 {
		target.differ("spec.config needs a cluster that serves MutatingAdmissionPolicy. Applying it starts one release, which gives the pods their own copies")
	}
	if len(f.spec.Config.Secrets) > 0 {
		target.differ("spec.config.secrets needs Sluice's chart value config.secrets=true. Take out any Secret whose old content stops working when it is rotated, because the stable pods keep the old content")
	}
}

// trackedInStatus reads the record of a Canary that comes from a cluster, whose keys are "configmap/NAME" and "secret/NAME".
func (f *flagger) trackedInStatus() (tracked []v1alpha1.ConfigRef, known bool) {
	record, known, _ := unstructured.NestedStringMap(f.object.Object, "status", "trackedConfigs")
	for key := range record {
		if name, found := strings.CutPrefix(key, "configmap/"); found {
			tracked = append(tracked, v1alpha1.ConfigRef{Kind: v1alpha1.KindConfigMap, Name: name})
		} else if name, found := strings.CutPrefix(key, "secret/"); found {
			tracked = append(tracked, v1alpha1.ConfigRef{Kind: v1alpha1.KindSecret, Name: name})
		}
	}
	return tracked, known
}

// usedByDeployment applies Flagger's rules to the Deployment and the other objects of the input.
func (f *flagger) usedByDeployment() (tracked []v1alpha1.ConfigRef, known bool) {
	template, err := workload.TemplateOf(f.other("Deployment.apps", string(f.spec.WorkloadRef.Name)).Object)
	return slices.DeleteFunc(slices.Collect(maps.Keys(template.ConfigUses)), func(ref v1alpha1.ConfigRef) bool {
		object := f.other(string(ref.Kind), ref.Name)
		secretType, _, _ := unstructured.NestedString(object.Object, "type")
		return strings.HasPrefix(object.GetAnnotations()[configTracking], "disable") || !slices.Contains(trackedSecretTypes, corev1.SecretType(secretType))
	}), err == nil
}

// other returns an object of the input that is not converted. It is empty if there is none.
func (d *draft) other(kind, name string) manifest.Object {
	for _, o := range d.others {
		if kindOf(o) == kind && o.GetName() == name && sameNamespace(o.GetNamespace(), d.meta.Namespace) {
			return o
		}
	}
	return manifest.Object{}
}
