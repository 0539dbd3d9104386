# A release that judges itself, with no query and no Prometheus. Sluice reads the gateway's own
# counters, and compares the canary's errors and latency with the stable side's.
apiVersion: sluice.dev/v1alpha1
kind: Rollout
metadata:
  name: web
spec:
  workloadRef: {kind: Deployment, name: web}
  traffic:
    service: web
    routes: [{kind: HTTPRoute, name: web}]
  steps:
    - weight: 10
    - judge: {}
    - weight: 50
    - judge: {}
