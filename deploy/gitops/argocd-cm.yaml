# A health check for Sluice's Rollouts. Merge it into the ConfigMap argocd-cm, in either hold mode.
data:
  resource.customizations.health.sluice.dev_Rollout: |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for Sluice to see this spec"}
    end
    local health = {Healthy = "Healthy", Paused = "Suspended", Aborted = "Degraded", Stalled = "Degraded"}
    return {status = health[status.phase] or "Progressing", message = status.message}
