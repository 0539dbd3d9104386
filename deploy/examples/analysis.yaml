# Rolls a release back if more than 5% of the canary's responses are errors,
# according to Traefik's metrics. If the canary gets no requests, the check is
# inconclusive and the release waits. Try it with `sluice analysis run web`.
apiVersion: sluice.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: error-rate}
spec:
  args:
    - {name: prometheus, default: "prometheus.monitoring:9090"}
  checks:
    - name: errors
      interval: 1m
      count: 2
      max: 0.05
      prometheus:
        address: "http://{{args.prometheus}}"
        # The service label is NAMESPACE-SERVICE-http-PORT or NAMESPACE-SERVICE-PORT-grpc, and from Traefik 3.7.6
        # RULE-svc-NAMESPACE-SERVICE-INDEX. For a gRPC call the code is its gRPC status: these are DeadlineExceeded,
        # ResourceExhausted, Internal, Unavailable and DataLoss. Do not add 2, which Traefik also records for a success.
        query: |
          (sum(rate(traefik_service_requests_total{service=~"(.*-svc-)?{{namespace}}-{{canary.service}}-(http-)?[0-9]+(-grpc)?@.*", code=~"5..|4|8|13|14|15"}[{{interval}}])) or vector(0))
          / sum(rate(traefik_service_requests_total{service=~"(.*-svc-)?{{namespace}}-{{canary.service}}-(http-)?[0-9]+(-grpc)?@.*"}[{{interval}}]))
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
    - weight: 10
    - analysis: {template: error-rate}
    - weight: 50
