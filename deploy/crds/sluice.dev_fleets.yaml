---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: fleets.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Fleet
    listKind: FleetList
    plural: fleets
    singular: fleet
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.release.version
      name: Version
      type: string
    - jsonPath: .status.wave
      name: Wave
      type: string
    - jsonPath: .status.stableVersion
      name: Stable
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Fleet releases several Rollouts in order, over waves of clusters. One release is one value of the label
          sluice.dev/version on their workloads. The Fleet lives in one cluster, the hub, which may also be in a wave.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what to release, where, and in which order.
            properties:
              control:
                description: Control holds requests about one release. `sluice pause`,
                  `promote`, `abort` and `retry` write it; leave it out of your manifests.
                properties:
                  abort:
                    description: Abort ends the release as a failure would.
                    type: boolean
                  approveWave:
                    description: ApproveWave approves the wave with this number, counted
                      from 1, and no other.
                    format: int32
                    minimum: 1
                    type: integer
                  endBake:
                    description: EndBake ends the bake of the wave with this number,
                      and no other.
                    format: int32
                    minimum: 1
                    type: integer
                  log:
                    description: Log says who made the last of these requests, when
                      and why. The worker copies it to status.log.
                    items:
                      description: LogEntry says who did what to a release, when and
                        why.
                      properties:
                        action:
                          description: Action is what was requested, or how the release
                            ended.
                          enum:
                          - Pause
                          - Resume
                          - Promote
                          - PromoteFull
                          - Waive
                          - Abort
                          - ForceAbort
                          - Cancel
                          - Retry
                          - Undo
                          - Override
                          - Approve
                          - EndBake
                          - Skip
                          - Revert
                          - Succeeded
                          - Aborted
                          - Superseded
                          - Reverted
                          - Halted
                          type: string
                        at:
                          description: At is when it happened, in UTC and with six
                            decimal places, such as 2030-01-31T23:59:59.000000Z.
                          format: date-time
                          pattern: \.[0-9]{6}Z$
                          type: string
                        by:
                          description: |-
                            By is the name under which the API server knows the user. An admission policy refuses any other name.
                            It is empty for the outcome of a release, and for a request that was made by editing spec.control directly.
                          maxLength: 1024
                          type: string
                        check:
                          description: Check is the name of the check that was waived.
                          maxLength: 40
                          type: string
                        member:
                          description: Member is the cluster or the member of a Fleet
                            that was skipped.
                          maxLength: 350
                          type: string
                        reason:
                          description: Reason is the text that was given with --reason,
                            or the cause of a rollback.
                          maxLength: 500
                          type: string
                        release:
                          description: Release is the ID of the release that was current
                            at the time. It ends in 0 before the first release.
                          maxLength: 64
                          type: string
                        revision:
                          description: Revision is the revision that was being released.
                            For an undo it is the revision to go back to, and for
                            a Fleet it is the version.
                          maxLength: 253
                          type: string
                        step:
                          description: Step is the step that was promoted, or at which
                            a check was waived. For a Fleet it is the wave.
                          format: int32
                          type: integer
                        unverified:
                          description: Unverified is true in status if no admission
                            policy was installed to check that name.
                          type: boolean
                      required:
                      - action
                      - at
                      - release
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  pause:
                    description: Pause, if true, starts no further Rollout and keeps
                      each canary at its weight. False resumes the release.
                    type: boolean
                  promote:
                    description: Promote lists the steps at which members are to stop
                      waiting for promotion.
                    items:
                      description: Gate is a step of one member that waits for promotion.
                      properties:
                        cluster:
                          description: Cluster is the member's cluster.
                          maxLength: 32
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        rollout:
                          description: Rollout is the member, as spec.rollouts names
                            it.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?/)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        step:
                          description: Step is the step's number.
                          format: int32
                          type: integer
                      required:
                      - cluster
                      - rollout
                      - step
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  promoteFull:
                    description: PromoteFull skips the remaining bakes and approvals.
                    type: boolean
                  release:
                    description: Release is the release's ID, from status.release.id.
                    maxLength: 64
                    minLength: 1
                    type: string
                  retry:
                    description: Retry releases the version again. If the workloads
                      have gone back to the previous version, it releases that to
                      the members that do not run it.
                    type: boolean
                  revert:
                    description: 'Revert takes every member back, even with onFailure:
                      Halt, and even if the release has finished.'
                    type: boolean
                  skip:
                    description: Skip lists what the release does not wait for, as
                      CLUSTER or CLUSTER/ROLLOUT.
                    items:
                      maxLength: 350
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                required:
                - release
                type: object
              notify:
                description: Notify lists the receivers of notifications.
                items:
                  description: Receiver is somewhere to send notifications.
                  properties:
                    events:
                      description: Events are those to send. The default is all.
                      items:
                        description: NoticeEvent is something that receivers can be
                          told of.
                        enum:
                        - Started
                        - Judged
                        - WaitingForPromotion
                        - Requested
                        - Stalled
                        - Aborted
                        - Succeeded
                        type: string
                      maxItems: 7
                      type: array
                      x-kubernetes-list-type: set
                    name:
                      description: Name is its name in status.
                      pattern: ^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$
                      type: string
                    signingKey:
                      description: SigningKey names the key of a Secret that holds
                        the signing key of a Webhook.
                      properties:
                        key:
                          description: Key is the key of the value in the Secret.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                        name:
                          description: Name is the Secret's name.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be an object''s name: lower-case letters,
                              digits, ''-'' and ''.'', with no namespace'
                            rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      required:
                      - key
                      - name
                      type: object
                    type:
                      description: Type is Slack for an incoming webhook, Teams for
                        a workflow's, or Webhook for signed JSON.
                      enum:
                      - Slack
                      - Teams
                      - Webhook
                      type: string
                    url:
                      description: URL names the key of a Secret that holds the address
                        to POST to.
                      properties:
                        key:
                          description: Key is the key of the value in the Secret.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                        name:
                          description: Name is the Secret's name.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be an object''s name: lower-case letters,
                              digits, ''-'' and ''.'', with no namespace'
                            rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      required:
                      - key
                      - name
                      type: object
                  required:
                  - name
                  - type
                  - url
                  type: object
                  x-kubernetes-validations:
                  - message: a Webhook needs a signingKey, and the other types take
                      none
                    rule: (self.type == 'Webhook') == has(self.signingKey)
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              onFailure:
                default: Revert
                description: |-
                  OnFailure says what a failure or `sluice abort` does. Both values abort the canaries. Revert also takes the promoted
                  Rollouts back. Halt leaves them, for a version whose data the old one cannot read.
                enum:
                - Revert
                - Halt
                type: string
              rollouts:
                description: |-
                  Rollouts lists groups of Rollouts, each as NAME or NAMESPACE/NAME. In every cluster, a group starts when the one before it
                  has been promoted. There may be 100 Rollouts in all. A change applies from the next release.
                items:
                  description: Group is Rollouts that are released at the same time.
                  items:
                    description: RolloutName names a Rollout as NAME or NAMESPACE/NAME.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?/)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  maxItems: 100
                  minItems: 1
                  type: array
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              waves:
                description: Waves lists the clusters, of which there may be 200.
                  Without it, the Fleet has the hub alone. A change applies from the
                  next release.
                items:
                  description: Wave is clusters that get a version together.
                  properties:
                    approve:
                      description: Approve makes the wave wait for `sluice promote`
                        before it starts.
                      type: boolean
                    bake:
                      description: Bake is how long to wait after the wave's last
                        promotion. The wave also waits for each Rollout's analysis
                        after promotion.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit, such as 500ms, 30s,
                          5m or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    clusters:
                      description: Clusters are named by the chart's value clusterName
                        in each.
                      items:
                        description: ClusterName is the name that a cluster's workers
                          have been given with the chart's value clusterName.
                        maxLength: 32
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 200
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    parallel:
                      description: Parallel is how many of the clusters release at
                        the same time. The default is all of them.
                      format: int32
                      minimum: 1
                      type: integer
                  required:
                  - clusters
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            required:
            - rollouts
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is the record of the current or last release, and
              of what each cluster has last reported.
            properties:
              clusters:
                description: Clusters has an entry for each cluster, in the order
                  of the waves.
                items:
                  description: ClusterStatus is the hub's order to one cluster, and
                    that cluster's last report.
                  properties:
                    acknowledged:
                      description: Acknowledged is the epoch of the last order that
                        it has answered.
                      format: int64
                      type: integer
                    epoch:
                      description: Epoch is that of the hub's order to it.
                      format: int64
                      type: integer
                    granted:
                      description: Granted is how many groups it may release.
                      format: int32
                      type: integer
                    members:
                      description: Members are in the order of status.rollouts. There
                        are none until it has reported on the current release.
                      items:
                        description: MemberStatus is what a cluster has reported about
                          one Rollout.
                        properties:
                          arriving:
                            description: Arriving is true until that version has its
                              revision.
                            type: boolean
                          edited:
                            description: Edited is true if its pod template has changed
                              since that version arrived.
                            type: boolean
                          gate:
                            description: Gate is the number of the step at which it
                              waits for promotion, if it does.
                            format: int32
                            type: integer
                          message:
                            description: Message says why it has failed or cannot
                              go on. Only the first few members of a cluster have
                              one.
                            type: string
                          outdated:
                            description: Outdated is true if its workload has gone
                              back to the version before a halted or reverted release,
                              and it does not run that version.
                            type: boolean
                          state:
                            description: State is Unknown, Missing, NotAgreed, Idle,
                              OtherVersion, Waiting, Unchanged, Releasing, Paused,
                              Stalled, Analysing, Released, Failed, Reverting, Reverted,
                              Aborted or NotStarted.
                            type: string
                          version:
                            description: Version is the one that it shows, if the
                              cluster's members do not agree.
                            type: string
                          weight:
                            description: Weight is the confirmed weight of its release
                              under way.
                            format: int32
                            type: integer
                        required:
                        - state
                        type: object
                      maxItems: 100
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: Name is the cluster's name.
                      maxLength: 32
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    promotedAt:
                      description: PromotedAt is when the last of its members was
                        promoted.
                      format: date-time
                      type: string
                    silent:
                      description: Silent is true while it does not answer.
                      type: boolean
                    unreverted:
                      description: Unreverted holds the numbers of earlier releases
                        whose revert it has yet to confirm.
                      items:
                        format: int64
                        type: integer
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    version:
                      description: Version is the one that all of its members show,
                        if they agree.
                      type: string
                    wave:
                      description: Wave is the number of its wave.
                      format: int32
                      type: integer
                  required:
                  - epoch
                  - name
                  - wave
                  type: object
                maxItems: 200
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions are Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              epoch:
                description: Epoch rises whenever the order to a cluster changes.
                  A member ignores an order with a lower epoch than the one that it
                  has.
                format: int64
                type: integer
              hub:
                description: Hub is the name by which Temporal knows this cluster.
                maxLength: 32
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              log:
                description: Log lists the last requests and the outcomes of the last
                  releases, oldest first. `sluice history` shows it.
                items:
                  description: LogEntry says who did what to a release, when and why.
                  properties:
                    action:
                      description: Action is what was requested, or how the release
                        ended.
                      enum:
                      - Pause
                      - Resume
                      - Promote
                      - PromoteFull
                      - Waive
                      - Abort
                      - ForceAbort
                      - Cancel
                      - Retry
                      - Undo
                      - Override
                      - Approve
                      - EndBake
                      - Skip
                      - Revert
                      - Succeeded
                      - Aborted
                      - Superseded
                      - Reverted
                      - Halted
                      type: string
                    at:
                      description: At is when it happened, in UTC and with six decimal
                        places, such as 2030-01-31T23:59:59.000000Z.
                      format: date-time
                      pattern: \.[0-9]{6}Z$
                      type: string
                    by:
                      description: |-
                        By is the name under which the API server knows the user. An admission policy refuses any other name.
                        It is empty for the outcome of a release, and for a request that was made by editing spec.control directly.
                      maxLength: 1024
                      type: string
                    check:
                      description: Check is the name of the check that was waived.
                      maxLength: 40
                      type: string
                    member:
                      description: Member is the cluster or the member of a Fleet
                        that was skipped.
                      maxLength: 350
                      type: string
                    reason:
                      description: Reason is the text that was given with --reason,
                        or the cause of a rollback.
                      maxLength: 500
                      type: string
                    release:
                      description: Release is the ID of the release that was current
                        at the time. It ends in 0 before the first release.
                      maxLength: 64
                      type: string
                    revision:
                      description: Revision is the revision that was being released.
                        For an undo it is the revision to go back to, and for a Fleet
                        it is the version.
                      maxLength: 253
                      type: string
                    step:
                      description: Step is the step that was promoted, or at which
                        a check was waived. For a Fleet it is the wave.
                      format: int32
                      type: integer
                    unverified:
                      description: Unverified is true in status if no admission policy
                        was installed to check that name.
                      type: boolean
                  required:
                  - action
                  - at
                  - release
                  type: object
                maxItems: 40
                type: array
                x-kubernetes-list-type: atomic
              message:
                description: Message says what is happening, or what the Fleet waits
                  for.
                type: string
              observedAsk:
                description: ObservedAsk is the value of the annotation sluice.dev/ask
                  for which every cluster was last asked.
                type: string
              observedControl:
                description: ObservedControl is a copy of spec.control from when the
                  log was last brought up to date.
                properties:
                  abort:
                    description: Abort ends the release as a failure would.
                    type: boolean
                  approveWave:
                    description: ApproveWave approves the wave with this number, counted
                      from 1, and no other.
                    format: int32
                    minimum: 1
                    type: integer
                  endBake:
                    description: EndBake ends the bake of the wave with this number,
                      and no other.
                    format: int32
                    minimum: 1
                    type: integer
                  log:
                    description: Log says who made the last of these requests, when
                      and why. The worker copies it to status.log.
                    items:
                      description: LogEntry says who did what to a release, when and
                        why.
                      properties:
                        action:
                          description: Action is what was requested, or how the release
                            ended.
                          enum:
                          - Pause
                          - Resume
                          - Promote
                          - PromoteFull
                          - Waive
                          - Abort
                          - ForceAbort
                          - Cancel
                          - Retry
                          - Undo
                          - Override
                          - Approve
                          - EndBake
                          - Skip
                          - Revert
                          - Succeeded
                          - Aborted
                          - Superseded
                          - Reverted
                          - Halted
                          type: string
                        at:
                          description: At is when it happened, in UTC and with six
                            decimal places, such as 2030-01-31T23:59:59.000000Z.
                          format: date-time
                          pattern: \.[0-9]{6}Z$
                          type: string
                        by:
                          description: |-
                            By is the name under which the API server knows the user. An admission policy refuses any other name.
                            It is empty for the outcome of a release, and for a request that was made by editing spec.control directly.
                          maxLength: 1024
                          type: string
                        check:
                          description: Check is the name of the check that was waived.
                          maxLength: 40
                          type: string
                        member:
                          description: Member is the cluster or the member of a Fleet
                            that was skipped.
                          maxLength: 350
                          type: string
                        reason:
                          description: Reason is the text that was given with --reason,
                            or the cause of a rollback.
                          maxLength: 500
                          type: string
                        release:
                          description: Release is the ID of the release that was current
                            at the time. It ends in 0 before the first release.
                          maxLength: 64
                          type: string
                        revision:
                          description: Revision is the revision that was being released.
                            For an undo it is the revision to go back to, and for
                            a Fleet it is the version.
                          maxLength: 253
                          type: string
                        step:
                          description: Step is the step that was promoted, or at which
                            a check was waived. For a Fleet it is the wave.
                          format: int32
                          type: integer
                        unverified:
                          description: Unverified is true in status if no admission
                            policy was installed to check that name.
                          type: boolean
                      required:
                      - action
                      - at
                      - release
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  pause:
                    description: Pause, if true, starts no further Rollout and keeps
                      each canary at its weight. False resumes the release.
                    type: boolean
                  promote:
                    description: Promote lists the steps at which members are to stop
                      waiting for promotion.
                    items:
                      description: Gate is a step of one member that waits for promotion.
                      properties:
                        cluster:
                          description: Cluster is the member's cluster.
                          maxLength: 32
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        rollout:
                          description: Rollout is the member, as spec.rollouts names
                            it.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?/)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        step:
                          description: Step is the step's number.
                          format: int32
                          type: integer
                      required:
                      - cluster
                      - rollout
                      - step
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  promoteFull:
                    description: PromoteFull skips the remaining bakes and approvals.
                    type: boolean
                  release:
                    description: Release is the release's ID, from status.release.id.
                    maxLength: 64
                    minLength: 1
                    type: string
                  retry:
                    description: Retry releases the version again. If the workloads
                      have gone back to the previous version, it releases that to
                      the members that do not run it.
                    type: boolean
                  revert:
                    description: 'Revert takes every member back, even with onFailure:
                      Halt, and even if the release has finished.'
                    type: boolean
                  skip:
                    description: Skip lists what the release does not wait for, as
                      CLUSTER or CLUSTER/ROLLOUT.
                    items:
                      maxLength: 350
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                required:
                - release
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation of the Fleet that
                  this status describes.
                format: int64
                type: integer
              outbox:
                description: Outbox holds the notifications, while spec.notify has
                  a receiver.
                properties:
                  notices:
                    description: Notices are oldest first.
                    items:
                      description: Notice is one thing that has happened.
                      properties:
                        action:
                          description: Action is the request that it is about, if
                            somebody has made one.
                          enum:
                          - Pause
                          - Resume
                          - Promote
                          - PromoteFull
                          - Waive
                          - Abort
                          - ForceAbort
                          - Cancel
                          - Retry
                          - Undo
                          - Override
                          - Approve
                          - EndBake
                          - Skip
                          - Revert
                          - Succeeded
                          - Aborted
                          - Superseded
                          - Reverted
                          - Halted
                          type: string
                        at:
                          description: At is when it happened.
                          format: date-time
                          type: string
                        by:
                          description: By is who made that request.
                          type: string
                        event:
                          description: Event is what has happened.
                          enum:
                          - Started
                          - Judged
                          - WaitingForPromotion
                          - Requested
                          - Stalled
                          - Aborted
                          - Succeeded
                          type: string
                        key:
                          description: Key distinguishes it from other notices of
                            the same event.
                          type: string
                        message:
                          description: Message says what and why.
                          type: string
                        number:
                          description: Number counts a Rollout's notices from 1.
                          format: int64
                          type: integer
                        reason:
                          description: Reason is the reason that they gave.
                          type: string
                        release:
                          description: Release is the ID of the release that it is
                            about, if any.
                          type: string
                      required:
                      - at
                      - event
                      - key
                      - message
                      - number
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  receivers:
                    description: Receivers holds an entry for each one in spec.notify.
                    items:
                      description: Delivery is how far one receiver has got.
                      properties:
                        attempts:
                          description: Attempts counts the failed deliveries since
                            then.
                          format: int32
                          type: integer
                        done:
                          description: Done is the number of the last notice that
                            it has received, or does not need.
                          format: int64
                          type: integer
                        failure:
                          description: Failure is the error of the last one.
                          type: string
                        name:
                          description: Name is the receiver's name.
                          type: string
                        retryAt:
                          description: RetryAt is when to try again.
                          format: date-time
                          type: string
                      required:
                      - done
                      - name
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              phase:
                description: Phase sums the Fleet up.
                enum:
                - Healthy
                - Progressing
                - Paused
                - Aborting
                - Aborted
                - Stalled
                type: string
              release:
                description: Release is the release under way, or the record of the
                  last one.
                properties:
                  bakeUntil:
                    description: BakeUntil is when the current wave's bake ends.
                    format: date-time
                    type: string
                  cause:
                    description: Cause says why the release was halted or reverted.
                    type: string
                  id:
                    description: 'ID names the release: the start of the Fleet''s
                      UID, and Number.'
                    maxLength: 64
                    type: string
                  number:
                    description: Number counts the Fleet's releases from 1.
                    format: int64
                    type: integer
                  outcome:
                    description: Outcome is Succeeded, Halted or Reverted, once the
                      release has finished.
                    type: string
                  paused:
                    description: Paused is true from `sluice pause` until `sluice
                      promote`.
                    type: boolean
                  previous:
                    description: Previous is the version that was stable before.
                    type: string
                  promoted:
                    description: Promoted lists the steps at which members have last
                      been promoted.
                    items:
                      description: Gate is a step of one member that waits for promotion.
                      properties:
                        cluster:
                          description: Cluster is the member's cluster.
                          maxLength: 32
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        rollout:
                          description: Rollout is the member, as spec.rollouts names
                            it.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?/)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        step:
                          description: Step is the step's number.
                          format: int32
                          type: integer
                      required:
                      - cluster
                      - rollout
                      - step
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  skipped:
                    description: Skipped lists what the release does not wait for,
                      as CLUSTER or CLUSTER/ROLLOUT.
                    items:
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  stage:
                    description: Stage is Checking, Approving, Confirming, Releasing,
                      Baking, Halting, Reverting or Finished.
                    type: string
                  startedAt:
                    description: StartedAt is when the release began.
                    format: date-time
                    type: string
                  version:
                    description: Version is the value of the label sluice.dev/version
                      that is being released.
                    type: string
                  wave:
                    description: Wave is the current wave, counted from 1. It is one
                      more than the number of waves while the last is confirmed, and
                      it falls during a revert.
                    format: int32
                    type: integer
                  withdrawn:
                    description: Withdrawn is true once the first wave has shown the
                      previous version again. If this version returns, it is released
                      anew.
                    type: boolean
                required:
                - id
                - number
                - stage
                - startedAt
                - version
                type: object
              rollouts:
                description: Rollouts is spec.rollouts as it applies now.
                items:
                  description: Group is Rollouts that are released at the same time.
                  items:
                    description: RolloutName names a Rollout as NAME or NAMESPACE/NAME.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?/)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  maxItems: 100
                  minItems: 1
                  type: array
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              stableVersion:
                description: StableVersion is the last version that has passed every
                  wave and has not been reverted.
                type: string
              temporalUI:
                description: TemporalUI is the page of the Fleet's workflow in Temporal's
                  UI. It is set if the worker knows the UI's address.
                type: string
              warnings:
                description: Warnings are problems that do not hold the release up
                  at present.
                items:
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              wave:
                description: Wave is the release's position for display, such as 2/3.
                type: string
              waves:
                description: Waves is spec.waves as it applies now.
                items:
                  description: Wave is clusters that get a version together.
                  properties:
                    approve:
                      description: Approve makes the wave wait for `sluice promote`
                        before it starts.
                      type: boolean
                    bake:
                      description: Bake is how long to wait after the wave's last
                        promotion. The wave also waits for each Rollout's analysis
                        after promotion.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit, such as 500ms, 30s,
                          5m or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    clusters:
                      description: Clusters are named by the chart's value clusterName
                        in each.
                      items:
                        description: ClusterName is the name that a cluster's workers
                          have been given with the chart's value clusterName.
                        maxLength: 32
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 200
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    parallel:
                      description: Parallel is how many of the clusters release at
                        the same time. The default is all of them.
                      format: int32
                      minimum: 1
                      type: integer
                  required:
                  - clusters
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
