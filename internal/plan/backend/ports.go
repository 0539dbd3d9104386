package backend

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/workload"
)

const (
	// templateWait is how long an edit of a target port waits for the template that it may be meant for.
	// Tools apply the Service first, and nothing says whether a pod listens on a port that it does not declare.
	templateWait = 10 * time.Second
	// untilPromotion is how long it waits once that template has come.
	untilPromotion = "promotion"
)

// targets says where each port of a Service leads. A key is as "80/TCP", and a value is the targetPort, followed by the appProtocol if there is one.
type targets map[string]string

func portKey(port corev1.ServicePort) string { return fmt.Sprintf("%d/%s", port.Port, port.Protocol) }

func targetsOf(service *corev1.Service) targets {
	all := targets{}
	for _, port := range service.Spec.Ports {
		all[portKey(port)] = port.TargetPort.String()
		if port.AppProtocol != nil {
			all[portKey(port)] += " " + *port.AppProtocol
		}
	}
	return all
}

// usersTargets returns those that a Service's manifest asks for.
func usersTargets(service *corev1.Service) targets {
	if !deferred(service) {
		return targetsOf(service)
	}
	return targetsOf(service).with(targets(parsePairs(service.Annotations[v1alpha1.AnnotationDeferredPorts])))
}

// with returns the same ports, with the targets of others where those have the port too.
func (t targets) with(others targets) targets {
	merged := maps.Clone(t)
	for key, target := range others {
		if _, found := t[key]; found {
			merged[key] = target
		}
	}
	return merged
}

// without returns the ports whose target differs from that in others.
func (t targets) without(others targets) targets {
	rest := maps.Clone(t)
	maps.DeleteFunc(rest, func(key, target string) bool { return others[key] == target })
	return rest
}

func (t targets) applyTo(ports []corev1.ServicePort) []corev1.ServicePort {
	ports = slices.Clone(ports)
	for i, port := range ports {
		target, protocol, hasProtocol := strings.Cut(t[portKey(port)], " ")
		ports[i].TargetPort, ports[i].AppProtocol = intstr.Parse(target), nil
		if hasProtocol {
			ports[i].AppProtocol = &protocol
		}
	}
	return ports
}

// A fit is what a pod template says about changing a port's target.
type fit int

const (
	unknownFit fit = iota
	fitsPods
	missesPods
)

func fitOf(from, to string, template workload.Template) fit {
	oldPort, oldProtocol, _ := strings.Cut(from, " ")
	newPort, newProtocol, _ := strings.Cut(to, " ")
	switch declared := slices.Contains(template.Ports, newPort); {
	case from == to || (declared && oldProtocol == newProtocol):
		return fitsPods
	case !declared && oldPort != newPort && (intstr.Parse(newPort).Type == intstr.String || slices.Contains(template.Ports, oldPort)):
		return missesPods
	default:
		return unknownFit
	}
}

// servingTargets returns the targets by which a Service is to reach the serving pods, and until when the manifest's must wait where they differ.
func servingTargets(s *state.State, service *corev1.Service, serving side) (_ targets, until string) {
	live, wanted := targetsOf(service), usersTargets(service)
	if isLifted(service) {
		return wanted, ""
	}
	if recorded := recordedHash(service); recorded != "" && recorded != serving.PodTemplateHash {
		return targetsFor(s, service, serving), untilPromotion
	}
	until, ports, _ := strings.Cut(service.Annotations[v1alpha1.AnnotationDeferredUntil], " ")
	switch {
	case s.At().Active() || s.WorkloadGone() || !s.Runs(serving.RevisionRef):
		until = untilPromotion
	case ports != service.Annotations[v1alpha1.AnnotationDeferredPorts] || until == "":
		until = s.Now.Add(templateWait).UTC().Format(time.RFC3339)
	}
	for key, target := range wanted.without(live) {
		end, err := time.Parse(time.RFC3339, until)
		if fit := fitOf(live[key], target, serving.Template); fit == fitsPods || (fit == unknownFit && err == nil && s.Reached(end)) {
			live[key] = target
		}
	}
	return live, until
}

// Deadlines returns when each edit of a target port stops waiting for a template.
func Deadlines(s *state.State) (ends []time.Time) {
	for _, service := range s.Services {
		until, _, _ := strings.Cut(service.Annotations[v1alpha1.AnnotationDeferredUntil], " ")
		if end, err := time.Parse(time.RFC3339, until); err == nil {
			ends = append(ends, end)
		}
	}
	return ends
}

// targetsFor returns the targets by which a Service would reach pods that it does not serve yet.
func targetsFor(s *state.State, service *corev1.Service, pods side) targets {
	next, release := usersTargets(service), s.Status.Release
	incoming := release.Active() && release.To == pods.RevisionRef
	if !incoming || release.Undo {
		next = next.with(recordedTargets(s, pods.Revision)[service.Name])
	}
	if !incoming || release.Traffic == nil || string(release.Traffic.Service) != service.Name || !s.HadTraffic() {
		return next
	}
	// The canary keeps the targets that have carried its requests. An edit that comes now may be meant for the next template.
	if canary := list.Named(s.Services, traffic.CanaryService(release.Traffic)); canary != nil {
		for key, proven := range targetsOf(canary) {
			if target, found := next[key]; found && fitOf(proven, target, pods.Template) != fitsPods {
				next[key] = proven
			}
		}
	}
	return next
}

// recordedTargets returns how each Service reached a revision's pods when they last served. A damaged record holds nothing.
func recordedTargets(s *state.State, revision string) (byService map[string]targets) {
	if rev := s.Named(revision); rev == nil || json.Unmarshal([]byte(rev.Annotations[v1alpha1.AnnotationTargetPorts]), &byService) != nil {
		return nil
	}
	return byService
}

// TargetsRecord returns that record for the pods that a release is about to replace, or nothing once they no longer serve.
func TargetsRecord(s *state.State, from v1alpha1.RevisionRef) string {
	byService := recordedTargets(s, from.Revision)
	if byService == nil {
		byService = map[string]targets{}
	}
	for _, service := range usersServices(s) {
		if marked(s, service) && recordedHash(service) == from.PodTemplateHash {
			byService[service.Name] = targetsOf(service)
		}
	}
	if len(byService) == 0 {
		return ""
	}
	// Maps of strings can be written as JSON.
	record, _ := json.Marshal(byService)
	return string(record)
}
