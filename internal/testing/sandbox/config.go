package sandbox

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// maxConfigValue is how much of a value a pod answers with.
const maxConfigValue = 100

// configReader reads what a pod's references name, as a kubelet does when it starts the pod.
type configReader struct {
	*Sandbox
	namespace string
	// values has each variable as "CONTAINER/NAME", and each file as "VOLUME/KEY".
	values url.Values
	// err is the first reason why the pod cannot start.
	err error
}

// readConfig returns the variables and files that a pod gets from ConfigMaps and Secrets. It fails if a required one is missing.
func (s *Sandbox) readConfig(ctx context.Context, pod *corev1.Pod) (url.Values, error) {
	r := &configReader{Sandbox: s, namespace: pod.Namespace, values: url.Values{}}
	for _, volume := range pod.Spec.Volumes {
		if from := volume.ConfigMap; from != nil {
			r.add(volume.Name+"/", r.configMap(ctx, from.Name, from.Optional))
		}
		if from := volume.Secret; from != nil {
			r.add(volume.Name+"/", r.secret(ctx, from.SecretName, from.Optional))
		}
		for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			// No controller publishes the cluster's certificate authority here.
			if from := source.ConfigMap; from != nil && from.Name != "kube-root-ca.crt" {
				r.add(volume.Name+"/", r.configMap(ctx, from.Name, from.Optional))
			}
			if from := source.Secret; from != nil {
				r.add(volume.Name+"/", r.secret(ctx, from.Name, from.Optional))
			}
		}
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		r.addVariables(ctx, container)
	}
	return r.values, r.err
}

func (r *configReader) addVariables(ctx context.Context, container corev1.Container) {
	prefix := container.Name + "/"
	for _, source := range container.EnvFrom {
		if from := source.ConfigMapRef; from != nil {
			text, _ := r.configMapParts(ctx, from.Name, from.Optional)
			r.add(prefix+source.Prefix, text)
		}
		if from := source.SecretRef; from != nil {
			r.add(prefix+source.Prefix, r.secret(ctx, from.Name, from.Optional))
		}
	}
	for _, variable := range container.Env {
		var content map[string]string
		var key string
		switch from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{}); {
		case from.ConfigMapKeyRef != nil:
			content, key = r.configMap(ctx, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional), from.ConfigMapKeyRef.Key
		case from.SecretKeyRef != nil:
			content, key = r.secret(ctx, from.SecretKeyRef.Name, from.SecretKeyRef.Optional), from.SecretKeyRef.Key
		}
		if value, found := content[key]; found {
			r.add(prefix, map[string]string{variable.Name: value})
		}
	}
}

func (r *configReader) add(prefix string, content map[string]string) {
	for key, value := range content {
		r.values.Set(prefix+key, value[:min(len(value), maxConfigValue)])
	}
}

func (r *configReader) configMap(ctx context.Context, name string, optional *bool) map[string]string {
	text, binary := r.configMapParts(ctx, name, optional)
	content := asText(binary)
	maps.Copy(content, text)
	return content
}

// configMapParts keeps the binary data apart, which envFrom does not pass on.
func (r *configReader) configMapParts(ctx context.Context, name string, optional *bool) (text map[string]string, binary map[string][]byte) {
	stored, err := r.Client.CoreV1().ConfigMaps(r.namespace).Get(ctx, name, metav1.GetOptions{})
	if !r.found("configmap", name, optional, err) {
		return nil, nil
	}
	return stored.Data, stored.BinaryData
}

func (r *configReader) secret(ctx context.Context, name string, optional *bool) map[string]string {
	stored, err := r.Client.CoreV1().Secrets(r.namespace).Get(ctx, name, metav1.GetOptions{})
	if !r.found("secret", name, optional, err) {
		return nil
	}
	return asText(stored.Data)
}

func (r *configReader) found(kind, name string, optional *bool, err error) bool {
	if err != nil && r.err == nil && (!apierrors.IsNotFound(err) || !ptr.Deref(optional, false)) {
		// The cause is not wrapped, because the kubelet's queue does not retry an object that has not been found.
		r.err = fmt.Errorf("read %s %s: %s", kind, name, err.Error())
	}
	return err == nil
}

func asText(data map[string][]byte) map[string]string {
	content := map[string]string{}
	for key, value := range data {
		content[key] = string(value)
	}
	return content
}
