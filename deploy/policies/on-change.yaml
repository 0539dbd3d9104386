# The hold, in its default mode: an adopted Deployment is paused in the very
# write that changes its pod template, and stays paused and marked until Sluice
# lets go. At rest it is an ordinary Deployment.
#
# Needs MutatingAdmissionPolicy. On Kubernetes 1.34 that takes
#   --feature-gates MutatingAdmissionPolicy=true
#   --runtime-config admissionregistration.k8s.io/v1beta1=true
# Where the cluster lacks it, apply always.yaml instead.
#
# To lift the hold from one Deployment:
#   kubectl label deployment NAME sluice.dev/hold=lifted
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: sluice-hold-on-change
  labels: {app.kubernetes.io/name: sluice}
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: sluice.dev/rollout-uid, operator: Exists}]
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments]}
  matchConditions:
    - name: adopted
      expression: has(oldObject.metadata.labels) && 'sluice.dev/rollout-uid' in oldObject.metadata.labels
    - name: not-lifted
      expression: object.metadata.?labels[?'sluice.dev/hold'].orValue('') != 'lifted'
    - name: not-sluice
      expression: "!has(request.options.fieldManager) || request.options.fieldManager != 'sluice'"
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{metadata: Object.metadata{labels: {
            'sluice.dev/rollout-uid': string(oldObject.metadata.labels['sluice.dev/rollout-uid'])}}}
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          oldObject.spec.?paused.orValue(false) || object.spec.template != oldObject.spec.template
            ? [JSONPatch{op: 'add', path: '/spec/paused', value: true}]
            : []
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: sluice-hold-on-change
  labels: {app.kubernetes.io/name: sluice}
spec:
  policyName: sluice-hold-on-change
