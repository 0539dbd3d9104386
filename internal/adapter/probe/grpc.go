package probe

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/profile"
)

// Status codes of gRPC.
const (
	codeOK               = "0"
	codePermissionDenied = "7"
	codeUnimplemented    = "12"
	codeUnauthenticated  = "16"
)

// otherVersion is a version that no edit has.
const otherVersion = "none"

// askGRPC makes the same call with the edit's version and with another. A proxy that has the
// edit answers the first itself and passes the second to the pods; any other treats them alike.
// The two are interleaved, so that endpoints which come or go meanwhile do not look like the edit.
func askGRPC(ctx context.Context, question traffic.Question, target traffic.Target) traffic.Reply {
	if question.Form == profile.ResponseHeader {
		return askForHeader(ctx, question, target)
	}
	own := question.Answer
	// Pods that answer at random would have to follow all of this, less than once in 10 million tries.
	versions := append(slices.Repeat([]string{otherVersion, own, own, own, otherVersion, own, otherVersion, otherVersion}, 3), otherVersion)
	var passed, stopped []response
	for _, version := range versions {
		got, err := call(ctx, target, question.Reach.Path, version)
		if err != nil {
			return unanswered(question, err)
		}
		if version == otherVersion {
			passed = append(passed, got)
		} else {
			stopped = append(stopped, got)
		}
		if len(stopped) > 0 && (stopped[len(stopped)-1] != stopped[0] || slices.Contains(passed, stopped[0]) || stopped[0].failedUpstream()) {
			return replyWithoutEdit(ctx, question, target, passed[0])
		}
	}
	return replyWithEdit(ctx, question, target, passed)
}

// askForHeader makes calls to which a proxy that has the edit adds its version.
func askForHeader(ctx context.Context, question traffic.Question, target traffic.Target) traffic.Reply {
	var passed []response
	for range traffic.ReachRequests(len(question.Reach.Pods)) {
		switch got, err := call(ctx, target, question.Reach.Path, otherVersion); {
		case err != nil:
			return unanswered(question, err)
		case got.version == "":
			return replyWithoutEdit(ctx, question, target, got)
		case got.version != question.Answer:
			return traffic.Reply{Result: traffic.Behind, Detail: "still uses an earlier version of the route"}
		default:
			passed = append(passed, got)
		}
	}
	return replyWithEdit(ctx, question, target, passed)
}

// replyWithEdit returns the reply for a proxy that has the edit, after checking that its calls reached a pod. A pod that does
// not know the probe's service says so, or asks for credentials. Any other status may be the proxy's own, unless a pod
// gives it too.
func replyWithEdit(ctx context.Context, question traffic.Question, target traffic.Target, passed []response) traffic.Reply {
	for _, got := range passed {
		if slices.Contains([]string{codeOK, codeUnimplemented, codeUnauthenticated, codePermissionDenied}, got.code) {
			continue
		}
		if direct := callPod(ctx, question, target); direct.status != got.status || direct.code != got.code {
			return unreached(question.Reach, got.describe())
		}
	}
	return traffic.Reply{Result: traffic.Current}
}

// replyWithoutEdit returns the reply for a proxy that treats both versions the same, and so does not have the edit.
func replyWithoutEdit(ctx context.Context, question traffic.Question, target traffic.Target, got response) traffic.Reply {
	refused := got.code == codeUnauthenticated || got.code == codePermissionDenied || readVersion(got, question.Answer).Result == traffic.Blocked
	if refused {
		if direct := callPod(ctx, question, target); direct.status != got.status || direct.code != got.code {
			return traffic.Reply{Result: traffic.Blocked, Detail: got.describe()}
		}
	}
	return traffic.Reply{Result: traffic.Silent, Detail: "has not applied the change yet"}
}

// callPod returns what a pod itself answers to the probe. When that fails, the status is 0.
func callPod(ctx context.Context, question traffic.Question, target traffic.Target) response {
	direct, _ := call(ctx, traffic.Target{Address: question.Reach.Pods[0], Host: target.Host}, question.Reach.Path, question.Answer)
	return direct
}

func (r response) failedUpstream() bool {
	return r.status == http.StatusBadGateway || r.status == http.StatusGatewayTimeout
}

func (r response) describe() string {
	if r.code != "" {
		return fmt.Sprintf("answers with gRPC status %.2s", r.code)
	}
	return fmt.Sprintf("answers %d", r.status)
}
