package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"sluice.dev/sluice/workflows"
)

const (
	searchTimeout = 10 * time.Second
	// maxSearchRetry is the longest wait before the next look for search attributes that are missing.
	maxSearchRetry = time.Minute
)

// searchAttributes registers Sluice's search attributes where it may, and knows whether workflows can use them.
type searchAttributes struct {
	namespace string
	register  bool
	log       *zap.Logger

	usable atomic.Bool
	// rejected holds at most one report that Temporal has refused them.
	rejected chan struct{}
}

func newSearchAttributes(namespace string, register bool, log *zap.Logger) *searchAttributes {
	return &searchAttributes{namespace: namespace, register: register, log: log, rejected: make(chan struct{}, 1)}
}

// maintain looks for the attributes until Temporal has them, and again whenever it has lost them.
func (s *searchAttributes) maintain(ctx context.Context, temporal client.Client) {
	var logged string
	for delay := time.Second; ; {
		var retry <-chan time.Time
		err := s.ensure(ctx, temporal)
		s.usable.Store(err == nil)
		if err == nil {
			delay, logged = time.Second, ""
		} else {
			retry, delay = time.After(delay), min(2*delay, maxSearchRetry)
			if ctx.Err() == nil && err.Error() != logged {
				logged = err.Error()
				s.log.Warn("Releases run without search attributes, so Temporal's UI cannot filter them; register these with type Keyword",
					zap.Strings("attributes", workflows.SearchAttributes()), zap.Error(err))
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case <-s.rejected:
			// Not all of Temporal's servers may know of new attributes yet. Workflows get their next attempts in meanwhile.
			select {
			case <-ctx.Done():
			case <-time.After(searchTimeout):
			}
		}
	}
}

// ensure returns nil if Temporal has the attributes. It finds that out with a query, which needs fewer rights than listing them.
func (s *searchAttributes) ensure(ctx context.Context, temporal client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	query := &workflowservice.CountWorkflowExecutionsRequest{
		Namespace: s.namespace, Query: strings.Join(workflows.SearchAttributes(), ` = "-" AND `) + ` = "-"`,
	}
	_, err := temporal.CountWorkflow(ctx, query)
	if _, missing := errors.AsType[*serviceerror.InvalidArgument](err); !missing || !s.register {
		return err
	}
	if err := s.add(ctx, temporal.OperatorService()); err != nil {
		return err
	}
	_, err = temporal.CountWorkflow(ctx, query)
	return err
}

// add registers those that are missing, in one request, so that a namespace with room for only some gets none.
func (s *searchAttributes) add(ctx context.Context, operator operatorservice.OperatorServiceClient) error {
	listed, err := operator.ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: s.namespace})
	if err != nil {
		return fmt.Errorf("list the search attributes: %w", err)
	}
	missing := map[string]enumspb.IndexedValueType{}
	for _, name := range workflows.SearchAttributes() {
		if _, found := listed.GetCustomAttributes()[name]; !found {
			missing[name] = enumspb.INDEXED_VALUE_TYPE_KEYWORD
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if _, err := operator.AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{Namespace: s.namespace, SearchAttributes: missing}); err != nil {
		return fmt.Errorf("register the search attributes: %w", err)
	}
	return nil
}

// watch is a gRPC interceptor that notices when Temporal rejects a workflow task for its search attributes, as after
// the loss of its database. The SDK reports that nowhere else, and the task would be rejected again at every attempt.
func (s *searchAttributes) watch(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if err != nil && method == workflowservice.WorkflowService_RespondWorkflowTaskCompleted_FullMethodName &&
		strings.Contains(err.Error(), enumspb.WORKFLOW_TASK_FAILED_CAUSE_BAD_SEARCH_ATTRIBUTES.String()) {
		s.usable.Store(false)
		select {
		case s.rejected <- struct{}{}:
		default:
		}
	}
	return err
}
