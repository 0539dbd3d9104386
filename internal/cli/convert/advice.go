package convert

import (
	"regexp"
	"sync"
)

type hint struct {
	path    *regexp.Regexp
	instead string
}

// hints say what to do about fields that no converter reads. The first that fits the end of a path counts.
var hints = sync.OnceValue(func() (all []hint) {
	for _, h := range [][2]string{
		{`^status|^metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields|finalizers|ownerReferences)`, "the cluster wrote it; nothing to do"},
		{`^metadata\.annotations\[notifications\..*|\.alerts`, "add a receiver to spec.notify"},
		{`^metadata\..*`, "it was meant for the old object; copy it if something still needs it"},
		{`^spec\.(replicas|selector|template|minReadySeconds|progressDeadlineSeconds)`, "set it on the Deployment, where Sluice reads it"},
		{`\.workloadRef\.scaleDown`, "the Deployment runs the pods from now on; scale it up as the migration says"},
		{`\.progressDeadlineAbort`, "a release always aborts at the Deployment's progress deadline; nothing to do"},
		{`\.rollbackWindow`, "`sluice undo` skips pauses and analyses for any revision that has passed"},
		{`\.restartAt`, "run `sluice restart` when you need a restart"},
		{`Rollout:spec\.analysis|\.measurementRetention|\.ttlStrategy|\.analysisRunMetadata`, "there are no AnalysisRuns; the Rollout's status keeps each check's last five measurements"},
		{`\.dryRun`, "every check counts, so these metrics can now abort a release; delete their checks if they must not"},
		{`\.startingStep`, "a background analysis starts with the canary's first traffic; give its checks a delay to start later"},
		{`\.(args|args\[\d+\])`, "no converted check takes it; use a variable such as {{canary.hash}} in the template"},
		{`\.(maxSurge|maxUnavailable|dynamicStableScale)`, "the stable side keeps its full size until promotion; leave room for up to twice the pods"},
		{`\.(antiAffinity)`, "put a podAntiAffinity with mismatchLabelKeys: [pod-template-hash] into the pod template"},
		{`\.(canary|stable|preview|active)Metadata`, "pods get no label for their role; tell them apart by pod-template-hash"},
		{`\.abortScaleDownDelaySeconds`, "an aborted canary goes once the proxies confirm; raise spec.confirm.drain to keep it longer"},
		{`\.scaleDownDelay(Seconds|RevisionLimit)`, "with a route, spec.standby keeps the last stable pods for a time"},
		{`\.(minPodsPerReplicaSet)`, "start with a replicas step"},
		{`\.(replicaProgressThreshold|(primary|canary)ReadyThreshold)`, "a step waits for all of its pods; nothing to set"},
		{`\.(pingPong)`, "Sluice uses your one Service, and a canary Service of its own; name yours in spec.traffic.service"},
		{`\.stableService`, "without a route, the canary's pods join this Service; add spec.traffic for exact weights"},
		{`\.autoPromotionSeconds`, "autoPromotionEnabled is false, so it had no effect; nothing to do"},
		{`\.managedRoutes|\.useHeaderRoutes|\.configMap`, "Sluice adds its own rules to every route in spec.traffic, and removes them; nothing to do"},
		{`\.virtualServices?(\[\d+\])?\.(routes|tlsRoutes|tcpRoutes)`, "Sluice splits every rule that leads to the Service; give a rule that must not be split another Service"},
		{`\.destinationRule`, "Sluice needs no subset for the canary; remove that one from the VirtualService, and keep any others"},
		{`\.nginx\.\w+`, "Sluice writes its own canary Ingress; use a match step to route by header or cookie"},
		{`\.trafficRouting\..*`, "Sluice cannot route by this; name an HTTPRoute, a GRPCRoute, a VirtualService or an nginx Ingress in spec.traffic.routes"},
		{`\.autoscalerRef`, "keep the autoscaler pointed at the Deployment, and delete Flagger's copy for the primary"},
		{`^spec\.service(\..*)?`, "Sluice makes no Service or route; keep this in the ones that Flagger made, as the migration says"},
		{`\.(ingressRef|routeRef|upstreamRef)`, "name a route of a kind that Sluice splits in spec.traffic.routes"},
		{`\.revertOnDeletion`, "deleting a Rollout always hands the Deployment back; nothing to do"},
		{`\.metricsServer`, "give it as prometheus.address in the checks that you write"},
		{`\.stepWeightPromotion`, "traffic does not move back after a promotion; add weight steps to slow the last move"},
		{`\.sessionAffinity`, "a weight does not keep a user on one side; use a match on a cookie that your application sets"},
		{`\.threshold`, "give the checks that you write a failureLimit of one less"},
		{`nalysis\.(maxWeight|stepWeights?|match|mirror|mirrorWeight)`, "the Canary's other settings left it no part in the steps; add steps for it if you want them"},
		{`\.provider\.(secretRef|headers)`, "give the check that you write a bearerToken, basicAuth or headers"},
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
	return "Sluice has nothing like it; check its spelling, and whether your releases depend on it"
}
