package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Usage gives a pod's value of any metric, in thousandths. Without a pod it gives that of an external metric.
type Usage func(pod *corev1.Pod) int64

// MetricsServer stands in for metrics-server and for the adapters of custom and external metrics.
type MetricsServer struct {
	*Sandbox
	// usage holds a Usage for each namespace that has one.
	usage sync.Map
}

// metricsAPIs holds the version of each group.
var metricsAPIs = map[string]string{"metrics.k8s.io": "v1beta1", "custom.metrics.k8s.io": "v1beta2", "external.metrics.k8s.io": "v1beta1"}

type fields = map[string]any

// StartMetricsServer serves the three metrics APIs through the API server, for as long as the process runs.
func (s *Sandbox) StartMetricsServer(ctx context.Context) (*MetricsServer, error) {
	m, address, mux := &MetricsServer{Sandbox: s}, s.Address(), http.NewServeMux()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(s.network.https)))
	if err != nil {
		return nil, fmt.Errorf("serve metrics: %w", err)
	}
	manifests := fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: metrics, namespace: kube-system}, spec: {type: ExternalName, externalName: %s}}", address)
	for group, version := range metricsAPIs {
		manifests += fmt.Sprintf("\n---\n{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: %s.%s}, spec: {version: %[1]s, group: %[2]s, "+
			"insecureSkipTLSVerify: true, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: kube-system, name: metrics, port: %d}}}", version, group, s.network.https)
		answer(mux, "/apis/"+group+"/"+version, func(*http.Request) fields {
			resources := []metav1.APIResource{{Name: "samples", Kind: "Sample", Namespaced: true, Verbs: []string{"get"}}}
			return fields{"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": group + "/" + version, "resources": resources}
		})
	}
	answer(mux, "/apis/metrics.k8s.io/v1beta1/namespaces/{namespace}/pods", m.resourceMetrics)
	answer(mux, "/apis/custom.metrics.k8s.io/v1beta2/namespaces/{namespace}/pods/{all}/{metric}", m.podMetrics)
	answer(mux, "/apis/external.metrics.k8s.io/v1beta1/namespaces/{namespace}/{metric}", m.externalMetric)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() {
		_ = server.ServeTLS(listener, filepath.Join(s.Dir, "tls.crt"), filepath.Join(s.Dir, "tls.key"))
	}()
	if _, err := s.Kubectl(ctx, manifests, "create", "-f", "-"); err != nil {
		return nil, err
	}
	_, err = s.Kubectl(ctx, "", "wait", "--for=condition=Available", "apiservices", "--all", "--timeout=2m")
	return m, err
}

func answer(mux *http.ServeMux, path string, body func(*http.Request) fields) {
	mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		// The client sees a broken answer.
		_ = json.NewEncoder(w).Encode(body(r))
	})
}

// SetUsage says what the metrics of a namespace are.
func (m *MetricsServer) SetUsage(namespace string, usage Usage) { m.usage.Store(namespace, usage) }

func (m *MetricsServer) value(r *http.Request, pod *corev1.Pod) *resource.Quantity {
	var thousandths int64
	stored, _ := m.usage.Load(r.PathValue("namespace"))
	if usage, found := stored.(Usage); found {
		thousandths = usage(pod)
	}
	return resource.NewMilliQuantity(thousandths, resource.DecimalSI)
}

// eachPod returns an item for each ready pod that a request selects.
func (m *MetricsServer) eachPod(r *http.Request, item func(*corev1.Pod) fields) (items []fields) {
	selector, err := labels.Parse(r.FormValue("labelSelector"))
	if err != nil {
		return nil
	}
	pods, _ := m.kubelet.pods.Pods(r.PathValue("namespace")).List(selector)
	for _, pod := range pods {
		if podReady(pod) {
			items = append(items, item(pod))
		}
	}
	return items
}

func (m *MetricsServer) resourceMetrics(r *http.Request) fields {
	return fields{"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetricsList", "items": m.eachPod(r, func(pod *corev1.Pod) fields {
		value := m.value(r, pod)
		return fields{
			"metadata": fields{"name": pod.Name, "namespace": pod.Namespace, "labels": pod.Labels}, "timestamp": metav1.Now(), "window": "1s",
			"containers": []fields{{"name": pod.Spec.Containers[0].Name, "usage": fields{"cpu": value, "memory": value}}},
		}
	})}
}

func (m *MetricsServer) podMetrics(r *http.Request) fields {
	return fields{"apiVersion": "custom.metrics.k8s.io/v1beta2", "kind": "MetricValueList", "items": m.eachPod(r, func(pod *corev1.Pod) fields {
		return fields{
			"describedObject": fields{"apiVersion": "/v1", "kind": "Pod", "name": pod.Name, "namespace": pod.Namespace},
			"metric":          fields{"name": r.PathValue("metric")}, "timestamp": metav1.Now(), "value": m.value(r, pod),
		}
	})}
}

func (m *MetricsServer) externalMetric(r *http.Request) fields {
	item := fields{"metricName": r.PathValue("metric"), "timestamp": metav1.Now(), "value": m.value(r, nil)}
	return fields{"apiVersion": "external.metrics.k8s.io/v1beta1", "kind": "ExternalMetricValueList", "items": []fields{item}}
}
