# The Component creates Deployment shop, and records each change of its manifest
# as a numbered revision. The Rollout releases those revisions. After a release it
# keeps a quarter of the old pods on standby for 30 minutes, so that an undo is
# fast. Create Service shop and HTTPRoute shop yourself.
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
