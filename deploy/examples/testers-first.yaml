# Testers get the new version first: they send a header or a cookie. After `sluice promote web`, 25% of the other
# requests go to the new version too, and the testers stay on it.
apiVersion: sluice.dev/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  workloadRef: {kind: Deployment, name: web}
  traffic:
    service: web
    routes: [{kind: HTTPRoute, name: web}]
  steps:
    - match:
        - headers: [{name: x-canary, value: "yes"}]
        - cookies: [{name: canary, value: always}]
    - pause: {}
    - weight: 25
    - pause: {duration: 10m}
