package dataplane

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
)

// Target is a port of a Service. Port 0 stands for no port in particular.
type Target struct {
	types.NamespacedName
	Port int32
}

var targetSyntax = regexp.MustCompile(`^([a-z0-9][-a-z0-9]{0,62})(?:\.([a-z0-9][-a-z0-9]{0,62})(?:\.svc(?:\.[-a-z0-9.]*)?)?)?(?::([1-9][0-9]{0,4}))?$`)

// ParseTarget reads NAME[.NAMESPACE[.svc[.DOMAIN]]][:PORT], as a pod of some namespace would mean it.
func ParseTarget(text, namespace string) (Target, bool) {
	parts := targetSyntax.FindStringSubmatch(text)
	if parts == nil {
		return Target{}, false
	}
	port, err := strconv.ParseUint(cmp.Or(parts[3], "0"), 10, 16)
	return Target{types.NamespacedName{Namespace: cmp.Or(parts[2], namespace), Name: parts[1]}, int32(port)}, err == nil
}

// String returns the form that means the same in every namespace.
func (t Target) String() string { return fmt.Sprintf("%s.%s:%d", t.Name, t.Namespace, t.Port) }

// Tag returns the value of the service tag.
func (t Target) Tag() string { return fmt.Sprintf("%s_%s_svc_%d", t.Name, t.Namespace, t.Port) }
