package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	few, many = 100, 1000
	// idleWindow takes in one of the garbage collections that Go forces every two minutes.
	idleWindow = 2 * time.Minute
)

// benchScale grows from 100 to 1,000 idle Rollouts, and does the same work among each.
func benchScale(ctx context.Context, box *sandbox.Sandbox, results *table) error {
	s, err := newStage(ctx, box, 1)
	if err != nil {
		return err
	}
	apps, aborted := numbered("web", 0, crowdSize), numbered("aborted", 0, 5)
	if err := cmp.Or(s.deploy(ctx, 2, slices.Concat(apps, aborted, []string{"spare"})...), s.adopt(ctx, weightSteps(usualWeights), apps...)); err != nil {
		return err
	}
	adoptFew, err := s.addIdle(ctx, 0)
	if err != nil {
		return err
	}
	amongFew, err := s.crowd(ctx, apps, func(app string) (time.Duration, error) { return s.release(ctx, app, 1) })
	if err != nil {
		return err
	}
	var adoptMany float64
	for count := few; count < many && err == nil; count += few {
		adoptMany, err = s.addIdle(ctx, count)
	}
	if err = cmp.Or(err, s.benchIdle(ctx, results), s.benchRestart(ctx, results), s.pauseHalfway(ctx, aborted)); err != nil {
		return err
	}

	var aborting errgroup.Group
	var sluice, bare []time.Duration
	aborting.Go(func() (err error) {
		sleep(ctx, quiet)
		sluice, bare, err = s.abortEach(ctx, aborted, "spare", 4*time.Second)
		return err
	})
	amongMany, err := s.crowd(ctx, apps, func(app string) (time.Duration, error) { return s.release(ctx, app, 2) })
	if err = cmp.Or(err, aborting.Wait()); err != nil {
		return err
	}
	results.atMost("`sluice abort` among 1,000 idle and 50 active, slowest of 5", milliseconds, slices.Max(sluice).Seconds(), slices.Max(bare).Seconds(), 1)
	results.within("Worker CPU to adopt one, at 1,000; baseline: at 100", milliseconds, adoptMany, adoptFew, maxGrowth)
	results.within("Worker CPU for a release, at 1,000; baseline: at 100", milliseconds, amongMany.workerCPU, amongFew.workerCPU, maxGrowth)
	return nil
}

// addIdle has 100 more applications adopted, in a namespace that no gateway watches, and returns the worker's CPU time for each.
func (s *stage) addIdle(ctx context.Context, from int) (float64, error) {
	idleNamespace := fmt.Sprint("idle-", from)
	if _, err := s.Kubectl(ctx, "", "create", "namespace", idleNamespace); err != nil {
		return 0, err
	}
	apps, cpu := numbered("idle", from, from+few), cpuMeter(s.worker.Pid())
	if err := inParallel(len(apps), func(i int) error {
		return cmp.Or(s.createApp(ctx, idleNamespace, apps[i], 2), s.create(ctx, idleNamespace, write.Rollout, s.rollout(apps[i], weightSteps(usualWeights))))
	}); err != nil {
		return 0, err
	}
	for _, app := range apps {
		if err := s.awaitIdle(ctx, idleNamespace, write.Rollout, app, string(v1alpha1.PhaseHealthy)); err != nil {
			return 0, err
		}
		if err := s.awaitIdle(ctx, idleNamespace, write.TrafficRouting, app, string(v1alpha1.RoutingHealthy)); err != nil {
			return 0, err
		}
	}
	return cpu() / float64(len(apps)), nil
}

func (s *stage) awaitIdle(ctx context.Context, idleNamespace string, kind write.Kind, name, wanted string) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		object, err := s.api.Resource(kind.GroupVersionResource).Namespace(idleNamespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		phase, _, _ := unstructured.NestedString(object.Object, "status", "phase")
		return phase == wanted, nil
	})
}

// running returns the IDs of the workflows that run.
func (s *stage) running(ctx context.Context) (ids []string, _ error) {
	temporal, err := s.DialTemporal(ctx)
	if err != nil {
		return nil, fmt.Errorf("connect to Temporal: %w", err)
	}
	defer temporal.Close()
	open, err := temporal.ListOpenWorkflow(ctx, &workflowservice.ListOpenWorkflowExecutionsRequest{Namespace: client.DefaultNamespace, MaximumPageSize: 1000})
	for _, execution := range open.GetExecutions() {
		ids = append(ids, execution.GetExecution().GetWorkflowId())
	}
	return ids, err
}

// benchIdle measures the worker that has done all the adopting, once its workflows have ended.
func (s *stage) benchIdle(ctx context.Context, results *table) error {
	bare, err := s.startWatcher(ctx)
	if err != nil {
		return err
	}
	defer bare.stop()
	if err := wait.PollUntilContextTimeout(ctx, 5*time.Second, 5*time.Minute, false, func(ctx context.Context) (bool, error) {
		ids, err := s.running(ctx)
		return len(ids) == 0, err
	}); err != nil {
		return fmt.Errorf("wait for the workflows to end: %w", err)
	}
	sleep(ctx, time.Minute)
	before, err := s.writes(ctx)
	both, worker, bareCPU := cpuMeter(s.worker.Pid(), s.Temporal.Pid()), cpuMeter(s.worker.Pid()), cpuMeter(bare.Process.Pid)
	sleep(ctx, idleWindow)
	results.atMost("1,000 idle Rollouts: the worker's memory", megabytes, usageOf(s.worker.Pid()).memory, usageOf(bare.Process.Pid).memory, 150e6)
	results.atMost("  of a core, for the worker and Temporal", percent, both()/idleWindow.Seconds(), bareCPU()/idleWindow.Seconds(), 0.02)
	results.note("  of a core, for the worker alone", percent, worker()/idleWindow.Seconds(), bareCPU()/idleWindow.Seconds())
	after, afterErr := s.writes(ctx)
	results.atMost("  writes, Leases apart", pieces, after-before, 0, 0)
	return cmp.Or(err, afterErr)
}

// writes returns the API server's own count of all clients' writes, but for those of Leases.
func (s *stage) writes(ctx context.Context) (count float64, _ error) {
	metrics, err := s.Client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	for _, match := range regexp.MustCompile(`(?m)^apiserver_request_total\{.*,resource="(\w+)".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)$`).FindAllSubmatch(metrics, -1) {
		if value, _ := strconv.ParseFloat(string(match[2]), 64); string(match[1]) != "leases" {
			count += value
		}
	}
	if err == nil && count == 0 {
		err = errors.New("the API server's metrics count no write at all")
	}
	return count, err
}

// benchRestart starts a worker on 1,000 settled Rollouts, and three that have been edited while none ran.
func (s *stage) benchRestart(ctx context.Context, results *table) error {
	s.worker.Terminate()
	const idleNamespace = "idle-0"
	edited := numbered("idle", 0, 3)
	for _, app := range edited {
		if _, err := s.Kubectl(ctx, "", "-n", idleNamespace, "patch", "rollout", app, "--type=merge", "-p", `{"spec":{"traffic":{"service":"missing"}}}`); err != nil {
			return err
		}
	}
	began := time.Now()
	bare, err := s.startWatcher(ctx)
	if err != nil {
		return err
	}
	filled := time.Since(began)
	bare.stop()
	began = time.Now()
	if s.worker, err = s.StartWorker(ctx, "worker-restarted", sandbox.WorkerOptions{}); err != nil {
		return err
	}
	for _, app := range edited {
		if err := s.awaitIdle(ctx, idleNamespace, write.Rollout, app, string(v1alpha1.PhaseStalled)); err != nil {
			return err
		}
	}
	results.note("A restart, until the unsettled are seen to", seconds, time.Since(began).Seconds(), filled.Seconds())
	sleep(ctx, 2*quiet)
	ids, err := s.running(ctx)
	others := slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(edited, path.Base(id)) })
	results.atMost("  workflows woken for the settled", pieces, float64(len(others)), 0, 0)
	results.atMost("  the worker's memory then", megabytes, usageOf(s.worker.Pid()).memory, bare.memory, 150e6)
	return err
}
