# Merge into each Application that has a Rollout, so that it stays Synced during a release. The rules
# ignore the fields that Sluice manages. It manages a field only while it has an edit in it, so between releases
# changes from Git apply as usual.
spec:
  ignoreDifferences:
    - {group: "", kind: Service, managedFieldsManagers: [sluice]}
    - {group: gateway.networking.k8s.io, kind: HTTPRoute, managedFieldsManagers: [sluice]}
    - {group: gateway.networking.k8s.io, kind: GRPCRoute, managedFieldsManagers: [sluice]}
    - {group: networking.istio.io, kind: VirtualService, managedFieldsManagers: [sluice]}
    - {group: networking.istio.io, kind: DestinationRule, managedFieldsManagers: [sluice]}
    - {group: policy, kind: PodDisruptionBudget, managedFieldsManagers: [sluice]}
  syncPolicy:
    syncOptions: [RespectIgnoreDifferences=true]
