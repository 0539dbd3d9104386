package workload

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/internal/plan/text"
)

// crashLimit is how often a container may restart before it counts as crash-looping.
const crashLimit = 2

// Severity is how likely a trouble is to stay.
type Severity int

// The values of Severity, mildest first.
const (
	MayMend Severity = iota
	CannotPull
	Fatal
)

// Trouble is what keeps a pod from running.
type Trouble struct {
	Message  string
	Severity Severity
}

type containerStatus struct {
	Name         string                `json:"name"`
	RestartCount int32                 `json:"restartCount"`
	State        corev1.ContainerState `json:"state"`
	LastState    corev1.ContainerState `json:"lastState"`
}

// missingConfig is what the kubelet says of a Secret, a ConfigMap or a user that is not as the pod needs it.
var missingConfig = regexp.MustCompile(`^((secret|configmap) "[^"]*" not found$|couldn't find key \S+ in (Secret|ConfigMap) \S+$|container has runAsNonRoot and )`)

// troubleOf leaves a container's termination message out, which is the application's own text. Of the kubelet's
// messages it keeps those about images and missing configuration: any other may quote the command or the environment.
func troubleOf(containers []containerStatus) (found Trouble) {
	for _, container := range containers {
		waiting := container.State.Waiting
		if waiting == nil || waiting.Reason == "" || waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing" {
			continue
		}
		next := Trouble{Message: fmt.Sprintf("container %s is in %s", container.Name, waiting.Reason)}
		switch {
		case waiting.Message == "":
		case strings.Contains(waiting.Reason, "Image"), missingConfig.MatchString(waiting.Message):
			next.Message += ": " + text.Line(waiting.Message, 300)
		default:
			next.Message += "; `kubectl describe pod` shows why"
		}
		switch waiting.Reason {
		case "CrashLoopBackOff":
			if last := container.LastState.Terminated; last != nil {
				next.Message = fmt.Sprintf("container %s is in %s after %s: %s, exit code %d", container.Name, waiting.Reason, text.Count(container.RestartCount, "restart"), last.Reason, last.ExitCode)
			}
			if container.RestartCount >= crashLimit {
				next.Severity = Fatal
			}
		case "InvalidImageName", "ErrImageNeverPull":
			next.Severity = Fatal
		case "ErrImagePull", "ImagePullBackOff":
			next.Severity = CannotPull
		}
		if found.Message == "" || next.Severity > found.Severity {
			found = next
		}
	}
	return found
}
