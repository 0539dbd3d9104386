# Only for hold mode Always. Merge the parts that you need into each Kustomization that has a Rollout.
spec:
  # Without these rules, Flux's apply is refused until the release or the standby has ended. Replace web with the names of
  # your Service and routes. The rules need kustomize-controller 1.9. They make Flux ignore changes to these fields in Git too.
  ignore:
    - {target: {kind: Service, name: web}, paths: [/spec/selector]}
    - {target: {kind: HTTPRoute, name: web}, paths: [/spec/rules]}
    - {target: {kind: GRPCRoute, name: web}, paths: [/spec/rules]}
    - {target: {kind: VirtualService, name: web}, paths: [/spec/http]}
    # Needed only if your Service selects other workloads too, so that Sluice pins its subsets instead.
    - {target: {kind: DestinationRule, name: web}, paths: [/spec/subsets]}
  # Needed only if a Deployment sets progressDeadlineSeconds. Flux's own health check would wait forever while such a
  # Deployment is paused. This check counts the pods instead, and applies to all Deployments of the Kustomization.
  healthCheckExprs:
    - apiVersion: apps/v1
      kind: Deployment
      inProgress: "!has(status.observedGeneration) || status.observedGeneration < metadata.generation"
      failed: has(status.conditions) && status.conditions.exists(c, has(c.reason) && c.reason == 'ProgressDeadlineExceeded')
      current: >-
        ['replicas', 'updatedReplicas', 'availableReplicas'].all(count, (count in status ? status[count] : 0) == spec.replicas)
    # Needed for a StatefulSet. Flux's own health check takes a held one for ready, whichever template its pods have.
    - apiVersion: apps/v1
      kind: StatefulSet
      inProgress: "!has(status.observedGeneration) || status.observedGeneration < metadata.generation"
      current: >-
        status.currentRevision == status.updateRevision && (has(status.readyReplicas) ? status.readyReplicas : 0) == spec.replicas
