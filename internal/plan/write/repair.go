package write

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
)

// maxRepairs is how many writers an object remembers.
const maxRepairs = 8

// Repair is the last time that Sluice had to repair an object after one writer.
type Repair struct {
	Writer string    `json:"writer"`
	At     time.Time `json:"at"`
}

// Repairs returns the repairs that an object records, the latest first. A damaged record holds none.
func Repairs(seen metav1.Object) (repairs []Repair) {
	if json.Unmarshal([]byte(seen.GetAnnotations()[v1alpha1.AnnotationRepairs]), &repairs) != nil {
		return nil
	}
	return repairs
}

// AsRepair makes a patch a repair of some fields of the spec. It records their last writer on the object, and names that writer in an event.
func (w Request) AsRepair(seen metav1.Object, fields []string, now time.Time, tell Kind, about metav1.Object) Request {
	manager, _ := LastWriter(seen, fields...)
	repair := Repair{cmp.Or(text.Line(manager, 128), "an unknown writer"), now.UTC().Truncate(time.Second)}
	earlier := slices.DeleteFunc(Repairs(seen), func(r Repair) bool { return r.Writer == repair.Writer })
	// Names and times can be written as JSON.
	record, _ := json.Marshal(append([]Repair{repair}, earlier[:min(len(earlier), maxRepairs-1)]...))
	if metadata, ok := w.Body["metadata"].(Fields); ok {
		annotations, _ := metadata["annotations"].(Fields)
		if annotations == nil {
			annotations = Fields{}
		}
		annotations[v1alpha1.AnnotationRepairs] = string(record)
		metadata["annotations"] = annotations
	}
	w.Event = new(Warning(tell, about, "Repaired", "%s changed %s %s, and Sluice has repaired it", repair.Writer, w.Kind.Name, w.Name))
	return w
}
