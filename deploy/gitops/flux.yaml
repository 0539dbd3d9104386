# Merge into each Kustomization that has a Rollout. By default Flux applies no further commit while it waits for
# health, so a revert would have to wait for the release to end. To wait safely, use flux-wait.yaml instead.
spec:
  wait: false
  healthChecks: []
