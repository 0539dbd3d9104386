apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "sluice.metadata" (list . "-viewer" "") }}
rules:
  {{- include "sluice.rules.viewer" . | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "sluice.metadata" (list . "-operator" "") }}
rules:
  {{- include "sluice.rules.viewer" . | trim | nindent 2 }}
  # Not GatewayProxies, which say what counts as proof, and not ReleasePolicies, which limit what an operator may do.
  - {apiGroups: [sluice.dev], resources: [rollouts, fleets, trafficroutings, analysistemplates, components], verbs: [create, update, patch, delete]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [patch]}
---
# With a ClusterRoleBinding, this lets an operator start a release that a ReleasePolicy holds back.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "sluice.metadata" (list . "-overrider" "") }}
rules:
  - {apiGroups: [sluice.dev], resources: [releasepolicies], verbs: [override]}
