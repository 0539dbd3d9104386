# A canary release of Deployment web: the new version gets 10%, 25%, 50% and then all
# of the traffic. Your Deployment, Service web and HTTPRoute web need no changes.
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
