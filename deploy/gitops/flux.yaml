# Merge into a Kustomization whose result should be that of its releases. A Rollout needs no health check of its own.
spec:
  wait: true
  # Longer than a release, pauses included.
  timeout: 1h
