package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// dropStoredDefaults leaves out what the first CRDs had the API server fill into spec.confirm, so that today's defaults and those of a ReleasePolicy apply.
func (r *Rollout) dropStoredDefaults() {
	confirm := &r.Spec.Confirm
	dropFilledIn(r, "drain", &confirm.Drain, "2s")
	dropFilledIn(r, "timeout", &confirm.Timeout, "10m")
	dropFilledIn(r, "onTimeout", &confirm.OnTimeout, OnTimeoutAbort)
	dropFilledIn(r, "settle", &confirm.Settle, "30s")
	dropFilledIn(r, "evidence", &confirm.Evidence, PreferStrongest)
}

func dropFilledIn[T ~string](r *Rollout, name string, field *T, stored T) {
	// Without a policy's defaults, all but the drain would only get the same value again.
	if *field == stored && (name == "drain" || r.Status.Defaults != nil) && r.wasFilledIn(name) {
		*field = ""
	}
}

// wasFilledIn reports whether a field of spec.confirm is provably not something that the user wrote.
// Nobody owns what the API server adds to a server-side apply, and a client-side apply keeps a copy of its manifest.
func (r *Rollout) wasFilledIn(name string) bool {
	for _, entry := range r.ManagedFields {
		var owned struct {
			Spec struct {
				Confirm map[string]json.RawMessage `json:"f:confirm"`
			} `json:"f:spec"`
		}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
			return false
		}
		if owned.Spec.Confirm["f:"+name] == nil {
			continue
		}
		var applied struct {
			Spec struct {
				Confirm map[string]json.RawMessage `json:"confirm"`
			} `json:"spec"`
		}
		clientSide := entry.Operation == metav1.ManagedFieldsOperationUpdate && (entry.Manager == "kubectl-client-side-apply" || entry.Manager == "argocd-controller")
		if !clientSide || json.Unmarshal([]byte(r.Annotations[lastApplied]), &applied) != nil || applied.Spec.Confirm[name] != nil {
			return false
		}
	}
	return len(r.ManagedFields) > 0
}
