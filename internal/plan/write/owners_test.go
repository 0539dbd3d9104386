package write

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"sluice.dev/sluice/api/v1alpha1"
)

// managers parses entries such as "helm Apply spec.selector spec.ports".
func managers(lines ...string) (entries []metav1.ManagedFieldsEntry) {
	for i, line := range lines {
		words, fields := strings.Fields(line), fieldpath.NewSet()
		for _, path := range words[2:] {
			fields = fields.Union(fieldAt(strings.Split(path, ".")...))
		}
		entry := metav1.ManagedFieldsEntry{Manager: words[0], Operation: metav1.ManagedFieldsOperationType(words[1]), Time: new(metav1.Unix(int64(i+1), 0))}
		entries = append(entries, withFields(entry, fields))
	}
	return entries
}

func owned(lines ...string) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{ManagedFields: managers(lines...)}
}

// written returns the entries that some writes store, as managers reads them.
func written(writes []Request) (lines []string) {
	for _, write := range writes {
		for _, entry := range write.Body["metadata"].(Fields)["managedFields"].([]metav1.ManagedFieldsEntry) {
			line := entry.Manager + " " + string(entry.Operation)
			for path := range fieldsOf(entry).All() {
				line += " " + strings.TrimPrefix(path.String(), ".")
			}
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func TestRestoreOwners(t *testing.T) {
	for name, c := range map[string]struct{ before, after, want []string }{
		"an applier gets its field back": {
			[]string{"helm Apply spec.ports spec.selector"}, []string{"helm Apply spec.ports", "sluice Update metadata.pin spec.selector"},
			[]string{"helm Apply spec.ports spec.selector", "sluice Update metadata.pin"},
		},
		"an applier that had no other field": {
			[]string{"patcher Apply spec.selector"}, []string{"sluice Update spec.selector"}, []string{"patcher Apply spec.selector"},
		},
		"an applier gets no field that it did not have, which its next apply would remove": {
			[]string{"other Apply spec.type", "kubectl Update spec.selector"}, []string{"other Apply spec.type", "sluice Update spec.selector"},
			[]string{"other Apply spec.type"},
		},
		"Argo CD shares": {
			[]string{"argocd-controller Update spec.selector"}, []string{"sluice Update spec.selector"},
			[]string{"sluice Update spec.selector", "argocd-controller Update spec.selector"},
		},
		"admission has done it": {[]string{"helm Apply spec.selector"}, []string{"helm Apply spec.selector", "sluice Update metadata.pin"}, nil},
	} {
		assert.Equal(t, c.want, written(RestoreOwners(Service, owned(c.after...), managers(c.before...))), name)
	}
}

func TestHandBackGivesEachFieldToItsApplierAndNewOnesToTheManifests(t *testing.T) {
	before := managers("helm Apply spec.selector spec.template.port", "updater Apply spec.template.image")
	stored := owned("helm Apply spec.selector", "cli Update metadata.cause spec.template.env spec.template.image spec.template.port")
	assert.Equal(t, []string{"helm Apply spec.selector spec.template.env spec.template.port", "updater Apply spec.template.image"}, written(HandBack(Deployment, stored, before, "cli", true)))
	assert.Equal(t, []string{"helm Apply spec.selector spec.template.port", "updater Apply spec.template.image"}, written(HandBack(Deployment, stored, before, "cli", false)))
	assert.Empty(t, HandBack(Deployment, owned("helm Apply spec.selector"), before, "cli", true))
}

func TestDisownKeepsOnlyTheMarksOfAGuardedObject(t *testing.T) {
	object := owned("sluice Update metadata.pin spec.selector")
	assert.Equal(t, []string{""}, written(Disown(Service, object, false)), "one empty entry stands for none")
	object.Labels = map[string]string{v1alpha1.LabelGuarded: "true"}
	assert.Equal(t, []string{"sluice Update metadata.pin"}, written(Disown(Service, object, true)))
	object.ManagedFields = managers("sluice Update metadata.pin")
	assert.Empty(t, Disown(Service, object, false))
}

func TestGiveLeavesAFieldOneOwner(t *testing.T) {
	assert.Equal(t, []string{"helm Apply spec.marker spec.steps"}, written(Give(Rollout, owned("helm Apply spec.steps", "sluice Update spec.marker"), "helm", "spec", "marker")))
	assert.Empty(t, Give(Rollout, owned("helm Apply spec.marker spec.steps"), "helm", "spec", "marker"))
}

func TestRepairsRememberTheLatestWritersOnce(t *testing.T) {
	object, now := &metav1.ObjectMeta{Name: "web"}, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var write Request
	for _, writer := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 5} {
		object.ManagedFields = managers("earlier Update spec.selector", fmt.Sprintf("w%d\x1b Apply spec.selector", writer), "later Update spec.ports")
		write = Patch(Service, object, nil, Fields{}, "").AsRepair(object, []string{"selector"}, now, Service, object)
		object.Annotations = map[string]string{v1alpha1.AnnotationRepairs: write.Body["metadata"].(Fields)["annotations"].(Fields)[v1alpha1.AnnotationRepairs].(string)}
	}
	var writers string
	for _, repair := range Repairs(object) {
		writers += repair.Writer
	}
	assert.Equal(t, "w5 w9 w8 w7 w6 w4 w3 w2 ", writers, "a name holds nothing that a terminal would act on")
	require.NotNil(t, write.Event)
	assert.Contains(t, write.Event.Message, "w5  changed Service web")
}
