package convert

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnArgoStepWithSeveralActionsKeepsTheirOrder(t *testing.T) {
	const (
		scale, scaled    = "setCanaryScale: {replicas: 1}", "{replicas: 1}"
		header, matched  = "setHeaderRoute: {name: h, match: [{headerName: a, headerValue: {exact: b}}]}", "match: [{headers: [{name: a, value: b}]}]"
		mirror, mirrored = "setMirrorRoute: {name: m, percentage: 30, match: [{path: {prefix: /}}]}", "{mirror: {percent: 30}}"
		analysis         = "analysis: {templates: [{templateName: t}]}"
		stop             = "{pause: {}}"
	)
	for name, c := range map[string]struct{ steps, want, note string }{
		"pods, then the match":       {"{" + header + ", " + scale + "}", scaled + ", {" + matched + "}", ""},
		"weight and match together":  {"{setWeight: 5, " + header + "}", "{weight: 5, " + matched + "}", ""},
		"no weight ends its mirror":  {"{" + mirror + ", setWeight: 5, " + scale + "}", scaled + ", {weight: 5}, " + mirrored, ""},
		"all before the pause":       {"{pause: {duration: 1m}, " + mirror + ", " + header + ", " + scale + "}", scaled + ", {" + matched + "}, " + mirrored + ", {pause: {duration: 1m}}", ""},
		"all before the analysis":    {"{" + analysis + ", " + header + "}", "{" + matched + "}, {analysis: {template: t}}", ""},
		"Argo did not wait":          {"{" + analysis + ", " + scale + "}", scaled + ", {analysis: {template: t}}", "as soon as the pods are ready"},
		"an experiment":              {"{experiment: {}, " + header + "}", "{" + matched + "}, " + stop, "no experiments"},
		"a plugin beside a weight":   {"{plugin: {name: p}, setWeight: 5}", "{weight: 5}, " + stop, "steps[0].plugin: "},
		"an action that is unknown":  {"{setWeight: 5, novel: 1}", "{weight: 5}, " + stop, "steps[0].novel: "},
		"an empty action":            {"{setWeight: 5, pause: null}", "{weight: 5}", ""},
		"back to the weight's size":  {"{" + scale + "}, {setCanaryScale: {matchTrafficWeight: true, replicas: 3}}", scaled + ", {replicas: 0}", ""},
		"another mirror is not this": {"{" + mirror + "}, {setMirrorRoute: {name: other}}", mirrored, ""},
		"a mirror is removed":        {"{" + mirror + "}, {setMirrorRoute: {name: m}}", mirrored + ", {mirror: {percent: 0}}", "a mirror ends"},
		"a mirror is not widened":    {"{setWeight: 5, setMirrorRoute: {name: a, match: [{method: {exact: GET}}]}}", "{weight: 5}", "not chosen ones"},
	} {
		t.Run(name, func(t *testing.T) {
			o := converted(t, argoWith("canary: {stableService: web, trafficRouting: {istio: {virtualService: {name: web}}}, steps: ["+c.steps+"]}"))
			assertYAML(t, "["+c.want+"]", o.spec.Steps)
			assert.Contains(t, o.notes, c.note)
		})
	}
}
