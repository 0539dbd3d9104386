package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

// maxQuery is far more than a check takes. It keeps nested calls of printf from filling the memory.
const maxQuery = 1 << 16

// refName returns the name in spec.ingressRef or spec.routeRef. Flagger uses the Deployment's if there is none.
func (f *flagger) refName(key string) string {
	name, _ := f.get("spec", key, "name").value.(string)
	return cmp.Or(name, string(f.spec.WorkloadRef.Name))
}

// render fills Flagger's variables into a query, which is a Go template. The namespace
// becomes Sluice's variable of the same name, so that the result can be applied anywhere.
func (f *flagger) render(query string, metric *field, window string) (string, error) {
	variables := map[string]string{}
	given := metric.get("templateVariables")
	given.read = given.keys != nil
	for _, name := range given.names() {
		variables[name] = given.get(name).text()
	}
	functions := template.FuncMap{"variables": func() map[string]string { return variables }, "printf": boundedPrintf}
	for name, value := range map[string]string{
		"name": f.meta.Name, "namespace": "{{namespace}}", "target": string(f.spec.WorkloadRef.Name), "service": string(f.spec.Traffic.Service),
		"ingress": f.refName("ingressRef"), "route": f.refName("routeRef"), "interval": window,
	} {
		functions[name] = func() string { return value }
	}
	parsed, err := template.New("query").Option("missingkey=error").Funcs(functions).Parse(query)
	if err != nil {
		return "", fmt.Errorf("its query is not a template that Flagger could fill in (%w)", err)
	}
	if !onlyInserts(parsed.Root, functions) {
		return "", errors.New("its query has template logic, and only variables, printf and index are converted")
	}
	var filled strings.Builder
	if err := parsed.Execute(&filled, nil); err != nil {
		return "", fmt.Errorf("its query cannot be filled in, so check templateVariables (%w)", err)
	}
	return filled.String(), nil
}

func boundedPrintf(format string, args ...any) (string, error) {
	if text := fmt.Sprintf(format, args...); len(text) <= maxQuery {
		return text, nil
	}
	return "", errors.New("the result is too long")
}

// onlyInserts reports whether a template does no more than put values into text. A
// condition or a comparison would see the placeholder for the namespace, and decide wrongly.
func onlyInserts(node parse.Node, functions template.FuncMap) bool {
	all := func(nodes ...parse.Node) bool {
		return !slices.ContainsFunc(nodes, func(n parse.Node) bool { return !onlyInserts(n, functions) })
	}
	switch node := node.(type) {
	case *parse.TextNode, *parse.StringNode, *parse.VariableNode:
		return true
	case *parse.IdentifierNode:
		return functions[node.Ident] != nil || node.Ident == "index"
	case *parse.ListNode:
		return all(node.Nodes...)
	case *parse.ActionNode:
		return all(node.Pipe)
	case *parse.ChainNode:
		return all(node.Node)
	case *parse.PipeNode:
		return !slices.ContainsFunc(node.Cmds, func(command *parse.CommandNode) bool { return !all(command.Args...) })
	default:
		return false
	}
}
