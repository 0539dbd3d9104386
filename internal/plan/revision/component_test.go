package revision

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/api/v1alpha1"
)

func componentOf(workload string) *v1alpha1.Component {
	return &v1alpha1.Component{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "c"},
		Spec:       v1alpha1.ComponentSpec{Workload: runtime.RawExtension{Raw: []byte(workload)}},
	}
}

func manifest(t *testing.T, fields string) Manifest {
	t.Helper()
	parsed, err := ManifestOf(componentOf(`{"apiVersion":"apps/v1","kind":"Deployment",` + fields + `}`))
	require.NoError(t, err)
	return parsed
}

func TestWhatCountsAsContent(t *testing.T) {
	base := manifest(t, `"spec":{"a":1,"b":2}`)
	for fields, same := range map[string]bool{
		`"spec": {"b": 2, "a": 1}`: true,
		`"spec":{"a":1,"b":2},"status":{"x":1},"metadata":{"name":"web","namespace":"shop","uid":"1","resourceVersion":"5"}`: true,
		`"spec":{"a":1,"b":2},"metadata":{"labels":{"x":"y"}}`:                                                               false,
		`"spec":{"a":1,"b":"2"}`: false,
	} {
		assert.Equal(t, same, base.Digest() == manifest(t, fields).Digest(), fields)
	}
}

func TestWhatIsNotAManifest(t *testing.T) {
	for _, workload := range []string{
		``, `null`, `[]`, `{"kind":"X"}`, `{"apiVersion":"a/b/c","kind":"X"}`, `{"apiVersion":"v1","kind":7}`, `{"apiVersion":"v1","kind":"X","metadata":"m"}`,
		`{"apiVersion":"v1","kind":"X","metadata":{"name":"../secrets/x"}}`, `{"apiVersion":"v1","kind":"X","metadata":{"finalizers":["f"]}}`,
	} {
		_, err := ManifestOf(componentOf(workload))
		assert.ErrorContains(t, err, "spec.workload", workload)
	}
}

func TestAComponentLeavesReplicasAndPausedToOthersUnlessItChangesThem(t *testing.T) {
	const adopted = `"labels":{"sluice.dev/rollout-uid":"r"},`
	for _, c := range []struct{ was, is, labels, live, want string }{
		{`{"replicas":2}`, `{"replicas":2}`, "", `{"replicas":9}`, `{"replicas":9}`},
		{`{"replicas":2}`, `{"replicas":3}`, "", `{"replicas":9}`, `{"replicas":3}`},
		{`{"replicas":2}`, `{}`, "", `{"replicas":2}`, `{"replicas":2}`},
		{`{}`, `{}`, "", `{"replicas":9}`, `{"replicas":9}`},
		{`{}`, `{"paused":true}`, "", `{}`, `{"paused":true}`},
		{`{}`, `{"paused":true}`, adopted, `{}`, `{}`},
		{`{}`, `{"paused":false}`, adopted, `{"paused":true}`, `{"paused":true}`},
	} {
		s := Snapshot{Component: componentOf("")}
		s.Revisions = []*Revision{{ObjectMeta: metav1.ObjectMeta{Name: "web-v1"}, Manifest: manifest(t, `"spec":`+c.was)}}
		live := Manifest{`{"metadata":{` + c.labels + `"annotations":{"sluice.dev/applied-revision":"web-v1"}},"spec":` + c.live + `}`}
		spec, err := json.Marshal(s.Desired(manifest(t, `"spec":`+c.is), "web-v2", live.Object()).Object["spec"])
		require.NoError(t, err)
		assert.JSONEq(t, c.want, string(spec), "%+v", c)
	}
}
