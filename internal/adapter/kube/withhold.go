package kube

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/plan/write"
)

// A refusal goes on to status, events, the log and Temporal. Admission may quote a pod template in it, in part
// or in any encoding, so no search for the template's values would do. Only words of a known origin are passed on.

const withheldText = " (the rest is withheld, as it may quote the pod template; to read it, try such a write with `kubectl apply --dry-run=server`, or see the API server's audit log)"

// forbidden is how the API server begins a refusal of its own.
const forbidden = `^(?:\S+ (?:"[^"]*" )?is forbidden: )?`

var (
	// ownWords are the messages of the API server and of Sluice's policies that quote no template.
	ownWords = regexp.MustCompile(forbidden + `(?:User "[^"]*" cannot |(?:exceeded|failed|insufficient|status unknown for) quota|unable to create new content in namespace |` +
		`cannot set (?:blockOwnerDeletion|an ownerRef)|not yet ready to handle request|ValidatingAdmissionPolicy 'sluice-hold-(?:named-)?always' |` +
		`Operation cannot be fulfilled on |\S+ "[^"]*" (?:not found|already exists)$|etcdserver: |Request entity too large|Timeout: |Unauthorized$)`)
	// ownStart is the start of a message, up to where somebody else's words or a value may begin.
	ownStart = regexp.MustCompile(forbidden + `(?:(?:Internal error occurred: )?(?:admission webhook "[^"]*" denied the request|failed calling webhook "[^"]*")|` +
		`(?:Validation failed for )?(?:ValidatingAdmissionPolicy|policy) ['"][^'"]*['"](?: with binding ['"][^'"]*['"])?(?: denied request)?|(?:would violate|violates) PodSecurity "[^"]*"|` +
		`failed to create typed patch object \([^)]*\): (?:errors:\s+)?\.\S*: (?:field not declared in schema|expected \w+|duplicate entries)|` +
		`failed to convert new object \([^)]*\)(?: to proper version: unable to convert unstructured object to [^:]*: quantities must match the regular expression)?)`)
	invalidStart = regexp.MustCompile(`^\S* ?"[^"]*" is invalid: `)
	// cause is a failed validation: its type, the value in JSON or in Go's syntax if there is one, and the first line of the rule.
	cause = regexp.MustCompile(`^(Required value|Forbidden|Too long)(: .*)?|^([A-Z][a-z]+ [a-z]+): (?:"(?:[^"\\]|\\.)*"|[-+.\w]+|[\w.\[\]*& ]*[{\[(](?s:.*)[}\])])(: .*|$)`)
	// deprecation is the warning about an API version that is going away.
	deprecation = regexp.MustCompile(`^\S+ \w+ is deprecated in v[\d.]+\+`)
)

// classifying are the reasons that Sluice acts on. A webhook can give any text as its reason.
var classifying = []metav1.StatusReason{
	metav1.StatusReasonInvalid, metav1.StatusReasonForbidden, metav1.StatusReasonBadRequest, metav1.StatusReasonRequestEntityTooLarge, metav1.StatusReasonUnauthorized,
	metav1.StatusReasonConflict, metav1.StatusReasonNotFound, metav1.StatusReasonAlreadyExists,
}

// holdsTemplate reports whether admission sees a pod template in any write of a kind, whatever the write carries.
func holdsTemplate(kind write.Kind) bool {
	return slices.Contains([]write.Kind{write.Deployment, write.ReplicaSet, write.Revision, write.Pod, write.Job, write.Component}, kind)
}

// withhold returns the failure of a write to an object that may hold a pod template, without anything that may quote that.
func withhold(err error, kind write.Kind) error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return err
	}
	status := refusal.Status()
	safe := metav1.Status{Status: metav1.StatusFailure, Code: status.Code}
	if slices.Contains(classifying, status.Reason) {
		safe.Reason = status.Reason
	}
	start, invalid := ownStart.FindString(status.Message), invalidStart.FindString(status.Message)
	switch {
	case ownWords.MatchString(status.Message):
		safe.Message = status.Message
	case start == "" && invalid != "" && status.Details != nil && len(status.Details.Causes) > 0:
		safe.Details = &metav1.StatusDetails{}
		var lines []string
		for _, c := range status.Details.Causes {
			safe.Details.Causes = append(safe.Details.Causes, metav1.StatusCause{Type: c.Type, Field: c.Field})
			lines = append(lines, describeCause(c, kind))
		}
		safe.Message = invalid + strings.Join(lines, "; ")
	default:
		safe.Message = cmp.Or(start, fmt.Sprintf("the API server answers %d %s", status.Code, http.StatusText(int(status.Code)))) + withheldText
	}
	return &apierrors.StatusError{ErrStatus: safe}
}

// describeCause leaves the value out. It keeps the rule where the API server has worded it, which it has not for a CRD or a policy.
func describeCause(c metav1.StatusCause, kind write.Kind) string {
	if start := ownStart.FindString(c.Message); start != "" {
		return start + withheldText
	}
	found := cause.FindStringSubmatch(c.Message)
	switch {
	case found == nil:
		return c.Field + ": Invalid value" + withheldText
	case !scheme.Scheme.IsGroupRegistered(kind.Group):
		return c.Field + ": " + found[1] + found[3] + withheldText
	default:
		return c.Field + ": " + strings.Join(found[1:], "")
	}
}

// WarningLogger logs the API server's warnings in place of client-go, which would log what admission says of a template.
func WarningLogger(log *zap.Logger) rest.WarningHandler { return warningLogger{log} }

type warningLogger struct{ log *zap.Logger }

func (w warningLogger) HandleWarningHeader(_ int, _, text string) {
	if !deprecation.MatchString(text) {
		text = cmp.Or(ownStart.FindString(text), "a request has drawn a warning") + withheldText
	}
	w.log.Info("The API server warns", zap.String("warning", text))
}
