package v1alpha1

import "time"

// Duration is a length of time, such as 500ms, 30s, 5m or 1h30m.
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')",message="must be a duration with a unit, such as 500ms, 30s, 5m or 1h30m"
type Duration string

// Value returns the length of time. The API server accepts only values that can
// be parsed. An empty Duration is zero.
func (d Duration) Value() time.Duration {
	value, err := time.ParseDuration(string(d))
	if err != nil {
		return 0
	}
	return value
}
