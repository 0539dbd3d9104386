package ack

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

// Where a distribution report is found: a ConfigMap with the label set to "true", under the key.
const (
	ReportLabel = "internal.istio.io/distribution-report"
	ReportKey   = "distribution-report"
)

// OwnServer marks the reports of Sluice's xDS server.
const OwnServer = "sluice"

// maxProxies is the most that one reporter may claim, which keeps sums from overflowing.
const maxProxies = 1_000_000

// Content is a report in Istio's format. Keys are written in lower case, as Istio does, and read in any.
type Content struct {
	Reporter string `json:"reporter"`
	Proxies  int32  `json:"dataplanecount"`
	// InProgress counts the proxies that are up to date, by GROUP/VERSION/PLURAL/NAMESPACE/NAME/GENERATION.
	InProgress map[string]int32 `json:"inprogressresources"`

	// Server is OwnServer in the reports that have the fields below.
	Server    string          `json:"server,omitempty"`
	Heartbeat int64           `json:"heartbeat,omitempty"`
	Services  []ServiceReport `json:"services,omitempty"`
}

// ServiceReport names the clients of one Service of one TrafficRouting, in one mesh.
type ServiceReport struct {
	Routing    types.UID `json:"routing"`
	Generation int64     `json:"generation"`
	Service    string    `json:"service"`
	Mesh       string    `json:"mesh"`
	// Endpoints holds the EndpointsDigest of the Service and of its canary, as they are served.
	Endpoints map[string]string `json:"endpoints"`
	// Current, Behind and Rejected hold the Channel of each stream.
	Current []string `json:"current,omitempty"`
	Behind  []string `json:"behind,omitempty"`
	// Rejected holds each refusing client's reason.
	Rejected map[string]string `json:"rejected,omitempty"`
}

// Channel names one stream of a client: the name that it dials, and the client's own.
func Channel(listener, client string) string { return listener + " " + client }

// EndpointsDigest identifies a set of pods by their names.
func EndpointsDigest(pods []string) string {
	return names.Digest(12, slices.Compact(slices.Sorted(slices.Values(pods)))...)
}

// ResourceKey names a resource, whatever its API version.
type ResourceKey struct {
	schema.GroupResource
	types.NamespacedName
}

// KeyOf returns a resource's key in InProgress.
func KeyOf(kind write.Kind, object metav1.Object) string {
	return fmt.Sprintf("%s/%s/%s/%s/%s/%d", kind.Group, kind.Version, kind.Resource, object.GetNamespace(), object.GetName(), object.GetGeneration())
}

// Report is a view of a ConfigMap that holds a report.
type Report struct {
	metav1.ObjectMeta
	Content
	// Acked is InProgress by resource and generation.
	Acked map[ResourceKey]map[int64]int32
	// Written is when the ConfigMap last changed, by the API server's clock.
	Written time.Time
	// Problem says what has been skipped, and Malformed is true when that is everything.
	Problem   string
	Malformed bool
}

// DecodeReport makes a view of an unstructured ConfigMap.
func DecodeReport(object map[string]any) (*Report, error) {
	var stored corev1.ConfigMap
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &stored); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	report := ParseReport(stored.Data[ReportKey])
	report.ObjectMeta, report.Written = stored.ObjectMeta, stored.CreationTimestamp.Time
	report.Annotations = nil
	for _, entry := range stored.ManagedFields {
		if entry.Time != nil && entry.Time.After(report.Written) {
			report.Written = entry.Time.Time
		}
	}
	return report, nil
}

// ParseReport reads a report. An entry that makes no sense is skipped, and so counts as not acked.
func ParseReport(words string) *Report {
	report := &Report{Acked: map[ResourceKey]map[int64]int32{}}
	err := yaml.Unmarshal([]byte(words), &report.Content)
	switch {
	case err != nil:
	case report.Reporter == "":
		err = errors.New("it names no reporter")
	case report.Proxies < 0 || report.Proxies > maxProxies:
		err = fmt.Errorf("dataplanecount must be from 0 to %d", maxProxies)
	}
	if err != nil {
		return &Report{Malformed: true, Problem: fmt.Sprintf("Skipping data.%s, which is not a report: %s", ReportKey, text.Line(err.Error(), 300))}
	}
	for _, key := range slices.Sorted(maps.Keys(report.InProgress)) {
		parts, acked := strings.Split(key, "/"), report.InProgress[key]
		generation, err := strconv.ParseInt(parts[len(parts)-1], 10, 64)
		if len(parts) != 6 || err != nil || acked < 0 || acked > report.Proxies {
			report.Problem = cmp.Or(report.Problem, fmt.Sprintf(
				"Skipping %.200q in data.%s; write GROUP/VERSION/PLURAL/NAMESPACE/NAME/GENERATION, with a count from 0 to dataplanecount", key, ReportKey))
			continue
		}
		resource := ResourceKey{schema.GroupResource{Group: parts[0], Resource: parts[2]}, types.NamespacedName{Namespace: parts[3], Name: parts[4]}}
		if report.Acked[resource] == nil {
			report.Acked[resource] = map[int64]int32{}
		}
		report.Acked[resource][generation] = acked
	}
	report.InProgress = nil
	return report
}

// id tells a reporter from an earlier one of the same name.
func (r *Report) id() string { return fmt.Sprintf("%s.%.8s", r.Name, r.UID) }
