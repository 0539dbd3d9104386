# Merge into each HelmRelease that has a Rollout. By default Flux waits five minutes for an upgrade
# to become healthy. It applies no revert during that wait, and counts a longer release as a failure.
spec:
  upgrade: {disableWait: true}
  rollback: {disableWait: true}
