package kube

import (
	"errors"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/adapter/redact"
	"sluice.dev/sluice/internal/plan/write"
)

func TestARefusalKeepsOnlyWordsOfAKnownOrigin(t *testing.T) {
	jobs, path := schema.GroupResource{Group: "batch", Resource: "jobs"}, field.NewPath("spec", "a")
	forbid := func(text string) error { return apierrors.NewForbidden(jobs, "web", errors.New(text)) }
	invalid := func(causes ...*field.Error) *apierrors.StatusError {
		return apierrors.NewInvalid(schema.GroupKind{Kind: "Job"}, "web", causes)
	}
	worded := func(message string) error {
		err := invalid(field.Required(path, ""))
		err.ErrStatus.Details.Causes[0].Message = message
		return err
	}
	webhook := &apierrors.StatusError{ErrStatus: metav1.Status{
		Code: 422, Reason: "zq7", Message: `admission webhook "a.test" denied the request: exceeded quota zq7`, Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Field: "zq7"}}},
	}}
	omitted := regexp.MustCompile(` \(the rest is withheld[^)]*\)`)
	shorten := func(err error) string { return omitted.ReplaceAllString(err.Error(), "…") }
	const no, bad = `jobs.batch "web" is forbidden: `, `Job "web" is invalid: spec.a: `
	for _, c := range []struct {
		refusal error
		want    string
	}{
		{invalid(field.Invalid(path, map[string]any{"args": []string{"zq7"}}, "is immutable"), field.Required(path, "")), bad + "Invalid value: is immutable; spec.a: Required value"},
		{invalid(field.Invalid(path, `a": zq7`, "is odd")), bad + "Invalid value: is odd"},
		{invalid(field.Duplicate(path, "zq7")), bad + "Duplicate value"},
		{invalid(field.Forbidden(path, "may not change\n- zq7")), bad + "Forbidden: may not change"},
		{worded(`Invalid value: core.PodSpec{Args:[]string{"}: zq7"}}: is immutable`), bad + "Invalid value: is immutable"},
		{worded("zq7"), bad + "Invalid value…"},
		{webhook, `admission webhook "a.test" denied the request…`},
		{forbid("ValidatingAdmissionPolicy 'a' with binding 'b' denied request: zq7"), no + "ValidatingAdmissionPolicy 'a' with binding 'b' denied request…"},
		{apierrors.NewInternalError(errors.New(`failed calling webhook "a.test": zq7`)), `Internal error occurred: failed calling webhook "a.test"…`},
		{apierrors.NewBadRequest("failed to create typed patch object (a/b; c): .args[0]: expected string, got zq7"), "failed to create typed patch object (a/b; c): .args[0]: expected string…"},
		{forbid("zq7"), "the API server answers 403 Forbidden…"},
		{forbid("exceeded quota: all, requested: count/jobs.batch=1"), no + "exceeded quota: all, requested: count/jobs.batch=1"},
		{forbid(`User "a" cannot create resource "jobs"`), no + `User "a" cannot create resource "jobs"`},
		{forbid("not yet ready to handle request"), no + "not yet ready to handle request"},
		{apierrors.NewAlreadyExists(jobs, "web"), `jobs.batch "web" already exists`},
	} {
		err := redact.APIError(c.refusal, write.Job)
		assert.Equal(t, c.want, shorten(err))
		assert.NotContains(t, Summary(err), "zq7")
		assert.Equal(t, fmt.Sprint(Refused(c.refusal), Outdated(c.refusal)), fmt.Sprint(Refused(err), Outdated(err)), c.want)
	}
	assert.Equal(t, bad+"Invalid value…", shorten(redact.APIError(invalid(field.Invalid(path, 1, "a CRD's rule says zq7")), write.Component)))

	unreachable := errors.New("connection refused")
	assert.Same(t, unreachable, redact.APIError(unreachable, write.Job))
	assert.NoError(t, redact.APIError(nil, write.Job))
}
