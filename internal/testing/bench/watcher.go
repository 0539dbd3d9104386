package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os/exec"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"sluice.dev/sluice/internal/plan/write"
)

// watchOnly, set to a kubeconfig, makes this program the baseline of an idle worker: plain informers, and nothing else.
const watchOnly = "SLUICE_BENCH_WATCH"

func watchAll(ctx context.Context, kubeconfig string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return fmt.Errorf("read the kubeconfig: %w", err)
	}
	typed := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(config), 0)
	for _, kind := range []write.Kind{write.Deployment, write.ReplicaSet, write.Revision, write.Pod, write.Service, write.EndpointSlice} {
		if _, err := typed.ForResource(kind.GroupVersionResource); err != nil {
			return fmt.Errorf("watch %s: %w", kind.Resource, err)
		}
	}
	custom := dynamicinformer.NewDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(config), 0)
	for _, kind := range []write.Kind{write.Rollout, write.TrafficRouting, write.HTTPRoute} {
		custom.ForResource(kind.GroupVersionResource)
	}
	typed.Start(ctx.Done())
	custom.Start(ctx.Done())
	typed.WaitForCacheSync(ctx.Done())
	custom.WaitForCacheSync(ctx.Done())
	fmt.Println("filled")
	<-ctx.Done()
	return nil
}

type watcher struct {
	*exec.Cmd
	// memory is what it held once its caches were full.
	memory float64
}

// startWatcher returns when its caches are full.
func (s *stage) startWatcher(ctx context.Context) (watcher, error) {
	w := watcher{Cmd: exec.CommandContext(ctx, "/proc/self/exe")}
	w.Env = []string{watchOnly + "=" + s.Kubeconfig()}
	out, err := w.StdoutPipe()
	if err = cmp.Or(err, w.Start()); err == nil {
		_, err = bufio.NewReader(out).ReadString('\n')
	}
	if err != nil {
		return w, fmt.Errorf("start the bare informers: %w", err)
	}
	w.memory = usageOf(w.Process.Pid).memory
	return w, nil
}

// stop has nothing to report: the process only ever ends by being killed.
func (w watcher) stop() {
	_ = w.Process.Kill()
	_ = w.Wait()
}
