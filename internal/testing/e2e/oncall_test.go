package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/notify"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// operator returns the name and the kubeconfig flag of a new user who has the role sluice-operator, and no other.
func (w *world) operator(account string) (name, flag string) {
	w.Helper()
	w.kubectl("create", "serviceaccount", account)
	w.kubectl("create", "rolebinding", account, "--clusterrole=sluice-operator", "--serviceaccount="+w.namespace+":"+account)
	token, err := box.Token(w.ctx, w.namespace, account)
	require.NoError(w, err)
	path := filepath.Join(w.TempDir(), "kubeconfig")
	require.NoError(w, sandbox.WriteKubeconfig(path, box.Config.Host, box.Config.CAData, token))
	return "system:serviceaccount:" + w.namespace + ":" + account, "--kubeconfig=" + path
}

func TestTheHistoryAndTheReceiversLearnWhoDidWhatAndWhy(t *testing.T) {
	t.Parallel()
	for _, hold := range []string{"on-change", "always"} {
		t.Run(hold, func(t *testing.T) {
			t.Parallel()
			w := withoutTraffic(t, setup{hold: hold, steps: "{pause: {}}, {pause: {}}",
				more: "notify: [{name: audit, type: Webhook, url: {name: notify, key: url}, signingKey: {name: notify, key: key}, events: [Requested, Aborted]}]"})
			webhook := w.startReceiver()
			w.kubectl("create", "secret", "generic", "notify", "--from-literal=url="+webhook.url, "--from-literal=key=k")
			night, asNight := w.operator("night-shift")
			day, asDay := w.operator("day-shift")
			w.sluice("start", "web", "--image", "web:v2", "--until", "Paused")

			w.sluice("pause", "web", asNight, "--reason", "looking \x1b[31minto\nit")
			w.awaitPhase(v1alpha1.PhasePaused, "by "+night+" (looking  [31minto it); resume with")
			w.sluice("promote", "web", asDay)
			w.sluice("promote", "web", asDay, "--reason", "tests passed", "--until", "Paused")
			id := w.status().Release.ID
			forged := fmt.Sprintf(`[{"op":"add","path":"/spec/control/log/-","value":{"action":"Abort","release":%q,"by":%q,"at":"2030-01-01T00:00:00.000000Z"}}]`, id, day)
			_, err := w.tryKubectl("", "patch", "rollouts.sluice.dev/web", "--type=json", "-p", forged, asNight)
			require.ErrorContains(t, err, "You are "+night+", and a new entry")
			w.sluice("abort", "web", asNight, "--reason", "checkout returns 500s")
			assert.Contains(t, w.awaitAborted().Message, night+" requested an abort: checkout returns 500s")
			w.sluice("retry", "web", asDay, "--reason", "the database is back", "--until", "Paused")
			// A merge patch keeps the last release's entries, which must not be taken for this request.
			w.kubectl("patch", "rollouts.sluice.dev/web", "--type=merge", "-p", fmt.Sprintf(`{"spec":{"control":{"release":%q,"retry":null,"promoteStep":null}}}`, w.status().Release.ID))
			assert.Contains(t, w.awaitAborted().Message, "(an abort was requested)")
			w.sluice("undo", "web", asNight, "--reason", "giving up", "--watch")

			history := w.sluice("history", "web")
			assert.NotContains(t, history, "\x1b")
			assert.Regexp(t, strings.Join([]string{
				`\d\d:\d\d:\d\d \S+ +` + id + " +" + night + ` +paused web-v2 +looking  \[31minto it`,
				day + " +resumed web-v2 +-", day + " +promoted web-v2 past step 1 +tests passed",
				night + " +aborted web-v2 +checkout returns 500s", "Sluice +rolled back web-v2 .*", day + " +retried web-v2 +the database is back",
				"an unknown user +aborted web-v2 +-", "Sluice +rolled back web-v2 .*", night + " +requested an undo to web-v1 +giving up\n$",
			}, "\n.*"), history)
			w.awaitMessages(webhook, "paused web-v2", "resumed", "past step 1: tests passed", "aborted web-v2: checkout", "retried", "an unknown user aborted", "undo to web-v1: giving up")
			webhook.mu.Lock()
			defer webhook.mu.Unlock()
			var message notify.Message
			require.NoError(t, json.Unmarshal([]byte(webhook.bodies[3]), &message))
			assert.Equal(t, []string{"Aborted", "Abort", night, "checkout returns 500s"}, []string{string(message.Event), string(message.Action), message.By, message.Reason})
			assert.Regexp(t, `^At \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC, `, message.Text)
		})
	}
}

func TestListAndStatusTellThePersonOnCallWhatIsGoingOn(t *testing.T) {
	t.Parallel()
	w := withoutTraffic(t, setup{steps: halfway})
	w.kubectl("label", "rollouts.sluice.dev/web", "team=shop")
	assert.Contains(t, w.sluice("list", "-l", "team!=shop"), "No Rollouts in namespace "+w.namespace+" match team!=shop")
	log, err := os.Create(filepath.Join(t.TempDir(), "list"))
	require.NoError(t, err)
	list := box.Command(w.ctx, "sluice", "list", "-n", w.namespace, "-l", "team in (shop)", "--watch")
	list.Stdout, list.Stderr = log, log
	require.NoError(t, list.Start())
	defer func() {
		assert.NoError(t, list.Process.Signal(os.Interrupt))
		assert.NoError(t, list.Wait())
	}()
	awaitListed := func(pattern string) {
		w.eventually(func(t *assert.CollectT) {
			printed, _ := os.ReadFile(log.Name())
			assert.Regexp(t, pattern, string(printed))
		})
	}
	awaitListed(`SINCE +MESSAGE\nweb +Healthy .* \w+ +web-v1 is stable\n$`)

	began := time.Now().Truncate(time.Second)
	w.start("web:v2")
	status := w.awaitPause(2)
	assert.WithinRange(t, status.PhaseSince.Time, began, time.Now())
	awaitListed("\nweb +Paused +web-v1 +web-v2 .*until `sluice promote web`\n")
	page := w.sluice("status", "web")
	assert.Regexp(t, `Stable +web-v1  web:v1\nCanary +web-v2  web:v2\n.*\nStarted +\d{4}-\d\d-\d\d .* ago\n`, page)
	assert.Contains(t, page, "Temporal "+w.sluice("ui", "web"))
	assert.Contains(t, page, box.TemporalUI)

	w.sluice("abort", "web", "--reason", "too slow")
	assert.Equal(t, v1alpha1.PhaseAborted, w.awaitAborted().Phase)
	awaitListed(`\nweb +Aborted .*requested an abort: too slow`)
	assert.Regexp(t, `(?s)Aborted +web-v2  web:v2\n.*Requests .* aborted web-v2: too slow\n.*To try again: sluice retry web`, w.sluice("status", "web"))
	w.kubectl("label", "rollouts.sluice.dev/web", "team-")
	awaitListed("no longer matches the selector\n$")
}

func TestALogEntryThatWasTypedByHandKeepsNobodyFromAborting(t *testing.T) {
	t.Parallel()
	w := withoutTraffic(t, setup{steps: halfway})
	_, asNight := w.operator("night-shift")
	w.sluice("start", "web", "--image", "web:v2", "--until", "Paused")
	pauseAt := func(at string) error {
		patch := fmt.Sprintf(`{"spec":{"control":{"release":%q,"pause":true,"log":[{"action":"Pause","release":%[1]q,"by":"admin","reason":"","step":0,"at":%q}]}}}`, w.status().Release.ID, at)
		_, err := w.tryKubectl("", "patch", "rollouts.sluice.dev/web", "--type=merge", "-p", patch)
		return err
	}
	for _, at := range []string{"2030-01-01T00:00:00.000000+02:00", "2030-01-01T00:00:00Z"} {
		require.ErrorContains(t, pauseAt(at), "spec.control.log[0].at", "Sluice would not read this time, or would write it back in another form")
	}
	require.NoError(t, pauseAt("2030-01-01T00:00:00.000000Z"))
	w.sluice("abort", "web", asNight)
	w.awaitAborted()
}
