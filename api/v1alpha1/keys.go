package v1alpha1

// FieldManager is the name under which the worker writes. The admission
// policies let this manager through.
const FieldManager = "sluice"

// ControllerName marks Sluice's entries in the status of a route whose Gateway it configures.
const ControllerName = "sluice.dev/gateway-controller"

// ReasonInstanceUnavailable is the reason of ConditionDataPlaneAvailable when that is false, and of each failed instance's event.
const ReasonInstanceUnavailable = "DataPlaneInstanceUnavailable"

// Labels that Sluice reads and writes.
const (
	// LabelRolloutUID marks an adopted workload, and a Rollout's own
	// TrafficRouting, with the Rollout's UID. It is a label because the Deployment
	// controller copies annotations to ReplicaSets, and `kubectl rollout undo`
	// copies them back.
	LabelRolloutUID = "sluice.dev/rollout-uid"
	// LabelWorkloadUID ties revisions, ReplicaSets and canary Services to their
	// Deployment, or revisions to their Component.
	LabelWorkloadUID = "sluice.dev/workload-uid"
	// LabelGuarded is "true" on the Services, routes, HPAs and budgets that the admission policies look after.
	LabelGuarded = "sluice.dev/guarded"
	// LabelHold, set to HoldLifted by a person, exempts a workload, a Service or a route from the admission policies.
	LabelHold = "sluice.dev/hold"
	// LabelProgressDeadline holds a Deployment's progressDeadlineSeconds while Sluice has switched that off.
	// A StatefulSet has no such field, and its user may set the label instead.
	LabelProgressDeadline = "sluice.dev/progress-deadline"
	// LabelServing repeats a pod's pod-template-hash in a release with a surge limit. Services select it, and
	// ReplicaSets do not, so Sluice can take a pod out of a Service by changing it.
	LabelServing = "sluice.dev/serving"
	// LabelCheckOf ties the pods of a check's Job to their Deployment's UID, and LabelAnalysisRun to the run that they are for.
	LabelCheckOf     = "sluice.dev/check-of"
	LabelAnalysisRun = "sluice.dev/analysis-run"
	// LabelStopped is "pod" once such a pod has been told to stop, and "job" once its Job has too.
	LabelStopped = "sluice.dev/stopped"
	// LabelConfig is on the copies of a workload's ConfigMaps and Secrets, and on the pod templates and pods that use them.
	// Its value is the workload's name.
	LabelConfig = "sluice.dev/config"
	// LabelVersion, which a user sets on the workload of a Fleet's member, names the release that its template belongs to.
	LabelVersion = "sluice.dev/version"
	// LabelDoctor marks the scratch routes of `sluice doctor --gateway`, with the ID of that run.
	LabelDoctor = "sluice.dev/doctor"
	// LabelFence is on an object for a moment, to change its resourceVersion.
	LabelFence = "sluice.dev/fence"
	// HoldLifted is the only value of LabelHold that has a meaning.
	HoldLifted = "lifted"
)

// Annotations that Sluice writes.
const (
	// AnnotationIntent is the fence: the version of the intent that an object was last written for.
	AnnotationIntent = "sluice.dev/intent"
	// AnnotationPinnedFor holds the UID of the Deployment for which a Service's selector is pinned.
	AnnotationPinnedFor = "sluice.dev/pinned-for"
	// AnnotationEdits records, on a route, the edits that are in force there.
	AnnotationEdits = "sluice.dev/edits"
	// AnnotationTwinOf names, on a Service that Sluice has made, the user's Service that it resembles.
	AnnotationTwinOf = "sluice.dev/twin-of"
	// AnnotationCopied records, on such a Service or on a copy of a policy, what was last copied to it.
	AnnotationCopied = "sluice.dev/copied"
	// AnnotationRevision names the revision that a ReplicaSet was made from.
	AnnotationRevision = "sluice.dev/revision"
	// AnnotationContent holds, on a revision, the digest of the Component's manifest from before the hook.
	AnnotationContent = "sluice.dev/content"
	// AnnotationApplied names, on a Component's workload, the revision that it was applied from.
	AnnotationApplied = "sluice.dev/applied-revision"
	// AnnotationOutcome says how the last release of a revision ended.
	AnnotationOutcome = "sluice.dev/outcome"
	// AnnotationWaived names the checks that were waived in the last release of a revision.
	AnnotationWaived = "sluice.dev/waived"
	// AnnotationLog holds, as a JSON list of LogEntry, the last requests about a revision and the outcomes of its releases.
	AnnotationLog = "sluice.dev/log"
	// AnnotationPassed is "true" on a revision that has been stable, and has not been undone since.
	AnnotationPassed = "sluice.dev/passed" //nolint:gosec // not a password
	// AnnotationAborted says why a revision was aborted, for as long as it must not be released again.
	AnnotationAborted = "sluice.dev/aborted"
	// AnnotationTargetPorts records, on a revision, the target ports by which each Service reached its pods.
	AnnotationTargetPorts = "sluice.dev/target-ports"
	// AnnotationUID holds a Component's own UID. If it differs, the Component has been restored from a backup.
	AnnotationUID = "sluice.dev/uid"
	// AnnotationCopyOf names, on a copy of a policy, a ConfigMap or a Secret, the user's object in the same namespace.
	AnnotationCopyOf = "sluice.dev/copy-of"
	// AnnotationConfigCopies says, on a pod template and its pods, which copies the pods get, as "configmap/web=VERSION,secret/db=VERSION".
	AnnotationConfigCopies = "sluice.dev/config-copies"
	// AnnotationConfigSeen holds, on a workload and in the same form, the content of each listed object when Sluice last stamped the template.
	AnnotationConfigSeen = "sluice.dev/config-seen"
	// AnnotationRepairs records, on a Service or a route, when Sluice last had to repair it after each writer.
	AnnotationRepairs = "sluice.dev/repairs"
	// AnnotationVersion and AnnotationReplaces say, on a revision that a Fleet has released, as which version and in place of which revision.
	AnnotationVersion  = "sluice.dev/version"
	AnnotationReplaces = "sluice.dev/replaces"
	// AnnotationAsk, on a Fleet, makes the hub ask every cluster for a report whenever its value changes.
	AnnotationAsk = "sluice.dev/ask"
	// AnnotationMove names, on a StatefulSet, the move that replaces one of its pods. The partition is Sluice's for as long as it is there.
	AnnotationMove = "sluice.dev/move"
	// AnnotationLeftRevision holds the controller-revision-hash of a StatefulSet's pod, while that label is changed to keep requests from it.
	AnnotationLeftRevision = "sluice.dev/left-revision"
	// AnnotationUndo records, on a Rollout, an undo that has yet to make its last write.
	AnnotationUndo = "sluice.dev/undo"
)

// Annotations of guarded Services and routes. The admission policies read them, and cannot parse JSON.
const (
	// AnnotationRollout and AnnotationRelease name the Rollout and the release that a refusal speaks of.
	AnnotationRollout = "sluice.dev/rollout"
	AnnotationRelease = "sluice.dev/release"
	// AnnotationGuardedFor holds the UID of the Deployment for which a Service is guarded.
	AnnotationGuardedFor = "sluice.dev/guarded-for"
	// AnnotationPodLabels and AnnotationPodPorts describe the pods that a Service must reach,
	// as "app=web,pod-template-hash=abc" and "8080,http".
	AnnotationPodLabels = "sluice.dev/pod-labels"
	AnnotationPodPorts  = "sluice.dev/pod-ports"
	// AnnotationDeferredSelector and AnnotationDeferredPorts hold what a Service's manifest asks for while
	// that would not reach those pods, as "app=web,tier=b" and "80/TCP=9090,81/TCP=grpc kubernetes.io/h2c".
	AnnotationDeferredSelector = "sluice.dev/deferred-selector"
	AnnotationDeferredPorts    = "sluice.dev/deferred-ports"
	// AnnotationDeferredUntil holds a time or "promotion", a space, and the deferred ports that wait for it.
	AnnotationDeferredUntil = "sluice.dev/deferred-until"
	// AnnotationSubsets lists, with commas, the subsets of a DestinationRule that must reach the pods of AnnotationPodLabels.
	AnnotationSubsets = "sluice.dev/subsets"
	// AnnotationCanaries lists the canary Services that a route may get, as "TRAFFICROUTING:SERVICE=CANARY,...".
	AnnotationCanaries = "sluice.dev/canaries"
	// AnnotationShrunk is "true" on a route whose split must stay, because the stable pods alone are too few.
	AnnotationShrunk = "sluice.dev/shrunk"
	// AnnotationWeights holds the weights that an edited route's owner wrote, rule by rule, as "[1][4,1][]".
	AnnotationWeights = "sluice.dev/weights"
)

// Annotations of a guarded HPA.
const (
	// AnnotationDemand holds the number of replicas that the pods with traffic call for. An admission policy reads it.
	AnnotationDemand = "sluice.dev/demand"
	// AnnotationGuardedUntil holds the time at which the guard ends, once Sluice's extra pods have gone.
	AnnotationGuardedUntil = "sluice.dev/guarded-until"
)

// Annotations that a route's owner may set.
const (
	// AnnotationSupportedFeatures lists, with commas, features that the route's gateways have but do not announce.
	AnnotationSupportedFeatures = "sluice.dev/supported-features"
	// AnnotationAllowedNamespaces lists, with commas, the other namespaces whose Rollouts may split the route.
	AnnotationAllowedNamespaces = "sluice.dev/allowed-namespaces"
	// AnnotationCopyNamedRules, set to "true", says that no policy is attached to a rule by its name.
	AnnotationCopyNamedRules = "sluice.dev/copy-named-rules"
)

// Finalizers that Sluice sets.
const (
	// FinalizerHandBack keeps a Rollout until its Deployment has been handed back.
	FinalizerHandBack = "sluice.dev/hand-back"
	// FinalizerRestoreRoutes keeps a TrafficRouting until its routes are the user's again.
	FinalizerRestoreRoutes = "sluice.dev/restore-routes"
	// FinalizerPods keeps a revision while a ReplicaSet that it owns has pods.
	FinalizerPods = "sluice.dev/pods"
)

// Condition types.
const (
	// ConditionReady is true when the object has nothing left to do.
	ConditionReady = "Ready"
	// ConditionReconciling is present, and true, while work is under way.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present, and true, when Sluice cannot go on without a change.
	ConditionStalled = "Stalled"
	// ConditionRecorded is present, and false, while a revision of the template cannot be created.
	ConditionRecorded = "Recorded"
	// ConditionReconciled says how many of the proxies that report on a resource are up to date.
	ConditionReconciled = "Reconciled"
	// ConditionDataPlaneAvailable says whether every instance of a GatewayProxy answered as it should.
	ConditionDataPlaneAvailable = "DataPlaneAvailable"
	// ConditionSynced says whether every instance has stored every route that could be translated.
	ConditionSynced = "Synced"
	// ConditionVerified says whether the proxies themselves vouched for the last routing change.
	ConditionVerified = "Verified"
)
