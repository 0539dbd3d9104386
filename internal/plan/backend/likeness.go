package backend

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// A Service that Sluice makes is a twin of the user's, so that gateways, meshes and ServiceMonitors treat both alike.

// ownershipKeys start the labels and annotations by which a tool knows an object for its own.
// Argo CD's app.kubernetes.io/instance is not among them: selectors rely on it, and Argo CD prunes nothing that has an owner.
var ownershipKeys = []string{
	"sluice.dev/", "kubectl.kubernetes.io/", "applyset.kubernetes.io/", "app.kubernetes.io/managed-by",
	"meta.helm.sh/", "helm.sh/", "heritage", "argocd.argoproj.io/", "argo-rollouts.argoproj.io/",
	"kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "kapp.k14s.io/", "config.k8s.io/", "configmanagement.gke.io/", "configsync.gke.io/",
	"objectset.rio.cattle.io/", "field.cattle.io/",
}

// outsideKeys start those that ask for a load balancer, an address, a name or a certificate, or that record one.
var outsideKeys = []string{
	"external-dns.alpha.kubernetes.io/", "external-dns.kubernetes.io/", "dns.alpha.kubernetes.io/", "coredns.io/hostname",
	"service.beta.kubernetes.io/", "cloud.google.com/neg", "networking.gke.io/load-balancer-", "load-balancer.hetzner.cloud/", "kubernetes.digitalocean.com/",
	"service.kubernetes.io/backend-service", "service.kubernetes.io/firewall-rule", "service.kubernetes.io/healthcheck",
	"service.kubernetes.io/tcp-forwarding-rule", "service.kubernetes.io/udp-forwarding-rule",
	"metallb.io/", "metallb.universe.tf/", "kube-vip.io/", "lbipam.cilium.io/", "io.cilium/lb-ipam-", "io.cilium/global-service",
	"service.cilium.io/global", "service.cilium.io/shared", "tailscale.com/", "consul.hashicorp.com/service-", "skupper.io/", "internal.skupper.io/",
	"mirror.linkerd.io/", "getambassador.io/config", "service.alpha.openshift.io/serving-cert-", "service.beta.openshift.io/serving-cert-",
	// The pods of a release are not the proxies of a Gateway that the user's Service fronts.
	"gateway.networking.k8s.io/gateway-name",
}

// copyable returns the labels or annotations that a twin shares with the user's object.
func copyable(entries map[string]string) map[string]string {
	kept := map[string]string{}
	for key, value := range entries {
		starts := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
		if !slices.ContainsFunc(ownershipKeys, starts) && !slices.ContainsFunc(outsideKeys, starts) {
			kept[key] = value
		}
	}
	return kept
}

// neededByMonitors returns the labels that a twin keeps even if they claim ownership, because its pods would not be scraped without them.
func neededByMonitors(monitors []*policy.Monitor, source *corev1.Service) map[string]string {
	needed := policy.MonitoredLabels(monitors, source)
	maps.DeleteFunc(needed, func(key, _ string) bool {
		return strings.HasPrefix(key, "sluice.dev/") || slices.ContainsFunc(outsideKeys, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	return needed
}

// likeness is what a twin takes from the user's Service, apart from its selector and its ports.
type likeness struct {
	labels, annotations map[string]string
	spec                corev1.ServiceSpec
}

// copyRecord is the annotation that says what was last copied. A twin is written only when that changes,
// so Sluice neither fights a webhook that changes the copies nor removes what others have added.
type copyRecord struct {
	Digest      string   `json:"digest"`
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

// likenessOf has node ports only for a gateway that needs them, since they open a port on every node.
func likenessOf(source *corev1.Service, nodePorts bool) likeness {
	from := source.Spec
	l := likeness{copyable(source.Labels), copyable(source.Annotations), corev1.ServiceSpec{
		Type: corev1.ServiceTypeClusterIP, SessionAffinity: from.SessionAffinity, SessionAffinityConfig: from.SessionAffinityConfig,
		InternalTrafficPolicy: from.InternalTrafficPolicy, TrafficDistribution: from.TrafficDistribution, PublishNotReadyAddresses: from.PublishNotReadyAddresses,
	}}
	if nodePorts && slices.ContainsFunc(from.Ports, func(port corev1.ServicePort) bool { return port.NodePort != 0 }) {
		l.spec.Type, l.spec.ExternalTrafficPolicy = corev1.ServiceTypeNodePort, from.ExternalTrafficPolicy
	}
	l.annotations[v1alpha1.AnnotationTwinOf] = source.Name
	return l
}

func (l likeness) record() string {
	// A struct of strings always encodes.
	text, _ := json.Marshal(copyRecord{
		route.Digest(l.labels, l.annotations, l.spec), slices.Sorted(maps.Keys(l.labels)), slices.Sorted(maps.Keys(l.annotations)),
	})
	return string(text)
}

// lastCopied is empty for a twin that has no record.
func lastCopied(twin *corev1.Service) (last copyRecord) {
	_ = json.Unmarshal([]byte(twin.Annotations[v1alpha1.AnnotationCopied]), &last)
	return last
}

// differsInLabelsAlone reports whether all that a twin lacks is labels by which no mesh routes.
func (l likeness) differsInLabelsAlone(twin *corev1.Service) bool {
	had := l
	had.labels = map[string]string{}
	for _, key := range lastCopied(twin).Labels {
		had.labels[key] = twin.Labels[key]
	}
	return had.record() == twin.Annotations[v1alpha1.AnnotationCopied] && maps.Equal(meshLabels(had.labels), meshLabels(l.labels))
}

// meshLabels returns the labels that decide how a Service's requests travel.
func meshLabels(all map[string]string) map[string]string {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !strings.HasPrefix(key, "istio.io/") })
	return kept
}

// patch returns the fields of a twin's metadata and spec that give it the likeness. Both are empty when it has it.
func (l likeness) patch(twin *corev1.Service) (metadata, spec write.Fields) {
	wanted := l.record()
	if twin.Annotations[v1alpha1.AnnotationCopied] == wanted {
		return write.Fields{}, write.Fields{}
	}
	last := lastCopied(twin)
	annotations := replacing(last.Annotations, l.annotations)
	annotations[v1alpha1.AnnotationCopied] = wanted
	spec = write.Fields{
		"type": l.spec.Type, "sessionAffinity": l.spec.SessionAffinity, "sessionAffinityConfig": l.spec.SessionAffinityConfig,
		"internalTrafficPolicy": l.spec.InternalTrafficPolicy, "trafficDistribution": l.spec.TrafficDistribution,
		"publishNotReadyAddresses": l.spec.PublishNotReadyAddresses, "externalTrafficPolicy": l.spec.ExternalTrafficPolicy,
	}
	return write.Fields{"labels": replacing(last.Labels, l.labels), "annotations": annotations}, spec
}

// replacing returns the merge patch that removes some keys and sets some entries. An entry's value may be empty.
func replacing(keys []string, entries map[string]string) write.Fields {
	patch := write.Fields{}
	for _, key := range keys {
		patch[key] = nil
	}
	for key, value := range entries {
		patch[key] = value
	}
	return patch
}

// twinPorts returns some ports with none of the user's node ports, and with those that the twin has been given.
func twinPorts(ports []corev1.ServicePort, twin *corev1.Service, l likeness) []corev1.ServicePort {
	ports = slices.Clone(ports)
	for i, port := range ports {
		ports[i].NodePort = 0
		if twin == nil || l.spec.Type != corev1.ServiceTypeNodePort {
			continue
		}
		for _, own := range twin.Spec.Ports {
			if own.Port == port.Port && own.Protocol == port.Protocol {
				ports[i].NodePort = own.NodePort
			}
		}
	}
	return ports
}
