apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: atlas}
spec:
  replicas: 3
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: atlas-tiles, scaleDown: onsuccess}
  strategy:
    blueGreen:
      activeService: atlas
      previewService: atlas-next
      previewReplicaCount: 1
      autoPromotionEnabled: false
      prePromotionAnalysis:
        templates: [{templateName: render, clusterScope: true}]
        args: [{name: zoom, value: "12"}]
      postPromotionAnalysis:
        templates: [{templateName: cache-misses}]
        args: [{name: tile-set, value: roads}]
---
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata: {name: render}
spec:
  args: [{name: zoom}]
  metrics:
    - name: render
      provider:
        job:
          spec:
            template:
              spec:
                containers: [{name: render, image: "tile-check:2", args: ["--zoom={{args.zoom}}"]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: maps}
spec:
  rules: [{backendRefs: [{name: atlas, port: 80}]}]
