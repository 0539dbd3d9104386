# In the hub. Each version goes to staging, then to eu, and then to us. In each cluster, payments goes before web.
apiVersion: sluice.dev/v1alpha1
kind: Fleet
metadata: {name: shop}
spec:
  rollouts: [[payments], [web]]
  waves:
    - {clusters: [staging], bake: 10m}
    - {clusters: [eu], approve: true}
    - {clusters: [us]}
