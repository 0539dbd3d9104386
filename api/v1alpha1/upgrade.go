package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// storedDrain is what the first CRDs had the API server fill in for confirm.drain.
const storedDrain Duration = "2s"

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// drainWasFilledIn reports whether confirm.drain is that default, and provably not something that the user wrote.
// Nobody owns what the API server adds to a server-side apply, and a client-side apply keeps a copy of its manifest.
func (r *Rollout) drainWasFilledIn() bool {
	if r.Spec.Confirm.Drain != storedDrain || len(r.ManagedFields) == 0 {
		return false
	}
	for _, entry := range r.ManagedFields {
		var owned struct {
			Spec struct {
				Confirm map[string]json.RawMessage `json:"f:confirm"`
			} `json:"f:spec"`
		}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
			return false
		}
		if owned.Spec.Confirm["f:drain"] == nil {
			continue
		}
		var applied Rollout
		clientSide := entry.Operation == metav1.ManagedFieldsOperationUpdate && (entry.Manager == "kubectl-client-side-apply" || entry.Manager == "argocd-controller")
		if !clientSide || json.Unmarshal([]byte(r.Annotations[lastApplied]), &applied) != nil || applied.Spec.Confirm.Drain != "" {
			return false
		}
	}
	return true
}
