package control

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

func parse[T any](t *testing.T, fields string) *T {
	t.Helper()
	var value T
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), &value))
	return &value
}

// patched returns an object as it is after a write.
func patched[T any](t *testing.T, object *T, w write.Request) *T {
	t.Helper()
	before, err := json.Marshal(object)
	require.NoError(t, err)
	patch, err := json.Marshal(w.Body)
	require.NoError(t, err)
	after, err := jsonpatch.MergePatch(before, patch)
	require.NoError(t, err)
	var result T
	require.NoError(t, json.Unmarshal(after, &result))
	return &result
}

// rolloutWith returns a Rollout with a status, and with some requests about its release r1.
func rolloutWith(t *testing.T, status, asked string) *v1alpha1.Rollout {
	t.Helper()
	return parse[v1alpha1.Rollout](t, `metadata: {name: web, resourceVersion: "7"}, spec: {control: {release: r1, `+asked+"}}, status: {"+status+"}")
}

// releaseWith returns the status of release r1, whose steps are a weight, a pause, an analysis and a pause.
func releaseWith(fields string) string {
	return "release: {id: r1, template: b, to: {revision: web-v2}, steps: [{weight: 10}, {pause: {}}, {analysis: {}}, {pause: {}}], " + fields + "}"
}

func TestRequests(t *testing.T) {
	const (
		oneHeld  = ", analyses: [{release: r1, role: Step, checks: [{name: errors, held: 1}, {name: latency}]}]"
		twoHeld  = ", analyses: [{release: r1, role: Step, checks: [{name: errors, held: 1}, {name: latency, held: 2}]}]"
		waived   = "waive: [{step: 3, role: Step, check: errors}]"
		restored = "abortedRevision: web-v2"
	)
	var (
		shifting, pausing, analysing = releaseWith("step: 1"), releaseWith("step: 2"), releaseWith("step: 3")
		committed                    = releaseWith("step: 5, committed: true")
		unwinding                    = releaseWith("step: 2, unwind: {}")
		finished                     = releaseWith("step: 5, stage: Finished")
		aborted                      = releaseWith("step: 2, unwind: {}, stage: Finished") + ", abortedRevision: web-v2"
	)
	for name, c := range map[string]struct {
		request       Request
		status, asked string
		// seen is the status at the first attempt, if it was another.
		seen, releaseID string
		// says and stores are the message and the requests afterwards. With no stores, nothing is written.
		says, stores, refusal string
		// logs is the action that is logged, if it is not the name of the request.
		logs string
	}{
		"before any release":          {request: Pause{}, refusal: "web has had no release"},
		"naming another release":      {request: Pause{}, status: pausing, releaseID: "r0", refusal: "is r1, not r0"},
		"having seen another release": {request: Abort{}, status: pausing, seen: "release: {id: r0}", refusal: "is r1, not r0"},

		"pause":                  {request: Pause{}, status: shifting + ", requestedWeight: 10", says: "r1 of web at 10%", stores: "pause: true"},
		"pause again":            {request: Pause{}, status: shifting, asked: "pause: true", says: "Paused"},
		"pause after the end":    {request: Pause{}, status: finished, refusal: "no release in progress"},
		"pause after the commit": {request: Pause{}, status: committed, refusal: "finish by itself"},
		"pause after an abort":   {request: Pause{}, status: pausing, asked: "abort: true", refusal: "being rolled back"},

		"promote":                    {request: Promote{}, status: pausing, says: "past step 2", stores: "promoteStep: 2"},
		"promote only resumes":       {request: Promote{}, status: pausing, asked: "pause: true", says: "Resumed", stores: "pause: false", logs: "Resume"},
		"promote a named step":       {request: Promote{Step: 2}, status: pausing, says: "past step 2", stores: "promoteStep: 2"},
		"promote keeps a pause":      {request: Promote{Step: 2}, status: pausing, asked: "pause: true", says: "stays paused", stores: "promoteStep: 2, pause: true"},
		"promote no such step":       {request: Promote{Step: 9}, status: pausing, refusal: "has no step 9, because it has only 4 steps"},
		"promote a past step":        {request: Promote{Step: 2}, status: finished, says: "already past step 2"},
		"promote a later step":       {request: Promote{Step: 4}, status: pausing, refusal: "not waiting at a pause in step 4"},
		"promote opens no next gate": {request: Promote{}, status: releaseWith("step: 4"), seen: pausing, says: "already past step 2"},
		"promote a weight":           {request: Promote{}, status: shifting, refusal: "not waiting at a pause in step 1"},
		"promote before the steps":   {request: Promote{}, status: releaseWith("step: 0"), refusal: "not waiting at a pause in step 0"},
		"promote the closing move":   {request: Promote{}, status: releaseWith("step: 5"), refusal: "not waiting at a pause in step 5"},
		"promote while unwinding":    {request: Promote{Step: 1}, status: unwinding, refusal: "being rolled back"},
		"promote after a restore":    {request: Promote{}, status: restored, refusal: "no release in progress"},
		"promote fully":              {request: PromoteFull{}, status: shifting, asked: "pause: true", says: "all its steps", stores: "promoteFull: true", logs: "Resume PromoteFull"},
		"promote fully too late":     {request: PromoteFull{}, status: committed, refusal: "finish by itself"},

		"waive needs a step":      {request: Promote{}, status: analysing + oneHeld, refusal: "run `sluice promote web --step 3`"},
		"waive":                   {request: Promote{Step: 3}, status: analysing + oneHeld, says: "Waived check errors", stores: waived, logs: "Waive"},
		"waive again":             {request: Promote{Step: 3}, status: analysing + twoHeld, asked: waived, says: "errors has been waived"},
		"waive one of two":        {request: Promote{Step: 3, Check: "errors"}, status: analysing + twoHeld, says: "Waived", stores: waived, logs: "Waive"},
		"waive either of two":     {request: Promote{Step: 3}, status: analysing + twoHeld, refusal: "several inconclusive checks block step 3"},
		"waive one that can tell": {request: Promote{Step: 3, Check: "latency"}, status: analysing + oneHeld, refusal: `no inconclusive check named "latency"`},
		"waive none":              {request: Promote{Step: 3}, status: analysing, refusal: "not waiting at a pause"},

		"abort":                        {request: Abort{Template: "b"}, status: pausing, says: "Aborting release r1", stores: "abort: true"},
		"abort keeps force":            {request: Abort{}, status: unwinding, asked: "abort: true, force: true", says: "Aborting"},
		"abort takes back a retry":     {request: Abort{Template: "b"}, status: aborted, asked: "abort: true, retry: true", says: "already", stores: "abort: true"},
		"abort before a new release":   {request: Abort{Template: "c"}, status: aborted, refusal: "no release in progress"},
		"abort after the commit":       {request: Abort{}, status: committed, refusal: "too late to abort"},
		"abort after a new template":   {request: Abort{Template: "c"}, status: unwinding, refusal: "run `sluice undo web`"},
		"force after a new template":   {request: Abort{Template: "c", Force: true}, status: unwinding, says: "Aborting", stores: "abort: true, force: true", logs: "ForceAbort"},
		"cancel":                       {request: Cancel{}, status: pausing, says: "Aborting release r1", stores: "abort: true"},
		"cancel after the commit":      {request: Cancel{}, status: committed, refusal: "too late to abort"},
		"cancel keeps a retry":         {request: Cancel{}, status: unwinding, asked: "abort: true, retry: true", refusal: "already being rolled back"},
		"retry":                        {request: Retry{}, status: aborted, says: "Releasing web-v2 again", stores: "retry: true"},
		"retry while the abort is due": {request: Retry{}, status: pausing, asked: "abort: true", says: "web-v2 again", stores: "abort: true, retry: true"},
		"retry after a restore":        {request: Retry{}, status: restored, asked: "pause: true", says: "web-v2 again", stores: "retry: true"},
		"retry with no abort":          {request: Retry{}, status: pausing, refusal: "no aborted revision"},
	} {
		t.Run(name, func(t *testing.T) {
			rollout := rolloutWith(t, c.status, c.asked)
			seen := rolloutWith(t, cmp.Or(c.seen, c.status), "")
			requester := Requester{User: "me", Reason: "why not", At: time.Unix(9, 0), InTemporal: c.request == Cancel{}}
			decision, err := Decide(RequestSnapshot{Rollout: rollout, Seen: seen, ReleaseID: c.releaseID, Requester: requester}, c.request)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				require.ErrorAs(t, err, new(Refusal))
				return
			}
			require.NoError(t, err)
			assert.Contains(t, decision.Message, c.says)
			if c.stores == "" {
				assert.Nil(t, decision.Write)
				return
			}
			require.NotNil(t, decision.Write)
			assert.Equal(t, "7", decision.Write.ResourceVersion)
			want := parse[v1alpha1.Control](t, c.stores)
			want.Release = rollout.Requests().Release
			stored := patched(t, rollout, *decision.Write).Spec.Control
			var actions []string
			for _, entry := range stored.Log {
				actions = append(actions, string(entry.Action))
				assert.Equal(t, []string{"me", "why not", LogID(rollout)}, []string{entry.By, entry.Reason, entry.Release})
			}
			assert.Equal(t, cmp.Or(c.logs, reflect.TypeOf(c.request).Name()), strings.Join(actions, " "))
			stored.Log = nil
			assert.Equal(t, want, stored)
		})
	}
}
