package config_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/workload/deployment"
	"sluice.dev/sluice/internal/plan/write"
)

var (
	start     = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	configMap = v1alpha1.ConfigRef{Kind: v1alpha1.KindConfigMap, Name: "web"}
	secret    = v1alpha1.ConfigRef{Kind: v1alpha1.KindSecret, Name: "db"}
)

func parse(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &object))
	return object
}

// snapshot returns an adopted Deployment whose pods have some volumes. Its Rollout lists ConfigMap web and Secret db, which have the same content.
func snapshot(t *testing.T, name, volumes string) config.Snapshot {
	t.Helper()
	d, err := workload.DecodeDeployment(parse(t, fmt.Sprintf(
		"{metadata: {name: %s, uid: d, labels: {sluice.dev/rollout-uid: r}}, spec: {template: {spec: {volumes: [%s]}}}}", name, volumes)))
	require.NoError(t, err)
	s := config.Snapshot{
		Rollout: &v1alpha1.Rollout{
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: "r"},
			Spec: v1alpha1.RolloutSpec{
				WorkloadRef: v1alpha1.WorkloadRef{Name: v1alpha1.ObjectName(name)},
				Config:      v1alpha1.Config{ConfigMaps: []v1alpha1.ConfigName{"web"}, Secrets: []v1alpha1.ConfigName{"db"}},
			},
			Status: v1alpha1.RolloutStatus{Stable: &v1alpha1.RevisionRef{}},
		},
		Driver: &deployment.Driver{UID: "d", Deployment: d}, Contents: map[v1alpha1.ConfigRef]config.Content{}, PolicyInstalled: true, SecretsAllowed: true,
	}
	for _, ref := range []v1alpha1.ConfigRef{configMap, secret} {
		s.Originals = append(s.Originals, &config.Object{ObjectMeta: metav1.ObjectMeta{Name: ref.Name, UID: "o", ResourceVersion: "1"}, Kind: ref.Kind})
		s.Contents[ref] = config.Content{Data: map[string]string{"key": "value"}}
	}
	return s
}

const bothVolumes = "{configMap: {name: web}}, {secret: {secretName: db}}"

// settled stores the first plan's status, and returns the plan for when the objects have stopped changing.
func settled(t *testing.T, s config.Snapshot) config.Plan {
	t.Helper()
	first := config.Decide(s, start)
	require.Equal(t, start.Add(config.SettleTime), first.WakeAt)
	require.Empty(t, first.Status.Reason, "a problem may be half of a correct apply")
	s.Rollout.Status.Config = first.Status
	return config.Decide(s, first.WakeAt)
}

func whys(writes []write.Request) (whys []string) {
	for _, w := range writes {
		whys = append(whys, w.Why)
	}
	return whys
}

func TestWhatStallsARollout(t *testing.T) {
	for name, c := range map[string]struct {
		volumes string
		edit    func(*config.Snapshot)
		want    string
	}{
		"nothing":                  {bothVolumes, func(*config.Snapshot) {}, ""},
		"no policy":                {bothVolumes, func(s *config.Snapshot) { s.PolicyInstalled = false }, "ConfigPolicyMissing"},
		"no rights for Secrets":    {bothVolumes, func(s *config.Snapshot) { s.SecretsAllowed, s.Originals = false, s.Originals[:1] }, "ConfigSecretsNotAllowed"},
		"a missing object":         {bothVolumes, func(s *config.Snapshot) { s.Originals = s.Originals[:1] }, "ConfigNotFound: Secret db does not exist; create it, or remove it from spec.config.secrets"},
		"one that is not used":     {"{configMap: {name: web}}", func(s *config.Snapshot) { s.Originals = s.Originals[:1] }, "ConfigNotFound: Secret db does not exist, and the pod template does not use it"},
		"but not an optional one":  {"{secret: {secretName: db, optional: true}}", func(s *config.Snapshot) { s.Originals = s.Originals[:1] }, ""},
		"unless it is needed, too": {"{secret: {secretName: db, optional: true}}, " + bothVolumes, func(s *config.Snapshot) { s.Originals = s.Originals[:1] }, "ConfigNotFound"},
	} {
		t.Run(name, func(t *testing.T) {
			s := snapshot(t, "web", c.volumes)
			c.edit(&s)
			plan := settled(t, s)
			assert.Equal(t, c.want == "", len(plan.Writes) > 0)
			s.Rollout.Status.Config = plan.Status
			settling, problem := config.Check(s.Rollout, s.Driver.Workload(), s.Originals)
			require.Equal(t, c.want == "", settling)
			if !settling {
				assert.True(t, strings.HasPrefix(problem.Reason+": "+problem.Message, c.want), problem)
			}
		})
	}
}

func TestOnlyAConfigMapsVersionFollowsFromItsContent(t *testing.T) {
	versions := func(edit func(*config.Snapshot)) (ofConfigMap, ofSecret string) {
		s := snapshot(t, "web", bothVolumes)
		edit(&s)
		objects := config.Decide(s, start).Status.Objects
		return objects[0].Version, objects[1].Version
	}
	firstMap, firstSecret := versions(func(*config.Snapshot) {})
	otherMap, otherSecret := versions(func(s *config.Snapshot) {
		s.Contents[configMap], s.Contents[secret] = config.Content{BinaryData: map[string]string{"key": "value"}}, config.Content{}
	})
	assert.NotEqual(t, firstMap, otherMap)
	assert.Equal(t, firstSecret, otherSecret, "a guess of the content cannot be tested against the version")

	touchedMap, touchedSecret := versions(func(s *config.Snapshot) { s.Originals[0].ResourceVersion, s.Originals[1].ResourceVersion = "2", "2" })
	assert.Equal(t, firstMap, touchedMap)
	assert.NotEqual(t, firstSecret, touchedSecret)

	_, copiedSecret := versions(func(s *config.Snapshot) {
		s.Copies = []*config.Object{{ObjectMeta: metav1.ObjectMeta{Name: "db-sluice-old", Annotations: map[string]string{v1alpha1.AnnotationCopyOf: "db"}}, Kind: v1alpha1.KindSecret}}
		s.Contents[s.Copies[0].Ref()] = s.Contents[secret]
	})
	assert.Equal(t, "old", copiedSecret)

	sharedMap, _ := versions(func(s *config.Snapshot) { *s = snapshot(t, "api", bothVolumes) })
	assert.NotEqual(t, firstMap, sharedMap, "each workload has copies of its own")
}

func TestACopyThatIsUsedAgainIsWrittenBeforeTheStampSoThatALateDeleteFails(t *testing.T) {
	s := snapshot(t, "web", "{configMap: {name: web}}")
	plan := settled(t, s)
	require.Equal(t, []string{"copy ConfigMap web"}, whys(plan.Writes))
	meta, isMeta := plan.Writes[0].Body["metadata"].(metav1.ObjectMeta)
	require.True(t, isMeta)
	s.Copies = []*config.Object{{ObjectMeta: meta, Kind: v1alpha1.KindConfigMap}}
	assert.Equal(t, []string{"name the copies of its configuration"}, whys(config.Decide(s, start.Add(time.Hour)).Writes))

	s.Originals[0].ResourceVersion = "7"
	assert.Equal(t, []string{"use the copy again"}, whys(config.Decide(s, start.Add(time.Hour)).Writes))
}

func TestAnUnusedCopyIsDeletedUnlessItsRevisionMayYetBeRestored(t *testing.T) {
	s := snapshot(t, "web", bothVolumes)
	s.Copies = []*config.Object{{ObjectMeta: metav1.ObjectMeta{Name: "web-sluice-old"}, Kind: v1alpha1.KindConfigMap}}
	assert.Empty(t, config.Decide(s, start).Writes)
	s.Copies[0].OwnerReferences = write.Deployment.Controller(s.Driver.Workload())
	assert.Equal(t, []string{"delete a copy that no revision and no pod uses"}, whys(config.Decide(s, start).Writes))
}

func TestTheViewOfAnObjectHoldsNoContent(t *testing.T) {
	view, err := config.Decoder(v1alpha1.KindSecret)(parse(t, `
metadata:
  name: db
  labels: {team: zq7}
  annotations: {kubectl.kubernetes.io/last-applied-configuration: zq7}
  managedFields:
  - {manager: helm, time: "2030-01-01T00:00:00Z", fieldsV1: {"f:data": {"f:zq7": {}}}}
  - {manager: labeller, time: "2031-01-01T00:00:00Z", fieldsV1: {"f:metadata": {"f:labels": {"f:team": {}}}}}
data: {zq7: zq7}`))
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprintf("%#v", *view), "zq7")
	assert.Equal(t, start, view.WrittenAt.UTC())
}
