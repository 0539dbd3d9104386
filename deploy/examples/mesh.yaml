# Releases the gRPC service `cart` to its clients inside the cluster. The pod template of `cart` needs the
# annotation sluice.dev/xds-enable, like that of the client below. The workers must serve xDS: set the chart's
# mesh.xds.secretName, or the flag --xds-address.
apiVersion: sluice.dev/v1alpha1
kind: Rollout
metadata: {name: cart}
spec:
  workloadRef: {kind: Deployment, name: cart}
  traffic:
    service: cart
    routes: [{kind: Mesh, name: default}]
  steps: [{weight: 10}, {pause: {duration: 5m}}, {weight: 50}, {pause: {}}]
---
# A client, which dials xds:///cart.
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout}
spec:
  selector: {matchLabels: {app: checkout}}
  template:
    metadata:
      labels: {app: checkout}
      annotations: {sluice.dev/xds-enable: enabled}
    spec:
      containers:
        - name: app
          image: checkout:v1
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - name: GRPC_XDS_BOOTSTRAP_CONFIG
              value: |
                {
                  "node": {"id": "$(NAMESPACE)/$(POD)"},
                  "xds_servers": [{
                    "server_uri": "sluice-xds.sluice-system.svc:18000",
                    "channel_creds": [{"type": "tls", "config": {
                      "ca_certificate_file": "/xds/ca.crt",
                      "certificate_file": "/xds/tls.crt",
                      "private_key_file": "/xds/tls.key"
                    }}]
                  }]
                }
          volumeMounts: [{name: xds, mountPath: /xds, readOnly: true}]
      volumes: [{name: xds, secret: {secretName: checkout-xds}}]
