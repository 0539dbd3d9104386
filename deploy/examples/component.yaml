# A Deployment with a numbered history, released by a Rollout that keeps a
# quarter of the old pods warm for half an hour. Service shop and HTTPRoute shop
# are yours.
apiVersion: sluice.dev/v1alpha1
kind: Component
metadata:
  name: shop
spec:
  revisionHistoryLimit: 20
  workload:
    apiVersion: apps/v1
    kind: Deployment
    spec:
      replicas: 4
      selector: {matchLabels: {app: shop}}
      template:
        metadata: {labels: {app: shop}}
        spec:
          containers: [{name: app, image: "shop:v1"}]
---
apiVersion: sluice.dev/v1alpha1
kind: Rollout
metadata:
  name: shop
spec:
  workloadRef: {kind: Deployment, name: shop}
  traffic:
    service: shop
    routes: [{kind: HTTPRoute, name: shop}]
  steps:
    - weight: 25
    - pause: {duration: 5m}
  standby: {duration: 30m, replicas: 25%}
