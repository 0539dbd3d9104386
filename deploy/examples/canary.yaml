# Releases Deployment web in three steps. The Deployment, Service web and
# HTTPRoute web are yours, and stay as you wrote them.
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
    - pause: {duration: 3s}
    - weight: 25
    - weight: 50
