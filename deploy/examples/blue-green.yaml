# A blue-green release of Deployment web. Sluice starts the new version at full
# size, and sends it only the requests with the header `x-preview: yes`. An
# analysis then checks that preview. Once the analysis has passed and someone has
# run `sluice promote web`, all traffic switches to the new version at once.
apiVersion: sluice.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: preview}
spec:
  args:
    - {name: gateway, default: traefik.traefik}
  checks:
    - name: home-page
      interval: 1s
      count: 3
      http:
        url: "http://{{args.gateway}}/"
        headers: [{name: x-preview, value: "yes"}]
        failOn: [500]
---
apiVersion: sluice.dev/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  workloadRef: {kind: Deployment, name: web}
  traffic:
    service: web
    routes: [{kind: HTTPRoute, name: web}]
  steps:
    - replicas: 100%
    - match: [{headers: [{name: x-preview, value: "yes"}]}]
    - analysis: {template: preview}
    - pause: {}
