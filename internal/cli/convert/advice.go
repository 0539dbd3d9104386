package convert

import (
	"regexp"
	"sync"
)

type hint struct {
	path    *regexp.Regexp
	instead string
}

const moveMaxUnavailable = "set this on the Deployment, as spec.strategy.rollingUpdate.maxUnavailable"

// hints say what to do about fields that no converter reads. The first that fits the end of a path counts.
var hints = sync.OnceValue(func() (all []hint) {
	for _, h := range [][2]string{
		{`^status|^metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields|finalizers|ownerReferences)`, "the cluster wrote this, so there is nothing to do"},
		{`^metadata\.annotations\[notifications\..*|\.alerts`, "add a receiver to spec.notify"},
		{`^metadata\..*`, "this was meant for the old object. Copy it if something still needs it"},
		{`^spec\.(replicas|selector|template|minReadySeconds|progressDeadlineSeconds)`, "set this on the Deployment, where Sluice reads it"},
		{`\.workloadRef\.scaleDown`, "the Deployment runs the pods from now on. Scale it up as the migration steps say"},
		{`\.progressDeadlineAbort`, "a release always aborts at the Deployment's progress deadline, so there is nothing to do"},
		{`\.rollbackWindow`, "`sluice undo` skips pauses and analyses for any revision that has passed"},
		{`\.restartAt`, "run `sluice restart` when you need a restart"},
		{`Rollout:spec\.analysis|\.measurementRetention|\.ttlStrategy|\.analysisRunMetadata`, "Sluice has no AnalysisRuns. The Rollout's status keeps each check's last five measurements"},
		{`\.dryRun`, "Sluice has no dry run, so these metrics can now abort a release. Delete their checks if they must not"},
		{`\.startingStep`, "a background analysis starts with the canary's first traffic. Give its checks a delay to start later"},
		{`\.(args|args\[\d+\])`, "no converted check uses this. Sluice has variables of its own for templates, such as {{canary.hash}}"},
		{`\.maxUnavailable`, moveMaxUnavailable},
		{`\.(antiAffinity)`, "put a podAntiAffinity with mismatchLabelKeys: [pod-template-hash] into the pod template"},
		{`\.(canary|stable|preview|active)Metadata`, "Sluice does not label pods with their role. Tell them apart by pod-template-hash"},
		{`\.abortScaleDownDelaySeconds`, "an aborted canary's pods are deleted after the proxies have confirmed the rollback. Raise spec.confirm.drain to keep them longer"},
		{`\.scaleDownDelay(Seconds|RevisionLimit)`, "to keep the old pods for a while after a release, set spec.standby. That needs a route"},
		{`\.(minPodsPerReplicaSet)`, "start with a replicas step to give the canary a minimum size"},
		{`\.(replicaProgressThreshold|(primary|canary)ReadyThreshold)`, "a step waits for all of its pods. With spec.surge, the Deployment's maxUnavailable says how many may be missing"},
		{`\.(pingPong)`, "Sluice uses one Service of yours, and creates a canary Service itself. Name yours in spec.traffic.service"},
		{`\.stableService`, "without a route, the canary's pods join this Service. Add spec.traffic for exact weights"},
		{`\.autoPromotionSeconds`, "this had no effect, because autoPromotionEnabled is false. There is nothing to do"},
		{`\.managedRoutes|\.useHeaderRoutes|\.configMap`, "Sluice adds its own rules to every route in spec.traffic and removes them afterwards, so there is nothing to do"},
		{`\.virtualServices?(\[\d+\])?\.(routes|tlsRoutes|tcpRoutes)`, "Sluice splits every rule that leads to the Service. If a rule must not be split, point it at another Service"},
		{`\.destinationRule`, "Sluice needs no subset for the canary. Remove that subset from the VirtualService, and keep any others"},
		{`\.nginx\.\w+`, "Sluice writes its own canary Ingress. Use a match step to route by header or cookie"},
		{`\.trafficRouting\..*`, "Sluice cannot split traffic with this router. Name an HTTPRoute, a GRPCRoute, a VirtualService or an nginx Ingress in spec.traffic.routes"},
		{`\.autoscalerRef`, "keep the autoscaler pointed at the Deployment, and delete Flagger's copy for the primary"},
		{`^spec\.service(\..*)?`, "Sluice does not create your Service or route. Keep this setting in the ones that Flagger made, as the migration steps say"},
		{`\.(ingressRef|routeRef|upstreamRef)`, "Sluice cannot split this route. Name an HTTPRoute, a GRPCRoute, a VirtualService or an nginx Ingress in spec.traffic.routes"},
		{`\.revertOnDeletion`, "deleting a Rollout always returns the pods to the Deployment's control, so there is nothing to do"},
		{`\.metricsServer`, "no converted check uses this. Give it as prometheus.address in the checks that you write"},
		{`\.stepWeightPromotion`, "traffic does not move back after a promotion, because the canary's pods become the stable ones. Add weight steps to slow the last move"},
		{`\.sessionAffinity`, "a weight does not keep a user on one version. Use a match on a cookie that your application sets"},
		{`\.threshold`, "give the checks that you write a failureLimit that is one less than this"},
		{`nalysis\.(maxWeight|stepWeights?|match|mirror|mirrorWeight)`, "with the Canary's other settings, this is not used in the steps. Add steps for it if you want them"},
	} {
		all = append(all, hint{regexp.MustCompile(`(?:` + h[0] + `)$`), h[1]})
	}
	return all
})

func advice(kind, path string) string {
	for _, h := range hints() {
		if h.path.MatchString(path) || h.path.MatchString(kind+":"+path) {
			return h.instead
		}
	}
	return "Sluice has no equivalent of this field. Check its spelling, and whether your releases depend on it"
}
