package manual

import (
	"os"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/testing/sandbox"
)

const apiKey = "a-key-that-no-log-may-show"

func (u user) installWithHelm() {
	assert.Contains(u, u.fail(`helm install sluice "$CHART" --dry-run=client`), "set either temporal.address")
	assert.Contains(u, u.fail(`helm template sluice "$CHART" --set temporal.host=x:1`), "host")

	values := strings.NewReplacer("shop.a1b2c.tmprl.cloud:7233", u.frontTemporal(apiKey), "shop.a1b2c", "default").Replace(u.blocks("docs/install.md", "With Helm", "yaml")[0])
	u.write("values.yaml", values+`  tls: {serverName: temporal.test, ca: {secretName: temporal}, clientSecretName: temporal}
namespaces: [default]
monitoring: {dashboard: {enabled: true}}`)
	steps := u.blocks("docs/install.md", "With Helm", "sh")
	u.with("TEMPORAL_API_KEY=wrong").run(steps[0])
	u.apply(sandbox.RestrictedNamespace(system))
	u.run(`certificates=$(kubectl create secret generic temporal --from-file=ca.crt --from-file=tls.crt --from-file=tls.key --dry-run=client -o json)
		kubectl -n sluice-system patch secret temporal -p "$certificates"`)
	u.run(steps[1])
	assert.JSONEq(u, string(u.source("deploy/monitoring/dashboard.json")), u.run(`kubectl -n sluice-system get configmap sluice-dashboard -o jsonpath='{.data.sluice\.json}'`))
	u.write("monitoring.yaml", u.blocks("docs/operations.md", "Metrics", "yaml")[0])
	assert.Contains(u, u.run(`helm template sluice "$CHART" -f values.yaml -f monitoring.yaml`), "alert: SluiceHasNoWorker")

	u.startWorker("wrong-key")
	u.await("sluice doctor", "The worker cannot reach namespace default")
	u.worker.Terminate()
	u.run(`kubectl -n sluice-system patch secret temporal -p '{"stringData":{"api-key":"` + apiKey + `"}}'`)
	u.startWorker("east")
	printed := u.await("sluice doctor", "The worker reaches namespace default")
	assert.Contains(u, printed, "runs as cluster east, in default")
	assert.Contains(u, printed, "The policies for mode Always are installed")
	assert.Contains(u, u.run("sluice doctor -n kube-public"), "The worker does not manage namespace kube-public")
	for _, right := range []string{"patch deployments -n kube-system", "list pods -A", "get secrets", "list secrets", "create secrets", "list configmaps -n kube-system", "create jobs"} {
		assert.Contains(u, u.fail("kubectl auth can-i --as=system:serviceaccount:sluice-system:sluice "+right), "no")
	}
}

// as returns a user who has one of the chart's roles in the default namespace.
func (u user) as(role string) user {
	u.run("kubectl create serviceaccount " + role + " && kubectl create rolebinding " + role + " --clusterrole=sluice-" + role + " --serviceaccount=default:" + role)
	kubeconfig, err := u.box.KubeconfigOf(u.Context(), "default", role)
	require.NoError(u, err)
	return u.with("KUBECONFIG=" + kubeconfig)
}

func (u user) releaseWithRoles() {
	u.underLoad()
	u.follow("install.md", "Roles for people")
	viewer, operator := u.as("viewer"), u.as("operator")
	viewer.run("sluice init web >rollout.yaml")
	operator.run("kubectl apply -f rollout.yaml && sluice status web --watch")
	u.run(`kubectl -n kube-public create service clusterip envoy --tcp=80
		kubectl -n kube-public label service envoy gateway.envoyproxy.io/owning-gateway-{name=edge,namespace=default}`)
	assert.Regexp(u, "Settle: .* namespaces must include", u.run("sluice doctor web"), "the worker cannot see what its administrator can")
	u.apply(sandbox.GatewayProxy(u.gateway.Address))
	operator.run(`kubectl patch rollouts.sluice.dev web --type=merge -p '{"spec":{"config":{"configMaps":["web"]}}}'`)
	viewer.await("sluice status web", "needs the MutatingAdmissionPolicy")
	operator.run(`kubectl patch rollouts.sluice.dev web --type=merge -p '{"spec":{"config":null}}'`)
	operator.pauseRelease("nginx:1.28")

	printed := viewer.run("sluice status web && sluice list && sluice history web && sluice diff web 1 2 && sluice ui web && sluice doctor web")
	assert.Contains(u, printed, "east%2Frelease%2Fdefault%2Fweb")
	assert.Contains(u, printed, "the role sluice-operator allows it")
	assert.Contains(u, viewer.fail("sluice abort web"), "ask the cluster's administrator")
	operator.run("sluice pause web && sluice promote web")
	log, err := os.ReadFile(u.worker.Log)
	require.NoError(u, err)
	assert.NotContains(u, string(log), apiKey)
	assert.NotContains(u, string(log), "forbidden")
}

func (u user) upgrade() {
	u.underLoad()
	const state = "kubectl get pods -o name; kubectl get rollouts.sluice.dev web -o jsonpath='{.status.release.id} {.status.step} {.status.confirmedWeight}'"
	before := u.run(state)
	u.run(`kubectl patch crd rollouts.sluice.dev --type=json -p '[{"op":"remove","path":"/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/revisionHistoryLimit"}]'`)
	assert.Contains(u, u.fail("sluice-worker --http-address=127.0.0.1:0"), "lack Rollout.spec.revisionHistoryLimit")

	printed := u.follow("upgrading.md", "Upgrade a Helm install")
	assert.Contains(u, printed, "rollouts.sluice.dev: updated")
	assert.Contains(u, printed, "sluice-hold-always: left to Helm")
	assert.NotContains(u, u.run("sluice install --crds --skip-policy"), "sluice-hold")
	assert.Equal(u, "example.com/sluice-worker:"+version, u.run("kubectl -n sluice-system get deployment sluice -o jsonpath='{..image}'"))
	assert.Contains(u, u.fail(`sluice install --image "$IMAGE"`), "use `helm upgrade`")
	u.worker.Terminate()
	u.startWorker("upgraded")
	u.await("sluice doctor", "The worker reaches namespace default")
	assert.Contains(u, u.follow("upgrading.md", "Check the upgrade"), "Version "+version)
	assert.Equal(u, before, u.run(state))

	u.run(`kubectl patch crd components.sluice.dev --type=json -p '[{"op":"add","path":"/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/next","value":{"type":"string"}}]'`)
	assert.Contains(u, u.fail("sluice install --crds"), "newer than this program and have Component.spec.next")
	u.run("sluice install --crds --downgrade")
}

// shareTemporal has a second install stand for another cluster.
func (u user) shareTemporal() {
	u.run(`kubectl create namespace west
		helm install west "$CHART" -n west --set namespaces={west},temporal.address=` + u.box.TemporalAddress)
	options, err := u.box.Deployed(u.Context(), "west", "west")
	require.NoError(u, err)
	west, err := u.box.StartWorker(u.Context(), "west", options)
	require.NoError(u, err)
	defer west.Kill()
	_, err = u.box.Kubectl(u.Context(), sandbox.Deployment("web", "web:v1", 1), "-n", "west", "apply", "-f", "-")
	require.NoError(u, err)
	u.run("sluice -n west init web | kubectl apply -f - && sluice -n west status web --watch")

	name := u.run("kubectl get namespace west -o jsonpath='{.metadata.uid}'")[:8]
	direct := u.with("TEMPORAL_ADDRESS="+u.box.TemporalAddress, "TEMPORAL_VERSION_CHECK_DISABLED=1")
	assert.Contains(u, direct.await("temporal workflow list", name+"/rollout/west/web"), "east/release/default/web/")
	direct.await("sluice doctor", "Only this install's workers poll task queue sluice.east.releases")

	u.run("kubectl -n west delete rollouts.sluice.dev web")
	options.Args = append(options.Args, "--cluster-name=east")
	twin, err := u.box.StartWorker(u.Context(), "twin", options)
	require.NoError(u, err)
	defer twin.Terminate()
	direct.await("sluice doctor", "give each install its own clusterName")
}
