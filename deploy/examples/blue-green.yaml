# Starts the new version at full size with no traffic, waits for
# `sluice promote web-blue-green`, and then switches all at once.
apiVersion: sluice.dev/v1alpha1
kind: Rollout
metadata:
  name: web-blue-green
spec:
  workloadRef: {kind: Deployment, name: web}
  traffic:
    service: web
    routes: [{kind: HTTPRoute, name: web}]
  steps:
    - replicas: 100%
    - pause: {}
