package control

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
)

func TestARevisionKeepsItsLastEntriesOnceEachAndOutlastsTheStatus(t *testing.T) {
	r := &revision.Revision{}
	r.Name, r.Annotations = "web-v2", map[string]string{v1alpha1.AnnotationLog: "not JSON"}
	subject := Subject{Objects: Objects{Rollout: &v1alpha1.Rollout{}}, History: revision.History{Revisions: []*revision.Revision{r}}}
	status := &subject.Rollout.Status
	var all []string
	var clock int64
	entry := func(action v1alpha1.Action, release int) v1alpha1.LogEntry {
		clock++
		return v1alpha1.LogEntry{Action: action, Release: fmt.Sprint(release), Revision: r.Name, At: metav1.NewMicroTime(time.Unix(clock, 0))}
	}
	shown := func() (lines []string) {
		for _, e := range subject.Log() {
			lines = append(lines, string(e.Action)+" "+e.Release)
		}
		return lines
	}
	for release := range 12 {
		status.Log = append(status.Log, entry(v1alpha1.ActionAbort, release))
		r.Annotations[v1alpha1.AnnotationLog] = RevisionLogWith(r, status.Log, entry("Aborted", release))
		assert.Equal(t, r.Annotations[v1alpha1.AnnotationLog], RevisionLogWith(r, status.Log, entry("Aborted", release)), "it is written once")
		status.Log = append(status.Log, entry("Aborted", release), entry(v1alpha1.ActionRetry, release))
		all = append(all, fmt.Sprint("Abort ", release), fmt.Sprint("Aborted ", release), fmt.Sprint("Retry ", release))
		assert.Equal(t, all, shown())
	}

	status.Log = nil
	assert.Equal(t, all[len(all)-1-maxRevisionLog:len(all)-1], shown(), "the last retry came after the last release had ended")
}
