apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: till
  namespace: shop
  labels: {team: payments}
  annotations:
    notifications.argoproj.io/subscribe.on-rollout-aborted.slack: payments
spec:
  replicas: 6
  revisionHistoryLimit: 4
  selector:
    matchLabels: {app: till}
  template:
    metadata:
      labels: {app: till}
    spec:
      containers:
        - name: till
          image: registry.example/till:7
          env: [{name: RECEIPTS, value: "yes"}]
  strategy:
    canary:
      stableService: till
      canaryService: till-canary
      maxSurge: 2
      trafficRouting:
        managedRoutes: [{name: staff}]
        istio:
          virtualService: {name: storefront, routes: [checkout]}
      analysis:
        startingStep: 2
        templates: [{templateName: declines}]
        args:
          - name: pod-hash
            valueFrom: {podTemplateHashValue: Latest}
      steps:
        - setCanaryScale: {replicas: 1}
        - setHeaderRoute:
            name: staff
            match:
              - {headerName: x-staff, headerValue: {exact: "yes"}}
              - {headerName: x-store, headerValue: {prefix: lab.}}
        - pause: {}
        - setHeaderRoute: {name: staff}
        - setWeight: 15
        - pause: {duration: 90}
        - analysis:
            templates: [{templateName: ledger}]
        - setWeight: 60
        - pause: {duration: 1h}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: declines, namespace: shop}
spec:
  args:
    - name: pod-hash
    - {name: limit, value: "0.02"}
  metrics:
    - name: Declined Cards
      interval: 2m
      failureLimit: 1
      successCondition: result[0] <= {{args.limit}}
      provider:
        prometheus:
          address: http://prometheus.watch:9090
          query: |
            avg(till_declined_ratio{rollouts_pod_template_hash="{{args.pod-hash}}"})
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: ledger, namespace: shop}
spec:
  args:
    - name: token
      valueFrom: {secretKeyRef: {name: ledger, key: token}}
  metrics:
    - name: balanced
      successCondition: result == true
      provider:
        web:
          url: http://ledger.shop/audit
          headers: [{key: Authorization, value: "Bearer {{args.token}}"}]
          jsonPath: "{$.books.balanced}"
    - name: refunds
      successCondition: result < 3
      provider:
        datadog: {query: "sum:till.refunds{*}"}
