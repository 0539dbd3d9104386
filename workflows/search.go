package workflows

import (
	"strings"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

var (
	clusterAttribute   = temporal.NewSearchAttributeKeyKeyword("SluiceCluster")
	namespaceAttribute = temporal.NewSearchAttributeKeyKeyword("SluiceNamespace")
	rolloutAttribute   = temporal.NewSearchAttributeKeyKeyword("SluiceRollout")
	phaseAttribute     = temporal.NewSearchAttributeKeyKeyword("SluicePhase")
	revisionAttribute  = temporal.NewSearchAttributeKeyKeyword("SluiceRevision")
)

// SearchAttributes returns the names of the search attributes of a Release workflow. All are of type Keyword.
func SearchAttributes() []string {
	return []string{clusterAttribute.GetName(), namespaceAttribute.GetName(), rolloutAttribute.GetName(), phaseAttribute.GetName(), revisionAttribute.GetName()}
}

// index updates the search attributes when the phase has changed, if Temporal has them.
func (r *releaseRun) index(ctx workflow.Context) {
	if (r.phase() == r.indexedPhase && r.revision == r.indexedRevision) || !searchable(ctx) {
		return
	}
	r.indexedPhase, r.indexedRevision = r.phase(), r.revision
	cluster, _, _ := strings.Cut(workflow.GetInfo(ctx).WorkflowExecution.ID, "/")
	err := workflow.UpsertTypedSearchAttributes(ctx, clusterAttribute.ValueSet(cluster), namespaceAttribute.ValueSet(r.key.Namespace),
		rolloutAttribute.ValueSet(r.key.Name), phaseAttribute.ValueSet(r.phase()), revisionAttribute.ValueSet(r.revision))
	if err != nil {
		workflow.GetLogger(ctx).Warn("Cannot set the search attributes", "error", err)
	}
}

// searchable asks the worker whether Temporal has the search attributes.
//
// Temporal rejects the whole workflow task if it lacks one. That is why this is a side effect and not an
// activity's result: a rejected task records nothing, so its next attempt asks again and gets the new answer.
func searchable(ctx workflow.Context) (registered bool) {
	ask := func(ctx workflow.Context) any {
		available, ok := ctx.Value(availableKey{}).(func() bool)
		return ok && available()
	}
	options := workflow.MutableSideEffectOptions{Summary: "Check for the search attributes"}
	answer := workflow.MutableSideEffectWithOptions(ctx, "searchable", options, ask, func(a, b any) bool { return a == b })
	return answer.Get(&registered) == nil && registered
}

type availableKey struct{}

// WithSearchAttributes returns an interceptor that lets a worker's workflows set their search attributes while a function says that Temporal has them.
func WithSearchAttributes(available func() bool) interceptor.WorkerInterceptor {
	return &searchWorker{available: available}
}

type searchWorker struct {
	interceptor.WorkerInterceptorBase
	available func() bool
}

func (w *searchWorker) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &searchWorkflow{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}, available: w.available}
}

type searchWorkflow struct {
	interceptor.WorkflowInboundInterceptorBase
	available func() bool
}

func (w *searchWorkflow) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	return w.Next.ExecuteWorkflow(workflow.WithValue(ctx, availableKey{}, w.available), in)
}
