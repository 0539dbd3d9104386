# Runs your own tests against the new version before it gets any traffic. The
# name of the canary Service is in the Job's $SLUICE_CANARY_SERVICE.
# Jobs are off by default: set analysis.jobs to true in the chart.
apiVersion: sluice.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: smoke}
spec:
  checks:
    - name: smoke
      delay: 0s
      timeout: 5m
      job:
        template:
          spec:
            containers: [{name: tests, image: "web-tests:v1"}]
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
    - replicas: 1
    - analysis: {template: smoke}
    - weight: 50
