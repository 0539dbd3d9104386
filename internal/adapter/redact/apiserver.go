package redact

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"sluice.dev/sluice/internal/plan/write"
)

// The expressions below match the API server's wording, because it offers nothing else to go by. A refusal has the
// same reason and code whether the API server, a policy or a webhook wrote it, and a cause holds its value in its message.

// omitted stands in for the part of a message that has been removed.
const omitted = " (the rest is withheld, as it may quote the object; to read it, try the same change with `kubectl apply --dry-run=server`, or see the API server's audit log)"

// forbidden is how the API server begins a refusal of its own.
const forbidden = `^(?:\S+ (?:"[^"]*" )?is forbidden: )?`

var (
	// safeMessage matches the messages of the API server and of Sluice's policies that quote no template.
	safeMessage = regexp.MustCompile(forbidden + `(?:User "[^"]*" cannot |(?:exceeded|failed|insufficient|status unknown for) quota|unable to create new content in namespace |` +
		`cannot set (?:blockOwnerDeletion|an ownerRef)|not yet ready to handle request|ValidatingAdmissionPolicy 'sluice-hold-(?:named-)?always' |` +
		`Operation cannot be fulfilled on |\S+ "[^"]*" (?:not found|already exists)$|etcdserver: |Request entity too large|Timeout: |Unauthorized$)`)
	// safePrefix matches the start of a message, up to where somebody else's words or a value may begin.
	safePrefix = regexp.MustCompile(forbidden + `(?:(?:Internal error occurred: )?(?:admission webhook "[^"]*" denied the request|failed calling webhook "[^"]*")|` +
		`(?:Validation failed for )?(?:ValidatingAdmissionPolicy|policy) ['"][^'"]*['"](?: with binding ['"][^'"]*['"])?(?: denied request)?|(?:would violate|violates) PodSecurity "[^"]*"|` +
		`failed to create typed patch object \([^)]*\): (?:errors:\s+)?\.\S*: (?:field not declared in schema|expected \w+|duplicate entries)|` +
		`failed to convert new object \([^)]*\)(?: to proper version: unable to convert unstructured object to [^:]*: quantities must match the regular expression)?)`)
	invalidStart = regexp.MustCompile(`^\S* ?"[^"]*" is invalid: `)
	// cause is a failed validation: its type, the value in JSON or in Go's syntax if there is one, and the first line of the rule.
	cause = regexp.MustCompile(`^(Required value|Forbidden|Too long)(: .*)?|^([A-Z][a-z]+ [a-z]+): (?:"(?:[^"\\]|\\.)*"|[-+.\w]+|[\w.\[\]*& ]*[{\[(](?s:.*)[}\])])(: .*|$)`)
	// deprecation is the warning about an API version that is going away.
	deprecation = regexp.MustCompile(`^\S+ \w+ is deprecated in v[\d.]+\+`)
)

// knownReasons are the reasons that Sluice acts on. A webhook can give any text as its reason.
var knownReasons = []metav1.StatusReason{
	metav1.StatusReasonInvalid, metav1.StatusReasonForbidden, metav1.StatusReasonBadRequest, metav1.StatusReasonRequestEntityTooLarge, metav1.StatusReasonUnauthorized,
	metav1.StatusReasonConflict, metav1.StatusReasonNotFound, metav1.StatusReasonAlreadyExists,
}

// APIError returns the error of a write without anything that may quote the object's pod template or content.
// It keeps the status code and the reason, so callers can still classify the error.
func APIError(err error, kind write.Kind) error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return err
	}
	status := refusal.Status()
	safe := metav1.Status{Status: metav1.StatusFailure, Code: status.Code}
	if slices.Contains(knownReasons, status.Reason) {
		safe.Reason = status.Reason
	}
	start, invalid := safePrefix.FindString(status.Message), invalidStart.FindString(status.Message)
	switch {
	case safeMessage.MatchString(status.Message):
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
		safe.Message = cmp.Or(start, fmt.Sprintf("the API server answers %d %s", status.Code, http.StatusText(int(status.Code)))) + omitted
	}
	return &apierrors.StatusError{ErrStatus: safe}
}

// describeCause describes a failed validation without its value. It keeps the rule only for a built-in
// kind, because the message of a CRD's rule or of a policy may quote the object.
func describeCause(c metav1.StatusCause, kind write.Kind) string {
	if start := safePrefix.FindString(c.Message); start != "" {
		return start + omitted
	}
	found := cause.FindStringSubmatch(c.Message)
	switch {
	case found == nil:
		return c.Field + ": Invalid value" + omitted
	case !scheme.Scheme.IsGroupRegistered(kind.Group):
		return c.Field + ": " + found[1] + found[3] + omitted
	default:
		return c.Field + ": " + strings.Join(found[1:], "")
	}
}

// APIWarning returns a warning of the API server without anything that may quote a pod template.
func APIWarning(text string) string {
	if deprecation.MatchString(text) {
		return text
	}
	return cmp.Or(safePrefix.FindString(text), "the API server returned a warning") + omitted
}
