# Releases in production start only in office hours, five at a time, and with the same steps unless a Rollout has its own.
apiVersion: sluice.dev/v1alpha1
kind: ReleasePolicy
metadata: {name: production}
spec:
  namespaceSelector: {matchLabels: {tier: production}}
  windows: [{days: [Mon, Tue, Wed, Thu], from: "09:00", to: "16:00", zone: Europe/Berlin}]
  freezes: [{from: "2027-12-20T00:00:00Z", to: "2028-01-03T00:00:00Z", reason: holidays}]
  maxConcurrent: 5
  defaults: {steps: [{weight: 10}, {judge: {}}, {weight: 50}, {judge: {}}]}
