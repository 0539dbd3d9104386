# Two Rollouts share one TrafficRouting. A request with the header `x-lane: canary` goes to the canary of each
# service that is being released, and to the stable version of the others. Your services must pass the header on.
apiVersion: sluice.dev/v1alpha1
kind: TrafficRouting
metadata: {name: checkout}
spec:
  traffic:
    - {service: web, routes: [{kind: HTTPRoute, name: web}]}
    - {service: cart, routes: [{kind: HTTPRoute, name: cart}]}
  strategy:
    matches: [{headers: [{name: x-lane, value: canary}]}]
---
apiVersion: sluice.dev/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  workloadRef: {kind: Deployment, name: web}
  trafficRoutingRef: checkout
  steps: [{pause: {}}, {weight: 50}]
---
apiVersion: sluice.dev/v1alpha1
kind: Rollout
metadata: {name: cart}
spec:
  workloadRef: {kind: Deployment, name: cart}
  trafficRoutingRef: checkout
  steps: [{pause: {}}, {weight: 50}]
