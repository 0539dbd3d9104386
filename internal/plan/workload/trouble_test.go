package workload

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestTroubleOf(t *testing.T) {
	type containers = []containerStatus
	waiting := func(name, reason, message string) containerStatus {
		return containerStatus{Name: name, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}
	}
	crashing := func(restarts int32) containerStatus {
		status := waiting("app", "CrashLoopBackOff", "back-off")
		status.RestartCount, status.LastState.Terminated = restarts, &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, Message: "the application's own"}
		return status
	}
	const looping = "container app is in CrashLoopBackOff after 2 restarts: OOMKilled, exit code 137"
	pulling, misconfigured := waiting("a", "ErrImagePull", "not\nfound"), waiting("b", "CreateContainerConfigError", `secret "a" not found`)
	for name, c := range map[string]struct {
		containers containers
		want       Trouble
	}{
		"not started":      {},
		"starting":         {containers: containers{waiting("a", "ContainerCreating", ""), waiting("b", "PodInitializing", ""), waiting("c", "", "")}},
		"running again":    {containers: containers{{RestartCount: 9, LastState: crashing(9).LastState}}},
		"a first crash":    {containers{crashing(1)}, Trouble{Message: "container app is in CrashLoopBackOff after 1 restart: OOMKilled, exit code 137"}},
		"a crash loop":     {containers{crashing(2)}, Trouble{looping, Fatal}},
		"a failed pull":    {containers{pulling}, Trouble{"container a is in ErrImagePull: not found", CannotPull}},
		"between pulls":    {containers{waiting("a", "ImagePullBackOff", "")}, Trouble{"container a is in ImagePullBackOff", CannotPull}},
		"a bad name":       {containers{waiting("a", "InvalidImageName", "x")}, Trouble{"container a is in InvalidImageName: x", Fatal}},
		"never pulled":     {containers{waiting("a", "ErrImageNeverPull", "x")}, Trouble{"container a is in ErrImageNeverPull: x", Fatal}},
		"what may mend":    {containers{misconfigured, crashing(1)}, Trouble{Message: `container b is in CreateContainerConfigError: secret "a" not found`}},
		"a command":        {containers{waiting("a", "RunContainerError", `exec: "zq7": not found`)}, Trouble{Message: "container a is in RunContainerError; `kubectl describe pod` shows why"}},
		"a variable":       {containers{waiting("a", "CreateContainerConfigError", "SubPath /zq7 is absolute")}, Trouble{Message: "container a is in CreateContainerConfigError; `kubectl describe pod` shows why"}},
		"the worst counts": {containers{misconfigured, pulling, crashing(2), pulling, misconfigured}, Trouble{looping, Fatal}},
		"a long message":   {containers{waiting("a", "ImageInspectError", strings.Repeat("x", 999))}, Trouble{Message: "container a is in ImageInspectError: " + strings.Repeat("x", 299) + "…"}},
	} {
		assert.Equal(t, c.want, troubleOf(c.containers), name)
	}
}
