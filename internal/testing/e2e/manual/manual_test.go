package manual

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/testing/sandbox"
)

// TestTheManual is one story, so it ends at the first part that fails.
func TestTheManual(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a cluster")
	}
	box, err := sandbox.StartBare(t.Context(), os.Stderr)
	t.Cleanup(func() {
		if box.Stop(); t.Failed() {
			t.Log("The sandbox's logs are in", box.Dir)
		} else {
			assert.NoError(t, box.Remove())
		}
	})
	require.NoError(t, err)
	s := &site{box: box, home: t.TempDir(), front: &http.Server{}}
	defer func() { assert.NoError(t, s.front.Close()) }()
	for _, part := range []struct {
		name string
		play func(user)
	}{
		{"get the programs", user.getThePrograms},
		{"meet an empty cluster", user.meetAnEmptyCluster},
		{"install a trial", user.installATrial},
		{"follow the tutorial", user.followTheTutorial},
		{"release from a pipeline", user.releaseFromAPipeline},
		{"use the shell", user.useTheShell},
		{"watch the metrics", user.watchTheMetrics},
		{"release a chart", user.releaseAChart},
		{"configure Argo CD", user.configureArgoCD},
		{"take over with the worker gone", user.takeOver},
		{"take over a stable side that has shrunk", user.takeOverWithSurge},
		{"uninstall during a release", user.uninstall},
		{"install with Helm", user.installWithHelm},
		{"release with the roles for people", user.releaseWithRoles},
		{"upgrade", user.upgrade},
		{"share Temporal", user.shareTemporal},
		{"do without a worker for good", user.doWithoutAWorker},
	} {
		if !t.Run(part.name, func(t *testing.T) { part.play(user{T: t, site: s}) }) {
			return
		}
	}
}

func (u user) getThePrograms() {
	// With the flags of every other build, so that nothing is compiled again.
	u = u.with(append(os.Environ(), "ROOT="+u.box.Root, "BIN="+filepath.Dir(u.box.Program("sluice")), "MAKEFLAGS=")...)
	u.run(`make -C "$ROOT" dist DIST="$PWD/dist" DIST_ENV= PLATFORMS=linux/` + runtime.GOARCH + `
		mkdir "$BIN" && cd dist && sha256sum --check checksums.txt && tar -xzf sluice_*.tar.gz -C "$BIN"`)
	assert.Equal(u, "sluice "+version+"\nsluice-worker version "+version+"\n", u.run(`GOBIN="$PWD/gobin" make -sC "$ROOT" install 2>/dev/null
		gobin/kubectl-sluice version && gobin/sluice-worker --version`))
	assert.Equal(u, "sluice "+version+"\n", u.with().run("kubectl sluice version"))
}

func (u user) meetAnEmptyCluster() {
	printed := u.fail("sluice doctor")
	assert.Regexp(u, "✗ CRDs .*run `sluice install --crds`", printed)
	assert.Contains(u, printed, "no worker has run in namespace sluice-system")
	assert.Contains(u, u.fail("sluice list"), "sluice install --crds")
	assert.Contains(u, u.fail("sluice-worker --http-address=127.0.0.1:0"), "run `sluice install --crds`")

	require.NoError(u, sandbox.WriteKubeconfig(filepath.Join(u.home, "nowhere"), "https://"+u.box.Address()+":6443", nil, "token"))
	for _, command := range []string{"sluice doctor", "sluice status web", "sluice init web", "sluice install --crds", "sluice-worker --http-address=127.0.0.1:0"} {
		assert.Contains(u, u.fail(command+" --kubeconfig nowhere"), "cannot reach the cluster", command)
	}
	assert.Contains(u, u.with("TEMPORAL_ADDRESS="+u.box.Address()+":7233").fail("sluice doctor"), "correct TEMPORAL_ADDRESS")
}

func (u user) installATrial() {
	u.apply(sandbox.RestrictedNamespace(system))
	assert.Contains(u, u.follow("install.md", "A trial"), "ValidatingAdmissionPolicy sluice-hold-always: created")
	assert.NotRegexp(u, "created|updated", u.follow("upgrading.md", "Upgrade a trial"))
	assert.NotContains(u, u.run("kubectl apply --server-side --force-conflicts --dry-run=server -f dist/sluice.yaml"), "PodSecurity", "its pods are restricted")
	u.startWorker("trial")
	assert.NotRegexp(u, "(?m)^[✗!-]", u.await("sluice doctor", "The worker reaches namespace default"))
	u.follow("install.md", "Check the install")

	var err error
	u.gateway, err = u.box.StartTraefik(u.Context(), sandbox.TraefikOptions{Throttle: 50 * time.Millisecond, Thrifty: true})
	require.NoError(u, err)
	u.apply(u.box.Gateway())
}

func (u user) followTheTutorial() {
	u.follow("tutorial.md", "Deploy an application")
	u.underLoad()
	assert.Contains(u, u.follow("tutorial.md", "Put it under Sluice"), "Settle: each step would wait")
	u.apply(sandbox.GatewayProxy(u.gateway.Address))
	assert.Contains(u, u.run("sluice doctor web"), "Probe: 1 proxy would confirm each step")

	assert.Contains(u, u.follow("tutorial.md", "Release"), "requested 10%, confirmed 10%")
	assert.InDelta(u, 10, u.shares()["nginx:1.27"], 8)
	u.follow("tutorial.md", "Promote")
	u.awaitOnlyStable()
	assert.Regexp(u, `(?s)web-v3.*-.*nginx:1.26.*\+.*nginx:1.27`, u.follow("tutorial.md", "Abort"))
	u.awaitOnlyStable()
}

func (u user) useTheShell() {
	assert.Contains(u, u.run("source <(sluice completion bash) && complete -p sluice"), "__start_sluice")
	assert.Regexp(u, `^web\n:`, u.run(`sluice __complete promote ""`))
	assert.Regexp(u, `^web\n:`, u.run(`sluice __complete init ""`))
	assert.Contains(u, u.run(`kubectl __complete sluice list -n ""`), system+"\n")

	colours := []string{"TERM=xterm-256color", "CLICOLOR_FORCE=1"}
	assert.Contains(u, u.with(colours...).run("sluice status web"), "\x1b[")
	assert.NotContains(u, u.with(append(colours, "NO_COLOR=1")...).run("sluice status web"), "\x1b")
}

func (u user) takeOverARelease() {
	u.pauseRelease("nginx:1.29")
	u.worker.Kill()
	// The template that is stable, since the sandbox's pods would drop requests in a rolling update.
	u.run("sed -i s/nginx:1.26/nginx:1.27/ web.yaml")
	steps := u.blocks("docs/operations.md", "Take over a release", "sh")
	u.run(steps[0])
	u.awaitOnlyStable()
	u.run(steps[1])
	assert.NotContains(u, u.run("kubectl get pods -o jsonpath='{..image}'"), "nginx:1.29")
	assert.JSONEq(u, `{"app": "web"}`, u.run("kubectl get service web -o jsonpath='{.spec.selector}'"))
}

func (u user) takeOver() {
	u.underLoad()
	u.takeOverARelease()
	assert.Contains(u, u.fail("sluice doctor"), "so no release moves")
	u.returnToSluice("returned")
}

func (u user) takeOverWithSurge() {
	u.run(`kubectl patch rollouts.sluice.dev/web --type=merge -p '{"spec":{"surge":1,"confirm":{"drain":"1s"},"steps":[{"weight":75},{"pause":{}}]}}'`)
	u.pauseRelease("nginx:1.31")
	require.Equal(u, "true 2 3", u.run("kubectl get rollouts.sluice.dev/web -o jsonpath='{.status.release.shrunk} {.status.pods.stableReady} {.status.pods.canaryReady}'"))
	u.worker.Kill()
	steps := u.blocks("docs/operations.md", "If the stable side has shrunk", "sh")
	// Only the last step deletes pods, and those of the tutorial have no preStop sleep.
	u.Run("both sides share the requests", func(t *testing.T) {
		u := user{T: t, site: u.site}
		u.underLoad()
		u.run(steps[0])
		u.await("kubectl get endpointslices -l kubernetes.io/service-name=web -o jsonpath='{..addresses[0]}' | wc -w", "5")
		u.run(steps[1])
		require.EventuallyWithT(u, func(t *assert.CollectT) { assert.InDelta(t, 40, u.shares()["nginx:1.27"], 5) }, patience, 200*time.Millisecond)
	})
	u.run(steps[2])
	assert.Equal(u, strings.Repeat("nginx:1.27\n", 4), u.run(`kubectl get pods -l app=web -o jsonpath='{range .items[*]}{.spec.containers[0].image}{"\n"}{end}'`))
	assert.JSONEq(u, `{"app": "web"}`, u.run("kubectl get service web -o jsonpath='{.spec.selector}'"))
	u.awaitOnlyStable()

	u.underLoad()
	u.returnToSluice("returned-again")
	u.run(`kubectl patch rollouts.sluice.dev/web --type=merge -p '{"spec":{"surge":null}}' && kubectl apply -f rollout.yaml`)
}

// returnToSluice starts a worker after a takeover, and puts the hold back.
func (u user) returnToSluice(worker string) {
	u.startWorker(worker)
	u.await("sluice status web", "Stalled")
	u.run("kubectl label deployment/web service/web httproute/web sluice.dev/hold-")
	u.await("sluice status web", "web-v2 is stable")
	u.awaitOnlyStable()
}

func (u user) uninstall() {
	u.underLoad()
	u.apply(sandbox.Deployment("idle", "idle:v1", 1) + `---
apiVersion: sluice.dev/v1alpha1
kind: Component
metadata: {name: applied}
spec:
  workload:
    apiVersion: apps/v1
    kind: Deployment
    spec:
      selector: {matchLabels: {app: applied}}
      template: {metadata: {labels: {app: applied}}, spec: {containers: [{name: app, image: "applied:v1"}]}}`)
	u.run(`kubectl wait component/applied --for=condition=Ready --timeout=2m
		for name in idle applied; do kubectl rollout status deployment/$name; sluice init $name | kubectl apply -f -; sluice status $name --watch; done`)
	const pods = "kubectl get pods -o name"
	before := u.run(pods)
	u.pauseRelease("nginx:1.30")

	printed := u.follow("uninstalling.md", "Delete the Rollouts")
	assert.Contains(u, printed, "default/web is paused", "its template has not passed")
	assert.NotRegexp(u, "(idle|applied) is paused", printed)
	u.worker.Terminate()
	u.follow("uninstalling.md", "Remove what is left")
	u.awaitOnlyStable()
	assert.Equal(u, before, u.run(pods))
	assert.NotContains(u, u.run("kubectl get crds,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings,services -A -o name"), "sluice")
	assert.NotContains(u, u.run("kubectl get controllerrevisions -o jsonpath='{..finalizers}'"), "sluice")

	u.run("kubectl apply -f web.yaml && kubectl rollout resume deployment/web && kubectl rollout status deployment/web")
	assert.Equal(u, before, u.run(pods))
}

func (u user) doWithoutAWorker() {
	u.underLoad()
	u.run("sluice undo web --watch")
	u.takeOverARelease()
	u.follow("operations.md", "Clean up if no worker will return")
	u.follow("uninstalling.md", "Uninstall the chart")
	u.await("kubectl get service web-canary", "NotFound")
	assert.NotContains(u, u.run("kubectl get rollouts.sluice.dev,trafficroutings,validatingadmissionpolicies -o name"), "sluice")
	assert.Empty(u, u.run("kubectl get deployment web -o jsonpath='{.spec.paused}{.metadata.labels}'"))
	u.awaitOnlyStable()
}
