# In hold mode Always, merge this into the ConfigMap argocd-cm together with argocd-cm.yaml. Argo CD's own health
# check shows every paused Deployment as Suspended. This check replaces it for all Deployments, and makes one
# exception: a Deployment that Sluice keeps paused is Healthy if its pods run its current template.
data:
  resource.customizations.health.apps_Deployment: |
    local status, labels = obj.status or {}, obj.metadata.labels or {}
    local wanted, updated = obj.spec.replicas or 1, status.updatedReplicas or 0
    local held = labels["sluice.dev/rollout-uid"] ~= nil and labels["sluice.dev/hold"] ~= "lifted"
    if obj.spec.paused and not held then
      return {status = "Suspended", message = "The Deployment is paused"}
    end
    if (status.observedGeneration or 0) < obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the Deployment controller to see this spec"}
    end
    if obj.spec.paused and updated == 0 and wanted > 0 then
      return {status = "Suspended", message = "Sluice has not released this template yet; see the Rollout"}
    end
    for _, condition in ipairs(status.conditions or {}) do
      if condition.reason == "ProgressDeadlineExceeded" then
        return {status = "Degraded", message = condition.message}
      end
    end
    if updated < wanted or (status.replicas or 0) > updated or (status.availableReplicas or 0) < updated then
      return {status = "Progressing", message = "Waiting for the pods of this template, and for others to go"}
    end
    return {status = "Healthy"}
