# Add to flux-system/kustomization.yaml, so that Flux stops waiting for health when a new commit arrives. It needs
# kustomize-controller 1.7 and helm-controller 1.5.2, or later. An older one refuses to start with an unknown gate.
patches:
  - target: {kind: Deployment, name: kustomize-controller}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--feature-gates=CancelHealthCheckOnNewRevision=true"}
  # The second gate keeps a HelmRelease from getting stuck after an upgrade has been cancelled.
  - target: {kind: Deployment, name: helm-controller}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--feature-gates=CancelHealthCheckOnNewRevision=true,DefaultToRetryOnFailure=true"}
