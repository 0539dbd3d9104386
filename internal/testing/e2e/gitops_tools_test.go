package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/plan/write"
)

// Argo CD does not run here. These helpers read deploy/gitops with the libraries that it and Flux use.

type gitOpsFile struct {
	Data map[string]string
	Spec struct {
		HealthCheckExprs  []struct{ InProgress, Failed, Current string }
		IgnoreDifferences []struct {
			Group, Kind           string
			ManagedFieldsManagers []string
		}
	}
}

func readGitOps(t require.TestingT, name string) (file gitOpsFile) {
	text, err := os.ReadFile(filepath.Join(box.Root, "deploy/gitops", name))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &file))
	return file
}

func kstatusOf(t require.TestingT, object map[string]any) kstatus.Status {
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: object})
	require.NoError(t, err)
	return result.Status
}

func fluxHealth(t require.TestingT, deployment map[string]any) kstatus.Status {
	env, err := cel.NewEnv()
	require.NoError(t, err)
	holds := func(expression string) bool {
		parsed, issues := env.Parse(expression)
		require.NoError(t, issues.Err())
		program, err := env.Program(parsed)
		require.NoError(t, err)
		value, _, err := program.Eval(deployment)
		require.NoError(t, err)
		return value.Value() == true
	}
	switch check := readGitOps(t, "flux-always.yaml").Spec.HealthCheckExprs[0]; {
	case holds(check.InProgress):
	case holds(check.Failed):
		return kstatus.FailedStatus
	case holds(check.Current):
		return kstatus.CurrentStatus
	}
	return kstatus.InProgressStatus
}

func argoHealth(t require.TestingT, file string, object map[string]any) string {
	kind := (&unstructured.Unstructured{Object: object}).GroupVersionKind()
	scripts := readGitOps(t, file).Data
	key := "resource.customizations.health." + kind.Group + "_" + kind.Kind
	require.Equal(t, []string{key}, slices.Collect(maps.Keys(scripts)))
	// Argo CD leaves out most of Lua's library.
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, object))
	require.NoError(t, state.DoString(scripts[key]))
	return state.GetField(state.Get(-1), "status").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	default:
		return lua.LNil
	}
	return table
}

func argoTrusts(t require.TestingT, kind write.Kind) (managers []string) {
	for _, rule := range readGitOps(t, "argocd-application.yaml").Spec.IgnoreDifferences {
		if rule.Group == kind.Group && rule.Kind == kind.Name {
			managers = append(managers, rule.ManagedFieldsManagers...)
		}
	}
	return managers
}

// fieldsOf returns, as the API server writes them, the fields that some managers own.
func fieldsOf(object *unstructured.Unstructured, managers []string) (fields string) {
	for _, entry := range object.GetManagedFields() {
		if slices.Contains(managers, entry.Manager) {
			fields += string(entry.FieldsV1.GetRawBytes())
		}
	}
	return fields
}
