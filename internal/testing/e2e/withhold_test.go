package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/plan/write"
)

// values is a container's fields, with values that no filter on length or on whole words would catch.
const values = "\n        env: [{name: PIN, value: zq7}]\n        command: [run-zq7]\n        args: [--key=zq7]"

// assertWithheld looks for those values wherever Sluice writes, in the lower and the upper case.
func (w *world) assertWithheld(more string) {
	w.Helper()
	written := more + w.logOf(worker) + w.kubectl("get", "events", "-o", "jsonpath={.items[*].message}") + w.kubectl("get", "rollouts,components", "-o", "jsonpath={.items[*].status}")
	assert.NotRegexp(w, `(?i)\bzq7\b`, written)
}

func TestARefusalThatQuotesTheTemplateGivesNoValueAway(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: strings.Replace(app(2), `image: "web:v1"`, `image: "web:v1"`+values, 1), steps: halfway})
	temporal, err := box.DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	w.deny("apps", "replicasets", "false", "no")
	w.kubectl("patch", "validatingadmissionpolicy", w.namespace, "--type=json", "-p", `[{"op":"add","path":"/spec/validations/0/messageExpression",
		"value":"object.spec.template.spec.containers.map(c, 'no ' + c.env[0].value.upperAscii() + ' ' + c.command[0] + ' ' + c.args[0].substring(6))[0]"}]`)
	w.eventually(func(t *assert.CollectT) {
		_, err := w.tryKubectl("", "annotate", "replicasets", "--all", "--dry-run=server", "tried=yes")
		assert.ErrorContains(t, err, "no ZQ7 run-zq7 zq7")
	})
	refusal := fmt.Sprintf("ValidatingAdmissionPolicy '%s' with binding '%[1]s' denied request", w.namespace)

	stable := list(w, api.Live.ReplicaSets)[0]
	err = api.Do(w.ctx, write.Request{Verb: write.VerbPatch, Kind: write.ReplicaSet, Namespace: w.namespace, Name: stable.Name, Body: write.Fields{"spec": write.Fields{"replicas": 3}}})
	require.ErrorContains(t, err, refusal)
	w.start("web:v2")
	assert.Contains(t, w.awaitStalled("WriteRefused", refusal).Message, "--dry-run=server")
	w.assertWithheld(err.Error())

	// The same words now come as warnings, which client-go would log.
	id := w.releaseWorkflow()
	w.kubectl("patch", "validatingadmissionpolicybinding", w.namespace, "--type=merge", "-p", `{"spec":{"validationActions":["Warn"]}}`)
	w.awaitPause(2)
	assert.Contains(t, w.logOf(worker), fmt.Sprintf("Validation failed for ValidatingAdmissionPolicy '%s'", w.namespace))
	w.assertWithheld(w.history(temporal, id).String())
}

func TestAComponentGivesNoValueAway(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	w.apply(webComponent("web:v1") + "        args: [--key, {zq7: zq7}]")
	w.awaitComponent("web", "WorkloadInvalid", "args")
	w.assertWithheld("")

	w.onHook(func(reply http.ResponseWriter, call hookCall) {
		_, args, _ := strings.Cut(string(call.Component.Spec.Workload.Raw), `"args"`)
		http.Error(reply, args, http.StatusForbidden)
	})
	w.apply(webComponent("web:v1") + "        args: [zq7]")
	w.awaitComponent("web", "HookFailed", "httpcode(403)")
	w.assertWithheld("")
}
