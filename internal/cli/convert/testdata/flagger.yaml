apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: inbox, namespace: mail}
spec:
  provider: istio
  metricsServer: http://prometheus.watch:9090
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: inbox}
  autoscalerRef: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, name: inbox}
  service:
    port: 8025
    hosts: [mail.example]
  analysis:
    interval: 45s
    threshold: 3
    stepWeight: 20
    maxWeight: 30
    metrics:
      - name: request-success-rate
        thresholdRange: {min: 98.5}
      - name: bounces
        interval: 2m
        thresholdRange: {max: 4}
        templateRef: {name: bounces}
        templateVariables: {queue: outbound}
    webhooks:
      - name: send a letter
        type: pre-rollout
        url: http://postman.mail/try
        timeout: 20s
        metadata: {to: inbox-canary.mail}
      - {name: sign-off, type: confirm-promotion, url: "http://desk.mail/approved"}
      - {name: diary, type: event, url: "http://desk.mail/events"}
---
apiVersion: flagger.app/v1beta1
kind: MetricTemplate
metadata: {name: bounces, namespace: mail}
spec:
  provider: {type: prometheus, address: "http://prometheus.watch:9090"}
  query: sum(increase(bounces_total{namespace="{{ namespace }}", service="{{ service }}-canary", queue="{{ variables.queue }}"}[{{ interval }}]))
