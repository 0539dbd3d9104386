# Makes Sluice the controller of the Gateway `edge`. Sluice pushes the Gateway's HTTPRoutes to the pods of the
# Service `apisix`, which run APISIX in standalone mode. Each push replaces their whole configuration.
apiVersion: sluice.dev/v1alpha1
kind: GatewayProxy
metadata: {name: apisix}
spec:
  gateway: edge
  instances: {service: {name: apisix}}
  apisix:
    adminKey: {name: apisix-admin, key: key}
