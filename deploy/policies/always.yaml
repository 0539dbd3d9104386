# The hold, for clusters without MutatingAdmissionPolicy: an adopted Deployment
# stays paused at rest, and a write that would unpause it or drop its mark is
# refused.
#
# To lift the hold from one Deployment:
#   kubectl label deployment NAME sluice.dev/hold=lifted
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sluice-hold-always
  labels: {app.kubernetes.io/name: sluice}
spec:
  failurePolicy: Fail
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
  validations:
    - expression: >-
        object.spec.?paused.orValue(false) ||
        (!oldObject.spec.?paused.orValue(false) && object.spec.template == oldObject.spec.template)
      reason: Forbidden
      message: >-
        Sluice holds this Deployment, so spec.paused must stay true. Change it with apply or patch,
        and move a release on with `sluice promote`. To take over, label it sluice.dev/hold=lifted.
    - expression: >-
        object.metadata.?labels[?'sluice.dev/rollout-uid'].orValue('') ==
        oldObject.metadata.labels['sluice.dev/rollout-uid']
      reason: Forbidden
      message: >-
        Sluice holds this Deployment, so the label sluice.dev/rollout-uid must stay. Delete its
        Rollout to hand it back, or label it sluice.dev/hold=lifted to take over.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sluice-hold-always
  labels: {app.kubernetes.io/name: sluice}
spec:
  policyName: sluice-hold-always
  validationActions: [Deny]
