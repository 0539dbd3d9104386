package doctor

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/releasepolicy"
	"sluice.dev/sluice/internal/plan/text"
)

// releasePolicies checks each policy on its own or, given a Rollout, those that cover it together.
func (d *Doctor) releasePolicies(ctx context.Context, rollout *v1alpha1.Rollout) error {
	policies, err := d.Client.Live.ReleasePolicies.List(ctx, metav1.NamespaceAll, nil)
	if apierrors.IsNotFound(err) {
		// The check of the CRDs has said so.
		return nil
	}
	if err != nil || len(policies) == 0 {
		return err
	}
	if rollout == nil {
		for _, policy := range policies {
			d.schedule(policy)
		}
		return nil
	}
	namespace, err := d.Client.Live.Namespaces.Get(ctx, "", rollout.Namespace)
	if namespace == nil {
		return err
	}
	if covering := releasepolicy.Covering(policies, rollout, namespace.Labels); len(covering) > 0 {
		d.schedule(covering...)
	} else {
		d.find(OK, "No ReleasePolicy covers this Rollout")
	}
	return nil
}

// schedule says whether some policies allow a start now.
func (d *Doctor) schedule(policies ...*v1alpha1.ReleasePolicy) {
	if problem := releasepolicy.Problem(policies); problem != nil {
		d.find(Failed, "%s", problem.Message)
		return
	}
	var names []string
	for _, policy := range policies {
		names = append(names, policy.Name)
	}
	switch delay := releasepolicy.Delayed(policies, time.Now()); {
	case delay == nil:
		d.find(OK, "The windows and freezes of ReleasePolicy %s allow a start now", text.List(names))
	case delay.Until.IsZero():
		d.find(Failed, "The windows of ReleasePolicy %s never overlap, so no release can start; change the windows, or narrow a selector", text.List(names))
	case delay.Freeze != nil:
		d.find(Warning, "ReleasePolicy %s has a freeze (%s), so no release starts until %s", delay.Policy, cmp.Or(delay.Freeze.Reason, "no reason given"), delay.Until.UTC().Format(time.RFC3339))
	default:
		d.find(Warning, "ReleasePolicy %s has no open window, so no release starts until %s", delay.Policy, delay.Until.UTC().Format(time.RFC3339))
	}
}
