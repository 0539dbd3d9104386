# Merge into a Kustomization that should wait for its releases, and fail if one is aborted. First give Flux's
# controllers the patches of flux-controllers.yaml. Without those, a revert is not applied until this wait has ended.
spec:
  wait: true
  # Longer than a release, including its pauses.
  timeout: 1h
