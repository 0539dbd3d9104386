---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: rollouts.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Rollout
    listKind: RolloutList
    plural: rollouts
    singular: rollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.step
      name: Step
      type: string
    - jsonPath: .status.requestedWeight
      name: Requested
      type: integer
    - jsonPath: .status.confirmedWeight
      name: Confirmed
      type: integer
    - jsonPath: .status.stable.revision
      name: Stable
      type: string
    - jsonPath: .status.confirmation.evidence
      name: Evidence
      priority: 1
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
          Rollout says how one Deployment or StatefulSet is released. Any change to its
          pod template starts a release, which moves traffic to the new pods step by
          step and goes on only when every proxy has confirmed the step.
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
            description: Spec says what to release, and how.
            properties:
              analysis:
                description: Analysis names the analyses that run in the background
                  or after promotion. A change applies at the same time as a change
                  of steps.
                properties:
                  afterPromotion:
                    description: |-
                      AfterPromotion is an analysis that starts when the release ends, and runs until it has passed or the standby has ended.
                      If it fails, the release is undone.
                    properties:
                      args:
                        additionalProperties:
                          description: ArgumentValue is the value of an argument.
                            It is shown in status, so it must not be a secret.
                          maxLength: 1024
                          type: string
                        description: Args are the values of the template's arguments,
                          by name.
                        maxProperties: 16
                        type: object
                      template:
                        description: Template is the name of the AnalysisTemplate.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an object''s name: lower-case letters,
                            digits, ''-'' and ''.'', with no namespace'
                          rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    required:
                    - template
                    type: object
                  background:
                    description: Background is an analysis that runs for as long as
                      the canary has traffic. It must pass before the release is committed.
                    properties:
                      args:
                        additionalProperties:
                          description: ArgumentValue is the value of an argument.
                            It is shown in status, so it must not be a secret.
                          maxLength: 1024
                          type: string
                        description: Args are the values of the template's arguments,
                          by name.
                        maxProperties: 16
                        type: object
                      template:
                        description: Template is the name of the AnalysisTemplate.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an object''s name: lower-case letters,
                            digits, ''-'' and ''.'', with no namespace'
                          rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    required:
                    - template
                    type: object
                type: object
              applyMarker:
                description: |-
                  ApplyMarker is set by Sluice, and removed when Helm or Flux next applies the Rollout. That raises the
                  generation, so the tool does not mistake the earlier status for the result of its apply. Leave it out of your manifests.
                type: boolean
              config:
                description: |-
                  Config lists ConfigMaps and Secrets whose content is part of the revision. An edit of one starts a release, and
                  each side's pods keep their own side's content. It needs a cluster that serves MutatingAdmissionPolicy.
                properties:
                  configMaps:
                    description: ConfigMaps are in the Rollout's namespace.
                    items:
                      description: ConfigName is the name of a ConfigMap or a Secret.
                      maxLength: 230
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be an object''s name: lower-case letters, digits,
                          ''-'' and ''.'', with no namespace'
                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  secrets:
                    description: |-
                      Secrets are in the Rollout's namespace. They need the chart's value config.secrets. Leave out a
                      Secret whose old content stops working when it is rotated, because the stable pods keep the old content.
                    items:
                      description: ConfigName is the name of a ConfigMap or a Secret.
                      maxLength: 230
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be an object''s name: lower-case letters, digits,
                          ''-'' and ''.'', with no namespace'
                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                type: object
              confirm:
                description: |-
                  Confirm says how long to wait for proxies, and what to do when one stays
                  silent. A change applies at once.
                properties:
                  drain:
                    description: |-
                      Drain is how long pods stay after their last request was routed, and a release ends only after that.
                      Without it they stay for their terminationGracePeriodSeconds, and the release ends at once.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 500ms, 30s,
                        5m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                  evidence:
                    description: |-
                      Evidence is Strongest, the default, to ask proxies wherever they can be listed, or Settle
                      never to ask, for gateways that the worker's network cannot reach.
                    enum:
                    - Strongest
                    - Settle
                    type: string
                  onTimeout:
                    description: |-
                      OnTimeout is what happens after that time. Abort, the default, rolls the release back. Hold reports
                      Stalled and keeps waiting. Proceed continues without the proxy, and even
                      deletes the old pods, so requests through that proxy may fail.
                    enum:
                    - Abort
                    - Hold
                    - Proceed
                    type: string
                  register:
                    description: |-
                      Register is how long a load balancer that registers pods itself gets to find new ones healthy.
                      Without it, Sluice allows 1m to 3m where it sees one of AWS's or GKE's, and no time elsewhere.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 500ms, 30s,
                        5m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                  settle:
                    description: Settle is how long a change is given to reach proxies
                      that cannot be asked. The default is 30s.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 500ms, 30s,
                        5m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                  timeout:
                    description: Timeout is how long a proxy may take to confirm a
                      change. The default is 10m.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: self.matches('[1-9]')
                    - message: must be a duration with a unit, such as 500ms, 30s,
                        5m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                type: object
              control:
                description: |-
                  Control holds requests about one release. `sluice pause`, `promote`,
                  `abort`, `retry` and `undo` write it; leave it out of your manifests.
                properties:
                  abort:
                    description: Abort sends all traffic back to the stable pods.
                    type: boolean
                  force:
                    description: Force deletes an aborted canary's pods without waiting
                      for proxies that do not answer.
                    type: boolean
                  log:
                    description: |-
                      Log says who made the last of these requests, when and why. The worker copies it to status.log.
                      An entry with the action Override is itself the request to release its revision despite the ReleasePolicies.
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
                    description: Pause stops the release at its current weight.
                    type: boolean
                  promoteFull:
                    description: PromoteFull skips the remaining steps. The release
                      still waits for ready pods and for the proxies.
                    type: boolean
                  promoteStep:
                    description: PromoteStep ends the pause step, or the undecided
                      judge step, with this number, counted from 1, and no other.
                    format: int32
                    minimum: 1
                    type: integer
                  release:
                    description: Release is the release's ID, from status.release.id,
                      or "none" before the first.
                    maxLength: 64
                    minLength: 1
                    type: string
                  retry:
                    description: Retry releases the aborted revision again.
                    type: boolean
                  undoTo:
                    description: |-
                      UndoTo names a revision. If the release after this one is of that revision,
                      and it was once stable and has not been undone since, it runs only the weight steps.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        ''-'' and ''.'', with no namespace'
                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  waive:
                    description: Waive lists the inconclusive checks that the release
                      may continue without.
                    items:
                      description: Waiver names a check that a person has waived.
                      properties:
                        check:
                          description: Check is the check's name.
                          maxLength: 40
                          type: string
                        role:
                          description: Role says whether the check belongs to that
                            step's analysis or to the one in the background.
                          enum:
                          - Step
                          - Background
                          type: string
                        step:
                          description: Step is the step at which the check blocked
                            the release.
                          format: int32
                          minimum: 0
                          type: integer
                      required:
                      - check
                      - role
                      - step
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - release
                type: object
                x-kubernetes-validations:
                - message: force applies only together with abort
                  rule: '!self.?force.orValue(false) || self.?abort.orValue(false)'
              fleet:
                description: |-
                  Fleet names the Fleet that this Rollout has agreed to wait for. A new template is then released only
                  with a new value of the workload's label sluice.dev/version, and only when the Fleet says so.
                properties:
                  cluster:
                    description: 'Cluster is the hub: the cluster that has the Fleet.
                      The default is this one.'
                    maxLength: 32
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  name:
                    description: Name is the Fleet's name.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        ''-'' and ''.'', with no namespace'
                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  namespace:
                    description: Namespace is the Fleet's namespace. The default is
                      the Rollout's.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              judge:
                description: Judge has the settings of the tripwire and of judge steps,
                  which need none to work. A change applies at once.
                properties:
                  errors:
                    description: Errors says how much more often the canary's requests
                      may fail. The default is 20 percent and 0.01 points.
                    properties:
                      ignore:
                        description: Ignore leaves this out of judge steps. It has
                          no effect on the tripwire.
                        type: boolean
                      percent:
                        description: Percent is the allowed increase, as a percentage
                          of the stable side's rate.
                        maximum: 10000
                        minimum: 0
                        type: number
                      points:
                        description: Points is a further allowed increase, in percentage
                          points.
                        maximum: 50
                        minimum: 0
                        type: number
                    type: object
                  latency:
                    description: |-
                      Latency says how much more often the canary's requests may be slower than each bound of the latency histogram.
                      The default is 50 percent and 2 points. Ignoring it also ignores requests that never finish.
                    properties:
                      ignore:
                        description: Ignore leaves this out of judge steps. It has
                          no effect on the tripwire.
                        type: boolean
                      percent:
                        description: Percent is the allowed increase, as a percentage
                          of the stable side's rate.
                        maximum: 10000
                        minimum: 0
                        type: number
                      points:
                        description: Points is a further allowed increase, in percentage
                          points.
                        maximum: 50
                        minimum: 0
                        type: number
                    type: object
                  onUndecided:
                    description: |-
                      OnUndecided is what happens then. Proceed, the default, continues with a warning. Hold keeps gathering evidence
                      until it is enough, or until `sluice promote`. Abort rolls the release back.
                    enum:
                    - Abort
                    - Hold
                    - Proceed
                    type: string
                  prometheus:
                    description: Prometheus makes the judge read the application's
                      own counters, in place of the proxies'.
                    properties:
                      address:
                        description: Address is the server's URL, without /api/v1.
                        maxLength: 2048
                        pattern: ^https?://[^/?#@]+([/?].*)?$
                        type: string
                      basicAuth:
                        description: BasicAuth is a user name and a password to send
                          in the Authorization header.
                        properties:
                          password:
                            description: Password names the Secret that has the user's
                              password.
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
                                - message: 'must be an object''s name: lower-case
                                    letters, digits, ''-'' and ''.'', with no namespace'
                                  rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                            required:
                            - key
                            - name
                            type: object
                          username:
                            description: Username is the user's name.
                            maxLength: 256
                            type: string
                        required:
                        - password
                        - username
                        type: object
                      bearerToken:
                        description: BearerToken names a Secret whose value is sent
                          as a bearer token in the Authorization header.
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
                      errors:
                        description: Errors selects the counters of the requests that
                          have failed.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      headers:
                        description: Headers are further headers to send with the
                          request.
                        items:
                          description: Header is a request header.
                          properties:
                            name:
                              description: Name is the header's name.
                              maxLength: 256
                              pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                              type: string
                            secret:
                              description: Secret names a Secret that has the header's
                                value.
                              properties:
                                key:
                                  description: Key is the key of the value in the
                                    Secret.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: Name is the Secret's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'must be an object''s name: lower-case
                                      letters, digits, ''-'' and ''.'', with no namespace'
                                    rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              required:
                              - key
                              - name
                              type: object
                            value:
                              description: Value is the header's value. It may contain
                                variables.
                              maxLength: 1024
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: give either value or secret
                            rule: has(self.value) != has(self.secret)
                        maxItems: 8
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      latency:
                        description: Latency selects the buckets of a histogram of
                          the requests' durations, in seconds. Without it, only errors
                          are judged.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      requests:
                        description: Requests selects the counters of all finished
                          requests.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      tls:
                        description: TLS says how to verify the source's certificate.
                        properties:
                          ca:
                            description: |-
                              CA names the Secret with the certificate authorities to trust, in PEM format. By default the worker trusts
                              those of its own system.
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
                                - message: 'must be an object''s name: lower-case
                                    letters, digits, ''-'' and ''.'', with no namespace'
                                  rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                            required:
                            - key
                            - name
                            type: object
                          insecureSkipVerify:
                            description: InsecureSkipVerify accepts any certificate
                              without verifying it.
                            type: boolean
                          serverName:
                            description: |-
                              ServerName is the name that the server's certificate must have. The default is the address that the worker
                              connects to.
                            maxLength: 253
                            type: string
                        type: object
                    required:
                    - address
                    - errors
                    - requests
                    type: object
                    x-kubernetes-validations:
                    - message: give either bearerToken or basicAuth
                      rule: '!has(self.bearerToken) || !has(self.basicAuth)'
                  timeout:
                    description: Timeout is how long a judge step gathers evidence
                      before it ends as undecided. The default is 5m.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 500ms, 30s,
                        5m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                  tripwire:
                    description: |-
                      Tripwire aborts a release whose canary's error rate is more than 25 percentage points above the stable side's.
                      It needs no judge step. The default is true.
                    type: boolean
                  warmUp:
                    description: |-
                      WarmUp is the time at the start of each step in which latency is ignored, and the least time that a judge step
                      takes. It is six times as long once the canary's pods have been replaced. The default is 30s.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 500ms, 30s,
                        5m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                type: object
                x-kubernetes-validations:
                - message: timeout (5m by default) must be longer than warmUp (30s
                    by default)
                  rule: duration(self.?timeout.orValue('5m')) > duration(self.?warmUp.orValue('30s'))
                - message: with both errors and latency ignored, a judge step has
                    nothing to compare; remove the step instead
                  rule: '!self.?errors.?ignore.orValue(false) || !self.?latency.?ignore.orValue(false)'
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
              revisionHistoryLimit:
                description: |-
                  RevisionHistoryLimit is how many revisions to keep. Those in use are kept in
                  any case. A Component's own limit comes first, and the default is the worker's.
                format: int32
                maximum: 1000
                minimum: 0
                type: integer
              standby:
                description: |-
                  Standby keeps some old pods running after a promotion, so that an undo can start
                  moving traffic at once. They get no requests in the meantime.
                properties:
                  duration:
                    description: Duration is how long they stay after the promotion.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 500ms, 30s,
                        5m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                  replicas:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 1
                    description: 'Replicas is how many stay: a count, or a percentage
                      of the old pods.'
                    maxLength: 16
                    pattern: ^(0|[1-9][0-9]*)%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a count from 0 to 1000000, or a percentage
                        from 0% to 100%
                      rule: 'type(self) in [int] ? (self >= 0 && self <= 1000000)
                        : (self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')))'
                required:
                - duration
                type: object
              steps:
                description: |-
                  Steps run in order. After the last one the canary gets 100% and is promoted.
                  A change applies to the current release if that has not begun its first step, and otherwise to the next release.
                items:
                  description: Step is one step of a release.
                  properties:
                    analysis:
                      description: Analysis runs checks once the proxies have confirmed
                        the earlier steps. A failure aborts the release.
                      properties:
                        args:
                          additionalProperties:
                            description: ArgumentValue is the value of an argument.
                              It is shown in status, so it must not be a secret.
                            maxLength: 1024
                            type: string
                          description: Args are the values of the template's arguments,
                            by name.
                          maxProperties: 16
                          type: object
                        template:
                          description: Template is the name of the AnalysisTemplate.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be an object''s name: lower-case letters,
                              digits, ''-'' and ''.'', with no namespace'
                            rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      required:
                      - template
                      type: object
                    judge:
                      description: |-
                        Judge compares the canary's errors and latency with the stable side's, and ends as soon as the evidence is enough.
                        Write it as `judge: {}`, after a weight from 1 to 99.
                      type: object
                    match:
                      description: |-
                        Match sends a request to the canary, whatever the weight, if any entry fits it.
                        It lasts until another match replaces it; an empty list ends it.
                      items:
                        description: Match chooses requests. A request must meet all
                          of its conditions.
                        minProperties: 1
                        properties:
                          cookies:
                            description: Cookies are cookies that the request must
                              have.
                            items:
                              description: NamedValue is a header or a cookie.
                              properties:
                                name:
                                  description: Name is the name of the header, cookie
                                    or query parameter.
                                  maxLength: 256
                                  pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                  type: string
                                value:
                                  description: Value is its value, in printable ASCII.
                                  maxLength: 256
                                  pattern: ^[!-~]([ -~]*[!-~])?$
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            maxItems: 3
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          headers:
                            description: Headers are the headers, or the gRPC metadata,
                              that the request must have.
                            items:
                              description: ValueMatch is a test of a header or a query
                                parameter.
                              properties:
                                name:
                                  description: Name is the name of the header, cookie
                                    or query parameter.
                                  maxLength: 256
                                  pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                  type: string
                                type:
                                  default: Exact
                                  description: |-
                                    Type says how the value is compared: Exact, or RegularExpression for an RE2 expression that must match the
                                    whole value.
                                  enum:
                                  - Exact
                                  - RegularExpression
                                  type: string
                                value:
                                  description: Value is its value, in printable ASCII.
                                  maxLength: 256
                                  pattern: ^[!-~]([ -~]*[!-~])?$
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            maxItems: 8
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          path:
                            description: Path is the path that the request must have.
                              The path of a gRPC call is /package.Service/Method.
                            properties:
                              type:
                                default: PathPrefix
                                description: |-
                                  Type says how the path is compared: Exact, or PathPrefix for a prefix of whole segments. The prefix /a matches
                                  /a/b, but not /ab.
                                enum:
                                - Exact
                                - PathPrefix
                                type: string
                              value:
                                description: Value is the path, starting with a slash.
                                maxLength: 256
                                pattern: ^/([-A-Za-z0-9._~!$&'()*+,;=:@/]|%[0-9a-fA-F]{2})*$
                                type: string
                            required:
                            - value
                            type: object
                          queryParams:
                            description: QueryParams are the query parameters that
                              the request must have.
                            items:
                              description: ValueMatch is a test of a header or a query
                                parameter.
                              properties:
                                name:
                                  description: Name is the name of the header, cookie
                                    or query parameter.
                                  maxLength: 256
                                  pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                  type: string
                                type:
                                  default: Exact
                                  description: |-
                                    Type says how the value is compared: Exact, or RegularExpression for an RE2 expression that must match the
                                    whole value.
                                  enum:
                                  - Exact
                                  - RegularExpression
                                  type: string
                                value:
                                  description: Value is its value, in printable ASCII.
                                  maxLength: 256
                                  pattern: ^[!-~]([ -~]*[!-~])?$
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            maxItems: 8
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    mirror:
                      description: |-
                        Mirror sends the canary copies of requests, whose answers are dropped. It lasts
                        until the next step that changes the routes.
                      properties:
                        percent:
                          default: 100
                          description: Percent is the percentage of requests to copy.
                            The canary is scaled for it first.
                          format: int32
                          maximum: 100
                          minimum: 0
                          type: integer
                      type: object
                    pause:
                      description: Pause waits for a time, or for `sluice promote`.
                      properties:
                        duration:
                          description: Duration is how long the canary must have had
                            its traffic. Without it, the release waits for `sluice
                            promote`.
                          maxLength: 24
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration with a unit, such as 500ms,
                              30s, 5m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                      type: object
                    replicas:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        Replicas scales the canary before it gets traffic. It is a count, or a percentage of
                        the workload's replicas. The canary never has more pods than that, or than fit beside the stable pods.
                      maxLength: 16
                      pattern: ^(0|[1-9][0-9]*)%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a count from 0 to 1000000, or a percentage
                          from 0% to 100%
                        rule: 'type(self) in [int] ? (self >= 0 && self <= 1000000)
                          : (self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')))'
                    requestHeaderModifier:
                      description: |-
                        RequestHeaderModifier changes the headers of the requests that the canary gets. It lasts until
                        another replaces it, or until the final step to 100%.
                      properties:
                        add:
                          description: Add lists the headers to add. Any value that
                            the request already has is kept.
                          items:
                            description: NamedValue is a header or a cookie.
                            properties:
                              name:
                                description: Name is the name of the header, cookie
                                  or query parameter.
                                maxLength: 256
                                pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                type: string
                              value:
                                description: Value is its value, in printable ASCII.
                                maxLength: 256
                                pattern: ^[!-~]([ -~]*[!-~])?$
                                type: string
                            required:
                            - name
                            - value
                            type: object
                          maxItems: 8
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        remove:
                          description: Remove lists the names of the headers to remove.
                          items:
                            description: Token is the name of a header, a cookie or
                              a query parameter.
                            maxLength: 256
                            pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: set
                        set:
                          description: Set lists the headers to set. Each replaces
                            any value that the request already has.
                          items:
                            description: NamedValue is a header or a cookie.
                            properties:
                              name:
                                description: Name is the name of the header, cookie
                                  or query parameter.
                                maxLength: 256
                                pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                type: string
                              value:
                                description: Value is its value, in printable ASCII.
                                maxLength: 256
                                pattern: ^[!-~]([ -~]*[!-~])?$
                                type: string
                            required:
                            - name
                            - value
                            type: object
                          maxItems: 8
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                      type: object
                    weight:
                      description: |-
                        Weight is the percentage of requests that the canary gets. The canary is
                        scaled for it first, and the step ends when every proxy has confirmed it.
                      format: int32
                      maximum: 100
                      minimum: 0
                      type: integer
                  type: object
                  x-kubernetes-validations:
                  - message: 'a step takes exactly one of weight, match, mirror, replicas,
                      judge, analysis and pause, except that weight, match and requestHeaderModifier
                      go together; write `pause: {}` to wait for promotion, and `judge:
                      {}` for the judge'
                    rule: '(has(self.weight) || has(self.match) || has(self.requestHeaderModifier)
                      ? 1 : 0) + (has(self.mirror) ? 1 : 0) + (has(self.replicas)
                      ? 1 : 0) + (has(self.pause) ? 1 : 0) + (has(self.analysis) ?
                      1 : 0) + (has(self.judge) ? 1 : 0) == 1'
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              surge:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  Surge is the most pods that a release may run above the Deployment's replicas: a count, or a percentage of the replicas,
                  rounded up. The stable side shrinks to stay within it, so an abort takes longer. Without it, the stable side keeps all its pods.
                  A change applies at once.
                maxLength: 16
                pattern: ^(0|[1-9][0-9]*)%$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a count from 1 to 1000000 without quotes, or a
                    percentage from 1% to 100%
                  rule: 'type(self) in [int] ? (self >= 1 && self <= 1000000) : (self
                    != ''0%'' && (self == ''100%'' || (size(self) <= 3 && self.endsWith(''%''))))'
              traffic:
                description: |-
                  Traffic names the Service to split and the routes that lead to it. Without
                  it, pod counts set the canary's share. A change applies from the next release.
                properties:
                  routes:
                    description: |-
                      Routes are the routes that send requests to the Service. Sluice splits each of them during a release. No two
                      may have the same kind and name.
                    items:
                      description: RouteRef names a route.
                      properties:
                        kind:
                          default: HTTPRoute
                          description: Kind is the route's kind.
                          enum:
                          - HTTPRoute
                          - GRPCRoute
                          - VirtualService
                          - Ingress
                          - Mesh
                          type: string
                        name:
                          description: |-
                            Name is the route's name. Kind Mesh stands for the gRPC clients of Sluice's xDS server, and its name is the
                            name of their mesh, such as default.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be an object''s name: lower-case letters,
                              digits, ''-'' and ''.'', with no namespace'
                            rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        namespace:
                          description: |-
                            Namespace is the route's namespace, if it differs from this object's. The route's annotation
                            sluice.dev/allowed-namespaces must then list this object's namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: an Ingress or a mesh cannot be in another namespace;
                          leave namespace out
                        rule: '!has(self.__namespace__) || !(self.kind in [''Ingress'',
                          ''Mesh''])'
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - kind
                    - name
                    x-kubernetes-list-type: map
                  service:
                    description: Service is the Service in front of the workload's
                      pods.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        ''-'' and ''.'', with no namespace'
                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                required:
                - routes
                - service
                type: object
              trafficRoutingRef:
                description: |-
                  TrafficRoutingRef names a shared TrafficRouting in this namespace, in place of
                  traffic. One of its Services must select the workload's pods. A release applies
                  that TrafficRouting's strategy before its first step. A change applies from the next release.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: 'must be an object''s name: lower-case letters, digits,
                    ''-'' and ''.'', with no namespace'
                  rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
              unpinnedServices:
                description: |-
                  UnpinnedServices are Services that a release leaves alone, such as one that also selects another
                  workload's pods. Canary and standby pods get their share of such a Service's requests by pod count.
                items:
                  description: ObjectName is the name of a Kubernetes object.
                  maxLength: 253
                  type: string
                  x-kubernetes-validations:
                  - message: 'must be an object''s name: lower-case letters, digits,
                      ''-'' and ''.'', with no namespace'
                    rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
              workloadRef:
                description: WorkloadRef names the Deployment or the StatefulSet to
                  adopt, in this namespace.
                properties:
                  kind:
                    default: Deployment
                    description: Kind is the workload's kind.
                    enum:
                    - Deployment
                    - StatefulSet
                    type: string
                  name:
                    description: Name is the workload's name.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        ''-'' and ''.'', with no namespace'
                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                required:
                - name
                type: object
            required:
            - workloadRef
            type: object
            x-kubernetes-validations:
            - fieldPath: .standby
              message: 'needs spec.traffic: without a route, nothing keeps requests
                away from the standby pods'
              rule: '!has(self.standby) || has(self.traffic) || has(self.trafficRoutingRef)'
            - fieldPath: .trafficRoutingRef
              message: give either traffic or trafficRoutingRef
              rule: '!has(self.traffic) || !has(self.trafficRoutingRef)'
            - fieldPath: .steps
              message: match and requestHeaderModifier need spec.traffic; with trafficRoutingRef,
                put them in that TrafficRouting's spec.strategy
              rule: has(self.traffic) || !has(self.steps) || self.steps.all(s, !has(s.match)
                && !has(s.requestHeaderModifier))
            - fieldPath: .steps
              message: mirror needs a route; add spec.traffic
              rule: has(self.traffic) || has(self.trafficRoutingRef) || !has(self.steps)
                || self.steps.all(s, !has(s.mirror))
            - fieldPath: .confirm.evidence
              message: with trafficRoutingRef, set that TrafficRouting's spec.evidence
                instead
              rule: '!has(self.trafficRoutingRef) || self.?confirm.?evidence.orValue(''Strongest'')
                == ''Strongest'''
            - fieldPath: .analysis.afterPromotion
              message: needs spec.standby, whose duration is how long it may run
              rule: '!self.?analysis.?afterPromotion.hasValue() || has(self.standby)'
            - fieldPath: .unpinnedServices
              message: must not name spec.traffic.service, which a release always
                pins
              rule: '!has(self.unpinnedServices) || !has(self.traffic) || !(self.traffic.service
                in self.unpinnedServices)'
            - fieldPath: .surge
              message: a StatefulSet's pods are replaced in place, so it has no surge;
                remove the field
              rule: '!has(self.surge) || self.workloadRef.kind != ''StatefulSet'''
          status:
            default:
              observedGeneration: -1
            description: Status is the record of the workload and of its current or
              last release.
            properties:
              abortedRevision:
                description: AbortedRevision is the revision that was aborted. It
                  is not released again until you run `sluice retry` or change the
                  pod template.
                type: string
              analyses:
                description: Analyses has the last release's most recent step analysis,
                  its background analysis and its analysis after promotion.
                items:
                  description: AnalysisRun is the record of one analysis.
                  properties:
                    args:
                      additionalProperties:
                        description: ArgumentValue is the value of an argument. It
                          is shown in status, so it must not be a secret.
                        maxLength: 1024
                        type: string
                      description: Args are the values of the template's arguments,
                        by name.
                      maxProperties: 16
                      type: object
                    checks:
                      description: Checks has the counts and the latest measurements
                        of each check.
                      items:
                        description: CheckStatus is the record of one check.
                        properties:
                          failed:
                            description: Failed counts the measurements that failed.
                            format: int32
                            type: integer
                          held:
                            description: Held counts the latest measurements in a
                              row that were inconclusive.
                            format: int32
                            type: integer
                          heldSince:
                            description: |-
                              HeldSince is when the check's holdTimeout began to run: at the first of those inconclusive measurements, or when
                              the canary first lost all its ready pods after the last measurement.
                            format: date-time
                            type: string
                          measurements:
                            description: Measurements are the last five, oldest first.
                            items:
                              description: Measurement is the result of running a
                                check once.
                              properties:
                                at:
                                  description: At is when the measurement was taken.
                                  format: date-time
                                  type: string
                                message:
                                  description: Message gives the measured value and
                                    its limit, or says what went wrong.
                                  type: string
                                verdict:
                                  description: Verdict is Passed, Failed, NoData or
                                    Error.
                                  type: string
                              required:
                              - at
                              - message
                              - verdict
                              type: object
                            maxItems: 5
                            type: array
                            x-kubernetes-list-type: atomic
                          name:
                            description: Name is the check's name.
                            type: string
                          passed:
                            description: Passed counts the measurements that passed.
                            format: int32
                            type: integer
                          taken:
                            description: Taken counts all measurements.
                            format: int32
                            type: integer
                          waived:
                            description: Waived is true once a person has let the
                              release continue without this check's result.
                            type: boolean
                        required:
                        - failed
                        - name
                        - passed
                        - taken
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    message:
                      description: Message explains the verdict.
                      type: string
                    release:
                      description: Release is the ID of the release that the analysis
                        belongs to.
                      type: string
                    role:
                      description: Role is Step, Background or AfterPromotion.
                      type: string
                    since:
                      description: Since is when measuring started or last resumed.
                        It is absent while the analysis is not being measured.
                      format: date-time
                      type: string
                    step:
                      description: Step is the number of the step, if the analysis
                        is a step.
                      format: int32
                      type: integer
                    template:
                      description: Template is the name of the AnalysisTemplate.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be an object''s name: lower-case letters, digits,
                          ''-'' and ''.'', with no namespace'
                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    verdict:
                      description: Verdict is Running, Passed or Failed. While a check
                        is inconclusive, it is NoData or Error.
                      type: string
                  required:
                  - release
                  - role
                  - template
                  - verdict
                  type: object
                maxItems: 3
                type: array
                x-kubernetes-list-map-keys:
                - role
                x-kubernetes-list-type: map
              cluster:
                description: Cluster is the name by which Temporal knows this cluster.
                  It begins the IDs of the Rollout's workflows.
                type: string
              conditions:
                description: Conditions are Ready, Reconciling, Stalled, Verified
                  and Recorded.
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
              config:
                description: Config describes the objects in spec.config, and their
                  copies.
                properties:
                  changedAt:
                    description: ChangedAt is when that template, the list, or the
                      content of a listed object last changed.
                    format: date-time
                    type: string
                  lost:
                    description: Lost lists the contents whose copy has been deleted
                      and cannot be made again.
                    items:
                      description: ConfigVersion is one content of a ConfigMap or
                        a Secret.
                      properties:
                        kind:
                          description: Kind is the object's kind.
                          enum:
                          - ConfigMap
                          - Secret
                          type: string
                        name:
                          description: Name is the object's name.
                          type: string
                        version:
                          description: |-
                            Version identifies the content, whose copy is named NAME-sluice-VERSION. It is "absent" if the object does not exist.
                            The version of a Secret is not derived from its content.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  message:
                    description: Message describes that problem, and its fix.
                    type: string
                  objects:
                    description: Objects has an entry for each listed object.
                    items:
                      description: ObservedConfig is a listed object as Sluice last
                        read it.
                      properties:
                        kind:
                          description: Kind is the object's kind.
                          enum:
                          - ConfigMap
                          - Secret
                          type: string
                        name:
                          description: Name is the object's name.
                          type: string
                        resourceVersion:
                          description: ResourceVersion is the one that had this content.
                          type: string
                        since:
                          description: Since is when Sluice first saw this content
                            in the object.
                          format: date-time
                          type: string
                        version:
                          description: |-
                            Version identifies the content, whose copy is named NAME-sluice-VERSION. It is "absent" if the object does not exist.
                            The version of a Secret is not derived from its content.
                          type: string
                      required:
                      - kind
                      - name
                      - since
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  reason:
                    description: Reason says in one word what is in the way, if anything
                      is.
                    type: string
                  settled:
                    description: Settled is true once the pod template names the copies
                      that it should. No release begins before that.
                    type: boolean
                  template:
                    description: Template is a digest of the pod template, without
                      the label and the annotation that name the copies.
                    type: string
                required:
                - changedAt
                type: object
              confirmation:
                description: Confirmation is the proxies' answer to the last routing
                  change.
                properties:
                  confirmed:
                    description: Confirmed is the number of proxies that have confirmed.
                    format: int32
                    type: integer
                  evidence:
                    description: |-
                      Evidence is the weakest kind of evidence behind the result. Probe: each proxy was asked. Sync: each answered
                      Sluice's push of its configuration. xDS: the clients acknowledged the change. Report: a control plane counted
                      the proxies that have it. Settle: Sluice waits for a fixed time instead of an answer. PodCount: there is no
                      route, so pod counts set the share of traffic.
                    type: string
                  expected:
                    description: Expected is the number of proxies that must confirm.
                    format: int32
                    type: integer
                  lagging:
                    description: Lagging names up to 16 of the proxies that have not
                      confirmed.
                    items:
                      description: LaggingProxy is a proxy that has not confirmed.
                      properties:
                        detail:
                          description: Detail says what the proxy answered, or why
                            it has not confirmed.
                          type: string
                        name:
                          description: Name is the proxy's pod or address.
                          type: string
                      required:
                      - detail
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  message:
                    description: Message describes the result.
                    type: string
                  reason:
                    description: Reason is the cause of the result, in one word.
                    type: string
                  result:
                    description: |-
                      Result is Confirmed when every expected proxy has applied the change, Pending while some have not, and
                      Rejected when the change was refused. It is Unverifiable when some proxies cannot be asked and none of the
                      others is lagging.
                    enum:
                    - Confirmed
                    - Pending
                    - Rejected
                    - Unverifiable
                    type: string
                  since:
                    description: Since is the time at which this change first had
                      this result.
                    format: date-time
                    type: string
                required:
                - confirmed
                - expected
                - message
                - reason
                - result
                - since
                type: object
              confirmedWeight:
                description: |-
                  ConfirmedWeight is the percentage that the proxies last confirmed. Without a
                  route, it is the canary's share of the ready pods.
                format: int32
                type: integer
              defaults:
                description: |-
                  Defaults is a copy of the spec.defaults of the ReleasePolicies that cover the Rollout.
                  If the Rollout has no steps of its own and no policy gives any, the last default steps stay here.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              draining:
                description: Draining lists the revisions whose pods get no new requests,
                  and keep running to finish those that they have. Each is listed
                  until its pods have been deleted.
                items:
                  description: Drain is the pods of one revision that drain in the
                    background.
                  properties:
                    podTemplateHash:
                      description: PodTemplateHash is the pod-template-hash label
                        of its pods or, for a StatefulSet, their controller-revision-hash.
                      type: string
                    revision:
                      description: Revision is the name of the ControllerRevision.
                      type: string
                    since:
                      description: Since is when the last request may have been routed
                        to them.
                      format: date-time
                      type: string
                    until:
                      description: Until is when they are deleted.
                      format: date-time
                      type: string
                  required:
                  - podTemplateHash
                  - revision
                  - since
                  - until
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              fleet:
                description: Fleet is the record of the Fleet that spec.fleet names.
                properties:
                  backSince:
                    description: BackSince is when the worker could reach Temporal
                      again after that.
                    format: date-time
                    type: string
                  cause:
                    description: Cause says why it failed.
                    type: string
                  cutOff:
                    description: CutOff is true from when the worker may have missed
                      an order until the hub has been heard again.
                    type: boolean
                  edited:
                    description: Edited is true while the workload's pod template
                      is not the one that its version has arrived with.
                    type: boolean
                  fleet:
                    description: Fleet is the one that this record is about.
                    properties:
                      cluster:
                        description: 'Cluster is the hub: the cluster that has the
                          Fleet. The default is this one.'
                        maxLength: 32
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      name:
                        description: Name is the Fleet's name.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an object''s name: lower-case letters,
                            digits, ''-'' and ''.'', with no namespace'
                          rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      namespace:
                        description: Namespace is the Fleet's namespace. The default
                          is the Rollout's.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  observedEpoch:
                    description: ObservedEpoch is the epoch of the order that the
                      rest of the status describes.
                    format: int64
                    type: integer
                  order:
                    description: Order is the hub's last order.
                    properties:
                      action:
                        description: Action is Hold, Release, Halt, AwaitRevert or
                          Revert.
                        type: string
                      cause:
                        description: Cause says why the release was halted or reverted.
                        type: string
                      epoch:
                        description: Epoch rises with each order of the hub.
                        format: int64
                        type: integer
                      pause:
                        description: Pause keeps the canary at its weight.
                        type: boolean
                      previous:
                        description: Previous is the Fleet's stable version from before
                          that release.
                        type: string
                      promoteStep:
                        description: PromoteStep ends the wait for promotion at the
                          step with this number.
                        format: int32
                        type: integer
                      release:
                        description: Release is the number of the Fleet's release,
                          or 0 before the first.
                        format: int64
                        type: integer
                      version:
                        description: Version is the version of that release.
                        type: string
                    required:
                    - action
                    - epoch
                    type: object
                  problem:
                    description: Problem is the hub's answer if the Fleet does not
                      exist, or does not list this Rollout.
                    type: string
                  promotedAt:
                    description: PromotedAt is when the release of the order's version
                      succeeded.
                    format: date-time
                    type: string
                  replaced:
                    description: Replaced is the revision to which a revert goes back.
                      It is set while the order's version is stable in its place.
                    type: string
                  result:
                    description: Result is Unchanged, Promoted, Failed or Stopped,
                      once the order's version has had its turn.
                    type: string
                  unavailableSince:
                    description: UnavailableSince is set while that version has been
                      promoted and has no ready pod.
                    format: date-time
                    type: string
                  unavailableTooLong:
                    description: UnavailableTooLong is true once that has lasted for
                      the workload's progress deadline.
                    type: boolean
                  version:
                    description: Version is the value of the workload's label sluice.dev/version.
                    type: string
                  versions:
                    description: Versions lists the last values of that label in the
                      order of their first arrival, each with its revision.
                    items:
                      description: VersionRevision ties a version to the revision
                        that arrived with it.
                      properties:
                        revision:
                          description: Revision is empty until the rest of the change
                            has had time to arrive.
                          type: string
                        since:
                          description: Since is when the version arrived.
                          format: date-time
                          type: string
                        version:
                          description: Version is the label's value.
                          type: string
                      required:
                      - since
                      - version
                      type: object
                    maxItems: 12
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - fleet
                type: object
              hold:
                description: Hold says how the workload is kept from rolling a new
                  template by itself.
                properties:
                  enforced:
                    description: Enforced is false when no admission policy keeps
                      others from unpausing it.
                    type: boolean
                  mode:
                    description: |-
                      Mode is OnChange when the Deployment is paused only from a template change
                      to the end of its release, and Always when it is also paused between releases.
                    enum:
                    - OnChange
                    - Always
                    type: string
                  policies:
                    description: |-
                      Policies is a digest of the policy bindings at the time. When they change,
                      Sluice checks again.
                    type: string
                required:
                - enforced
                - mode
                type: object
              judgement:
                description: Judgement is what the judge has read from the counters
                  during the current or last release.
                properties:
                  against:
                    description: Against is the evidence that the canary is worse,
                      from the first judge step on.
                    items:
                      description: Signal is the evidence about one way in which requests
                        can go badly.
                      properties:
                        boundMillis:
                          description: BoundMillis is the duration, in milliseconds,
                            above which a request is slow.
                          format: int64
                          type: integer
                        counts:
                          description: Counts are the requests behind the evidence.
                            For evidence against the canary, they are those since
                            it last looked fine.
                          properties:
                            canary:
                              description: Canary counts the canary's requests.
                              properties:
                                bad:
                                  description: Bad is how many of those have failed
                                    or, for a latency signal, were slower than its
                                    bound.
                                  format: int64
                                  type: integer
                                requests:
                                  description: Requests is how many have finished.
                                  format: int64
                                  type: integer
                              required:
                              - bad
                              - requests
                              type: object
                            stable:
                              description: Stable counts the stable side's requests.
                              properties:
                                bad:
                                  description: Bad is how many of those have failed
                                    or, for a latency signal, were slower than its
                                    bound.
                                  format: int64
                                  type: integer
                                requests:
                                  description: Requests is how many have finished.
                                  format: int64
                                  type: integer
                              required:
                              - bad
                              - requests
                              type: object
                          required:
                          - canary
                          - stable
                          type: object
                        kind:
                          description: Kind is Errors, Latency, or Unfinished for
                            requests that never end.
                          type: string
                        logEvidence:
                          description: LogEvidence is the natural logarithm of the
                            evidence, for each size of difference that the judge looks
                            for.
                          items:
                            type: number
                          maxItems: 4
                          type: array
                          x-kubernetes-list-type: atomic
                        windows:
                          description: Windows is how many groups of requests have
                            been weighed.
                          format: int64
                          type: integer
                      type: object
                    maxItems: 18
                    type: array
                    x-kubernetes-list-type: atomic
                  attempt:
                    description: Attempt is 1, or 2 once the canary's pods have been
                      replaced. The counts and the evidence begin again then.
                    format: int32
                    type: integer
                  checkpoint:
                    description: |-
                      Checkpoint counts the writes of this record. A worker that finds another number than it expects drops what it has
                      counted since, so that no request counts twice.
                    format: int64
                    type: integer
                  errors:
                    description: Errors counts the requests of both sides since the
                      canary first had a weight, and those that have failed.
                    properties:
                      canary:
                        description: Canary counts the canary's requests.
                        properties:
                          bad:
                            description: Bad is how many of those have failed or,
                              for a latency signal, were slower than its bound.
                            format: int64
                            type: integer
                          requests:
                            description: Requests is how many have finished.
                            format: int64
                            type: integer
                        required:
                        - bad
                        - requests
                        type: object
                      stable:
                        description: Stable counts the stable side's requests.
                        properties:
                          bad:
                            description: Bad is how many of those have failed or,
                              for a latency signal, were slower than its bound.
                            format: int64
                            type: integer
                          requests:
                            description: Requests is how many have finished.
                            format: int64
                            type: integer
                        required:
                        - bad
                        - requests
                        type: object
                    required:
                    - canary
                    - stable
                    type: object
                  looked:
                    description: Looked is true once the counters have been read a
                      few seconds after the proxies first confirmed a weight.
                    type: boolean
                  notWatched:
                    description: NotWatched says why no counters are read, if none
                      are. The tripwire cannot abort the release then.
                    type: string
                  notes:
                    description: Notes say which requests the counts miss, and which
                      they include although only one side gets them.
                    items:
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  release:
                    description: Release is the ID of the release.
                    type: string
                  round:
                    description: Round is the evidence that the canary is fine, in
                      the current or last judge step.
                    properties:
                      elapsedMillis:
                        description: ElapsedMillis is how long a worker has been judging
                          it.
                        format: int64
                        type: integer
                      for:
                        description: For is the evidence that the canary is fine.
                        items:
                          description: Signal is the evidence about one way in which
                            requests can go badly.
                          properties:
                            boundMillis:
                              description: BoundMillis is the duration, in milliseconds,
                                above which a request is slow.
                              format: int64
                              type: integer
                            counts:
                              description: Counts are the requests behind the evidence.
                                For evidence against the canary, they are those since
                                it last looked fine.
                              properties:
                                canary:
                                  description: Canary counts the canary's requests.
                                  properties:
                                    bad:
                                      description: Bad is how many of those have failed
                                        or, for a latency signal, were slower than
                                        its bound.
                                      format: int64
                                      type: integer
                                    requests:
                                      description: Requests is how many have finished.
                                      format: int64
                                      type: integer
                                  required:
                                  - bad
                                  - requests
                                  type: object
                                stable:
                                  description: Stable counts the stable side's requests.
                                  properties:
                                    bad:
                                      description: Bad is how many of those have failed
                                        or, for a latency signal, were slower than
                                        its bound.
                                      format: int64
                                      type: integer
                                    requests:
                                      description: Requests is how many have finished.
                                      format: int64
                                      type: integer
                                  required:
                                  - bad
                                  - requests
                                  type: object
                              required:
                              - canary
                              - stable
                              type: object
                            kind:
                              description: Kind is Errors, Latency, or Unfinished
                                for requests that never end.
                              type: string
                            logEvidence:
                              description: LogEvidence is the natural logarithm of
                                the evidence, for each size of difference that the
                                judge looks for.
                              items:
                                type: number
                              maxItems: 4
                              type: array
                              x-kubernetes-list-type: atomic
                            windows:
                              description: Windows is how many groups of requests
                                have been weighed.
                              format: int64
                              type: integer
                          type: object
                        maxItems: 18
                        type: array
                        x-kubernetes-list-type: atomic
                      stage:
                        description: Stage is the release's stage.
                        type: string
                      step:
                        description: Step is the number of the release's step.
                        format: int32
                        type: integer
                    required:
                    - elapsedMillis
                    - stage
                    - step
                    type: object
                  source:
                    description: Source says whose counters are read.
                    type: string
                  tripwire:
                    description: Tripwire is the tripwire's evidence.
                    properties:
                      boundMillis:
                        description: BoundMillis is the duration, in milliseconds,
                          above which a request is slow.
                        format: int64
                        type: integer
                      counts:
                        description: Counts are the requests behind the evidence.
                          For evidence against the canary, they are those since it
                          last looked fine.
                        properties:
                          canary:
                            description: Canary counts the canary's requests.
                            properties:
                              bad:
                                description: Bad is how many of those have failed
                                  or, for a latency signal, were slower than its bound.
                                format: int64
                                type: integer
                              requests:
                                description: Requests is how many have finished.
                                format: int64
                                type: integer
                            required:
                            - bad
                            - requests
                            type: object
                          stable:
                            description: Stable counts the stable side's requests.
                            properties:
                              bad:
                                description: Bad is how many of those have failed
                                  or, for a latency signal, were slower than its bound.
                                format: int64
                                type: integer
                              requests:
                                description: Requests is how many have finished.
                                format: int64
                                type: integer
                            required:
                            - bad
                            - requests
                            type: object
                        required:
                        - canary
                        - stable
                        type: object
                      kind:
                        description: Kind is Errors, Latency, or Unfinished for requests
                          that never end.
                        type: string
                      logEvidence:
                        description: LogEvidence is the natural logarithm of the evidence,
                          for each size of difference that the judge looks for.
                        items:
                          type: number
                        maxItems: 4
                        type: array
                        x-kubernetes-list-type: atomic
                      windows:
                        description: Windows is how many groups of requests have been
                          weighed.
                        format: int64
                        type: integer
                    type: object
                  verdict:
                    description: Verdict is the latest verdict.
                    properties:
                      message:
                        description: Message gives the counts.
                        type: string
                      result:
                        description: Result is Passed, Undecided, BothFail, Worse
                          or Tripped.
                        type: string
                      stage:
                        description: Stage is the stage at which it was reached.
                        type: string
                      step:
                        description: Step is the number of the step at which it was
                          reached.
                        format: int32
                        type: integer
                    required:
                    - message
                    - result
                    - stage
                    - step
                    type: object
                required:
                - attempt
                - checkpoint
                - release
                type: object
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
                description: Message says what is happening, or what is in the way.
                type: string
              observedControl:
                description: ObservedControl is a copy of spec.control from when the
                  log was last brought up to date.
                properties:
                  abort:
                    description: Abort sends all traffic back to the stable pods.
                    type: boolean
                  force:
                    description: Force deletes an aborted canary's pods without waiting
                      for proxies that do not answer.
                    type: boolean
                  log:
                    description: |-
                      Log says who made the last of these requests, when and why. The worker copies it to status.log.
                      An entry with the action Override is itself the request to release its revision despite the ReleasePolicies.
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
                    description: Pause stops the release at its current weight.
                    type: boolean
                  promoteFull:
                    description: PromoteFull skips the remaining steps. The release
                      still waits for ready pods and for the proxies.
                    type: boolean
                  promoteStep:
                    description: PromoteStep ends the pause step, or the undecided
                      judge step, with this number, counted from 1, and no other.
                    format: int32
                    minimum: 1
                    type: integer
                  release:
                    description: Release is the release's ID, from status.release.id,
                      or "none" before the first.
                    maxLength: 64
                    minLength: 1
                    type: string
                  retry:
                    description: Retry releases the aborted revision again.
                    type: boolean
                  undoTo:
                    description: |-
                      UndoTo names a revision. If the release after this one is of that revision,
                      and it was once stable and has not been undone since, it runs only the weight steps.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        ''-'' and ''.'', with no namespace'
                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  waive:
                    description: Waive lists the inconclusive checks that the release
                      may continue without.
                    items:
                      description: Waiver names a check that a person has waived.
                      properties:
                        check:
                          description: Check is the check's name.
                          maxLength: 40
                          type: string
                        role:
                          description: Role says whether the check belongs to that
                            step's analysis or to the one in the background.
                          enum:
                          - Step
                          - Background
                          type: string
                        step:
                          description: Step is the step at which the check blocked
                            the release.
                          format: int32
                          minimum: 0
                          type: integer
                      required:
                      - check
                      - role
                      - step
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - release
                type: object
                x-kubernetes-validations:
                - message: force applies only together with abort
                  rule: '!self.?force.orValue(false) || self.?abort.orValue(false)'
              observedGeneration:
                description: ObservedGeneration is the generation of the Rollout that
                  this status describes.
                format: int64
                type: integer
              observedTemplate:
                description: ObservedTemplate is a digest of the pod template that
                  this status describes.
                type: string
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
                description: Phase sums the Rollout up.
                enum:
                - Healthy
                - Progressing
                - Paused
                - Aborting
                - Aborted
                - Stalled
                type: string
              phaseSince:
                description: PhaseSince is when the Rollout entered that phase.
                format: date-time
                type: string
              pinRepair:
                description: PinRepair is set from when another writer has broken
                  a pin until the proxies have confirmed its repair. The pods that
                  the pin hides keep running until then.
                enum:
                - AwaitingEndpoints
                - AwaitingProxies
                type: string
              pinRepairs:
                description: PinRepairs counts the pins that have been repaired.
                format: int32
                type: integer
              pods:
                description: Pods counts the pods of both sides during a release.
                properties:
                  canaryHigh:
                    description: CanaryHigh is the highest number of available pods
                      that the canary has had since it began to lack pods.
                    format: int32
                    type: integer
                  canaryReady:
                    description: CanaryReady is the number of available canary pods.
                    format: int32
                    type: integer
                  canaryWanted:
                    description: CanaryWanted is how many pods the canary is to have
                      now.
                    format: int32
                    type: integer
                  pullFailingSince:
                    description: PullFailingSince is since when some pod of the canary
                      has been unable to pull an image.
                    format: date-time
                    type: string
                  shortSince:
                    description: ShortSince is when the canary reached that number.
                      It is set while the canary lacks pods, and the progress deadline
                      counts from it.
                    format: date-time
                    type: string
                  stableReady:
                    description: StableReady is the number of available pods of the
                      revision being replaced.
                    format: int32
                    type: integer
                  stableWanted:
                    description: StableWanted is how many pods that revision is to
                      have now.
                    format: int32
                    type: integer
                required:
                - canaryReady
                - canaryWanted
                - stableReady
                type: object
              previousRevision:
                description: PreviousRevision is the revision that was stable before,
                  to which `sluice undo` goes back. It is empty after an undo.
                type: string
              release:
                description: Release is the release under way, or the record of the
                  last one.
                properties:
                  analysis:
                    description: Analysis is the Rollout's analysis as it was when
                      the first step began.
                    properties:
                      afterPromotion:
                        description: |-
                          AfterPromotion is an analysis that starts when the release ends, and runs until it has passed or the standby has ended.
                          If it fails, the release is undone.
                        properties:
                          args:
                            additionalProperties:
                              description: ArgumentValue is the value of an argument.
                                It is shown in status, so it must not be a secret.
                              maxLength: 1024
                              type: string
                            description: Args are the values of the template's arguments,
                              by name.
                            maxProperties: 16
                            type: object
                          template:
                            description: Template is the name of the AnalysisTemplate.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be an object''s name: lower-case letters,
                                digits, ''-'' and ''.'', with no namespace'
                              rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        required:
                        - template
                        type: object
                      background:
                        description: Background is an analysis that runs for as long
                          as the canary has traffic. It must pass before the release
                          is committed.
                        properties:
                          args:
                            additionalProperties:
                              description: ArgumentValue is the value of an argument.
                                It is shown in status, so it must not be a secret.
                              maxLength: 1024
                              type: string
                            description: Args are the values of the template's arguments,
                              by name.
                            maxProperties: 16
                            type: object
                          template:
                            description: Template is the name of the AnalysisTemplate.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be an object''s name: lower-case letters,
                                digits, ''-'' and ''.'', with no namespace'
                              rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        required:
                        - template
                        type: object
                    type: object
                  carried:
                    description: Carried is the traffic that the canary really gets.
                      It is set while either side has too few ready pods for the step's
                      weight.
                    properties:
                      mirror:
                        description: Mirror is the percentage of requests of which
                          it gets a copy.
                        format: int32
                        type: integer
                      noCanaryPod:
                        description: NoCanaryPod is true while the stable pods answer
                          the matching requests too.
                        type: boolean
                      weight:
                        description: Weight is the canary's percentage of the requests.
                        format: int32
                        type: integer
                    required:
                    - weight
                    type: object
                  committed:
                    description: Committed is true once the canary has all the traffic,
                      and the release can no longer be aborted.
                    type: boolean
                  fleetRelease:
                    description: FleetRelease is the number of the Fleet's release
                      that has ordered this one, if one has.
                    format: int64
                    type: integer
                  from:
                    description: From is the revision that was stable when the release
                      began.
                    properties:
                      podTemplateHash:
                        description: PodTemplateHash is the pod-template-hash label
                          of its pods or, for a StatefulSet, their controller-revision-hash.
                        type: string
                      revision:
                        description: Revision is the name of the ControllerRevision.
                        type: string
                    required:
                    - podTemplateHash
                    - revision
                    type: object
                  id:
                    description: 'ID names the release: the start of the Rollout''s
                      UID, and Number.'
                    maxLength: 64
                    type: string
                  install:
                    description: Install is true for the release that gives the pods
                      of a new workload their copies of the configuration. It runs
                      no steps.
                    type: boolean
                  joined:
                    description: Joined is true once the shared TrafficRouting's strategy
                      has been asked for.
                    type: boolean
                  move:
                    description: Move is set while some pods of one side make room
                      for the other side's.
                    properties:
                      from:
                        description: From is the side that loses the pods.
                        properties:
                          podTemplateHash:
                            description: PodTemplateHash is the pod-template-hash
                              label of its pods or, for a StatefulSet, their controller-revision-hash.
                            type: string
                          revision:
                            description: Revision is the name of the ControllerRevision.
                            type: string
                        required:
                        - podTemplateHash
                        - revision
                        type: object
                      phase:
                        description: Phase is Shifting, Unlisting, Witnessing, Confirming,
                          Draining or Deleting, in that order.
                        type: string
                      pods:
                        description: Pods are the ones that go.
                        items:
                          description: PodRef names a pod.
                          properties:
                            name:
                              description: Name is the pod's name.
                              type: string
                            uid:
                              description: UID distinguishes it from a later pod of
                                the same name.
                              type: string
                          required:
                          - name
                          - uid
                          type: object
                        maxItems: 250
                        type: array
                        x-kubernetes-list-type: atomic
                      replicas:
                        description: Replicas is how many pods the side has afterwards.
                        format: int32
                        type: integer
                      since:
                        description: Since is when the phase began.
                        format: date-time
                        type: string
                    required:
                    - from
                    - phase
                    - replicas
                    - since
                    type: object
                  moves:
                    description: Moves counts the moves that have begun.
                    format: int32
                    type: integer
                  number:
                    description: Number counts this Rollout's releases from 1.
                    format: int64
                    type: integer
                  outcome:
                    description: Outcome is Succeeded, Aborted or Superseded, once
                      the release has finished.
                    type: string
                  overlapped:
                    description: Overlapped is true once a Service may have selected
                      the old and the new pods together, for such a load balancer.
                    type: boolean
                  pinLabel:
                    description: PinLabel is the pod label that the Services are pinned
                      by, while that is not the usual one for the kind of workload.
                    type: string
                  preflight:
                    description: Preflight is the result of trying the release's queries,
                      which happens before any pod starts.
                    properties:
                      at:
                        description: At is when they were last tried.
                        format: date-time
                        type: string
                      digest:
                        description: Digest identifies the templates that are tried.
                        type: string
                      failure:
                        description: Failure says which query failed then, if one
                          did.
                        type: string
                      refused:
                        description: Refused is true if the source rejected that query,
                          and false if it did not answer.
                        type: boolean
                    required:
                    - digest
                    type: object
                  registeredPods:
                    description: RegisteredPods is how many of the canary's pods have
                      had that time.
                    format: int32
                    type: integer
                  registeringSince:
                    description: RegisteringSince is when a load balancer's time to
                      find new pods healthy began, while the release waits for that.
                    format: date-time
                    type: string
                  replicas:
                    description: Replicas is the workload's replica count when the
                      release began.
                    format: int32
                    type: integer
                  restart:
                    description: Restart is set once the judge has found the canary
                      worse, and its pods are replaced for a second attempt.
                    properties:
                      weight:
                        description: Weight is what the canary had then, and gets
                          again with its new pods.
                        format: int32
                        type: integer
                    required:
                    - weight
                    type: object
                  reverses:
                    description: |-
                      Reverses is set on an undo that Sluice has started by itself, and says why. The workload keeps
                      its template, which then counts as aborted.
                    type: string
                  routed:
                    description: Routed is true once the canary may have appeared
                      in a route.
                    type: boolean
                  routedStep:
                    description: RoutedStep is the last step whose routing has been
                      asked for.
                    format: int32
                    type: integer
                  shrunk:
                    description: Shrunk is true once the stable side has had to give
                      up pods, to make room for the canary's.
                    type: boolean
                  since:
                    description: Since is when the stage's clock started.
                    format: date-time
                    type: string
                  stage:
                    description: |-
                      Stage is where the release stands: Preparing, Connecting, Joining, Scaling,
                      Shifting, Judging, Analysing, Pausing, Suspending, Stopping, Restarting, Reconnecting, Resuming, Rejudging,
                      Registering, Switching, HandingOver, Withdrawing, Draining, Retiring, Refilling,
                      Returning, Restoring, CleaningUp or Finished.
                    type: string
                  startedAt:
                    description: StartedAt is when the release began.
                    format: date-time
                    type: string
                  step:
                    description: |-
                      Step is the current step, counted from 1. It is 0 before the first, and one
                      more than the number of steps for the final step to 100%.
                    format: int32
                    type: integer
                  steps:
                    description: Steps are the Rollout's steps as they were when the
                      first of them began.
                    items:
                      description: Step is one step of a release.
                      properties:
                        analysis:
                          description: Analysis runs checks once the proxies have
                            confirmed the earlier steps. A failure aborts the release.
                          properties:
                            args:
                              additionalProperties:
                                description: ArgumentValue is the value of an argument.
                                  It is shown in status, so it must not be a secret.
                                maxLength: 1024
                                type: string
                              description: Args are the values of the template's arguments,
                                by name.
                              maxProperties: 16
                              type: object
                            template:
                              description: Template is the name of the AnalysisTemplate.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: 'must be an object''s name: lower-case letters,
                                  digits, ''-'' and ''.'', with no namespace'
                                rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                          required:
                          - template
                          type: object
                        judge:
                          description: |-
                            Judge compares the canary's errors and latency with the stable side's, and ends as soon as the evidence is enough.
                            Write it as `judge: {}`, after a weight from 1 to 99.
                          type: object
                        match:
                          description: |-
                            Match sends a request to the canary, whatever the weight, if any entry fits it.
                            It lasts until another match replaces it; an empty list ends it.
                          items:
                            description: Match chooses requests. A request must meet
                              all of its conditions.
                            minProperties: 1
                            properties:
                              cookies:
                                description: Cookies are cookies that the request
                                  must have.
                                items:
                                  description: NamedValue is a header or a cookie.
                                  properties:
                                    name:
                                      description: Name is the name of the header,
                                        cookie or query parameter.
                                      maxLength: 256
                                      pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                      type: string
                                    value:
                                      description: Value is its value, in printable
                                        ASCII.
                                      maxLength: 256
                                      pattern: ^[!-~]([ -~]*[!-~])?$
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                maxItems: 3
                                minItems: 1
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              headers:
                                description: Headers are the headers, or the gRPC
                                  metadata, that the request must have.
                                items:
                                  description: ValueMatch is a test of a header or
                                    a query parameter.
                                  properties:
                                    name:
                                      description: Name is the name of the header,
                                        cookie or query parameter.
                                      maxLength: 256
                                      pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                      type: string
                                    type:
                                      default: Exact
                                      description: |-
                                        Type says how the value is compared: Exact, or RegularExpression for an RE2 expression that must match the
                                        whole value.
                                      enum:
                                      - Exact
                                      - RegularExpression
                                      type: string
                                    value:
                                      description: Value is its value, in printable
                                        ASCII.
                                      maxLength: 256
                                      pattern: ^[!-~]([ -~]*[!-~])?$
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                maxItems: 8
                                minItems: 1
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              path:
                                description: Path is the path that the request must
                                  have. The path of a gRPC call is /package.Service/Method.
                                properties:
                                  type:
                                    default: PathPrefix
                                    description: |-
                                      Type says how the path is compared: Exact, or PathPrefix for a prefix of whole segments. The prefix /a matches
                                      /a/b, but not /ab.
                                    enum:
                                    - Exact
                                    - PathPrefix
                                    type: string
                                  value:
                                    description: Value is the path, starting with
                                      a slash.
                                    maxLength: 256
                                    pattern: ^/([-A-Za-z0-9._~!$&'()*+,;=:@/]|%[0-9a-fA-F]{2})*$
                                    type: string
                                required:
                                - value
                                type: object
                              queryParams:
                                description: QueryParams are the query parameters
                                  that the request must have.
                                items:
                                  description: ValueMatch is a test of a header or
                                    a query parameter.
                                  properties:
                                    name:
                                      description: Name is the name of the header,
                                        cookie or query parameter.
                                      maxLength: 256
                                      pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                      type: string
                                    type:
                                      default: Exact
                                      description: |-
                                        Type says how the value is compared: Exact, or RegularExpression for an RE2 expression that must match the
                                        whole value.
                                      enum:
                                      - Exact
                                      - RegularExpression
                                      type: string
                                    value:
                                      description: Value is its value, in printable
                                        ASCII.
                                      maxLength: 256
                                      pattern: ^[!-~]([ -~]*[!-~])?$
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                maxItems: 8
                                minItems: 1
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                            type: object
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        mirror:
                          description: |-
                            Mirror sends the canary copies of requests, whose answers are dropped. It lasts
                            until the next step that changes the routes.
                          properties:
                            percent:
                              default: 100
                              description: Percent is the percentage of requests to
                                copy. The canary is scaled for it first.
                              format: int32
                              maximum: 100
                              minimum: 0
                              type: integer
                          type: object
                        pause:
                          description: Pause waits for a time, or for `sluice promote`.
                          properties:
                            duration:
                              description: Duration is how long the canary must have
                                had its traffic. Without it, the release waits for
                                `sluice promote`.
                              maxLength: 24
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration with a unit, such as 500ms,
                                  30s, 5m or 1h30m
                                rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                          type: object
                        replicas:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            Replicas scales the canary before it gets traffic. It is a count, or a percentage of
                            the workload's replicas. The canary never has more pods than that, or than fit beside the stable pods.
                          maxLength: 16
                          pattern: ^(0|[1-9][0-9]*)%$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be a count from 0 to 1000000, or a percentage
                              from 0% to 100%
                            rule: 'type(self) in [int] ? (self >= 0 && self <= 1000000)
                              : (self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')))'
                        requestHeaderModifier:
                          description: |-
                            RequestHeaderModifier changes the headers of the requests that the canary gets. It lasts until
                            another replaces it, or until the final step to 100%.
                          properties:
                            add:
                              description: Add lists the headers to add. Any value
                                that the request already has is kept.
                              items:
                                description: NamedValue is a header or a cookie.
                                properties:
                                  name:
                                    description: Name is the name of the header, cookie
                                      or query parameter.
                                    maxLength: 256
                                    pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                    type: string
                                  value:
                                    description: Value is its value, in printable
                                      ASCII.
                                    maxLength: 256
                                    pattern: ^[!-~]([ -~]*[!-~])?$
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              maxItems: 8
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            remove:
                              description: Remove lists the names of the headers to
                                remove.
                              items:
                                description: Token is the name of a header, a cookie
                                  or a query parameter.
                                maxLength: 256
                                pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                type: string
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: set
                            set:
                              description: Set lists the headers to set. Each replaces
                                any value that the request already has.
                              items:
                                description: NamedValue is a header or a cookie.
                                properties:
                                  name:
                                    description: Name is the name of the header, cookie
                                      or query parameter.
                                    maxLength: 256
                                    pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                    type: string
                                  value:
                                    description: Value is its value, in printable
                                      ASCII.
                                    maxLength: 256
                                    pattern: ^[!-~]([ -~]*[!-~])?$
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              maxItems: 8
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                          type: object
                        weight:
                          description: |-
                            Weight is the percentage of requests that the canary gets. The canary is
                            scaled for it first, and the step ends when every proxy has confirmed it.
                          format: int32
                          maximum: 100
                          minimum: 0
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: 'a step takes exactly one of weight, match, mirror,
                          replicas, judge, analysis and pause, except that weight,
                          match and requestHeaderModifier go together; write `pause:
                          {}` to wait for promotion, and `judge: {}` for the judge'
                        rule: '(has(self.weight) || has(self.match) || has(self.requestHeaderModifier)
                          ? 1 : 0) + (has(self.mirror) ? 1 : 0) + (has(self.replicas)
                          ? 1 : 0) + (has(self.pause) ? 1 : 0) + (has(self.analysis)
                          ? 1 : 0) + (has(self.judge) ? 1 : 0) == 1'
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  stoppedAt:
                    description: StoppedAt is when the clock of a timed pause stopped,
                      while the canary lacks pods or traffic.
                    format: date-time
                    type: string
                  tally:
                    description: The proxies' confirmation or the judge's verdict
                      that ended the previous stage, if one did.
                    type: string
                  template:
                    description: Template is the digest of the pod template being
                      released.
                    type: string
                  to:
                    description: To is the revision being released.
                    properties:
                      podTemplateHash:
                        description: PodTemplateHash is the pod-template-hash label
                          of its pods or, for a StatefulSet, their controller-revision-hash.
                        type: string
                      revision:
                        description: Revision is the name of the ControllerRevision.
                        type: string
                    required:
                    - podTemplateHash
                    - revision
                    type: object
                  traffic:
                    description: Traffic is the Rollout's traffic as it was when the
                      release began.
                    properties:
                      routes:
                        description: |-
                          Routes are the routes that send requests to the Service. Sluice splits each of them during a release. No two
                          may have the same kind and name.
                        items:
                          description: RouteRef names a route.
                          properties:
                            kind:
                              default: HTTPRoute
                              description: Kind is the route's kind.
                              enum:
                              - HTTPRoute
                              - GRPCRoute
                              - VirtualService
                              - Ingress
                              - Mesh
                              type: string
                            name:
                              description: |-
                                Name is the route's name. Kind Mesh stands for the gRPC clients of Sluice's xDS server, and its name is the
                                name of their mesh, such as default.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: 'must be an object''s name: lower-case letters,
                                  digits, ''-'' and ''.'', with no namespace'
                                rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                            namespace:
                              description: |-
                                Namespace is the route's namespace, if it differs from this object's. The route's annotation
                                sluice.dev/allowed-namespaces must then list this object's namespace.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: an Ingress or a mesh cannot be in another namespace;
                              leave namespace out
                            rule: '!has(self.__namespace__) || !(self.kind in [''Ingress'',
                              ''Mesh''])'
                        maxItems: 16
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - kind
                        - name
                        x-kubernetes-list-type: map
                      service:
                        description: Service is the Service in front of the workload's
                          pods.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an object''s name: lower-case letters,
                            digits, ''-'' and ''.'', with no namespace'
                          rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    required:
                    - routes
                    - service
                    type: object
                  trafficRouting:
                    description: TrafficRouting is the shared TrafficRouting that
                      Traffic came from, if one did.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        ''-'' and ''.'', with no namespace'
                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  undo:
                    description: Undo is true for a return to a revision that was
                      once stable.
                    type: boolean
                  unwind:
                    description: Unwind is set once the release is being rolled back,
                      and says why.
                    properties:
                      message:
                        description: Message is the reason in words.
                        type: string
                      reason:
                        description: |-
                          Reason is AbortRequested, ConfirmTimeout, RouteRejected, AnalysisFailed, Tripwire, JudgedWorse, JudgeUndecided, PodFailed,
                          ProgressDeadlineExceeded, StalledTooLong, TemplateChanged, RolloutRemoved, WorkloadDeleted, HoldBypassed, Restored, FleetAborted or JoinedFleet.
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  verdicts:
                    description: Verdicts are the last verdicts of the judge that
                      the release has acted on, oldest first.
                    items:
                      description: JudgeVerdict is a result, with the counts that
                        it rests on.
                      properties:
                        message:
                          description: Message gives the counts.
                          type: string
                        result:
                          description: Result is Passed, Undecided, BothFail, Worse
                            or Tripped.
                          type: string
                        stage:
                          description: Stage is the stage at which it was reached.
                          type: string
                        step:
                          description: Step is the number of the step at which it
                            was reached.
                          format: int32
                          type: integer
                      required:
                      - message
                      - result
                      - stage
                      - step
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  version:
                    description: Version is the version that it has granted or, for
                      a revert, that it takes back.
                    type: string
                  waived:
                    description: Waived names the checks that a person has waived.
                    items:
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  witnessed:
                    description: |-
                      Witnessed is true when old pods keep running after the release, to drain or on standby. Sluice then
                      probes through a temporary Service to check that the proxies know the new endpoints.
                    type: boolean
                required:
                - from
                - id
                - number
                - replicas
                - since
                - stage
                - startedAt
                - step
                - template
                - to
                type: object
              requestedWeight:
                description: RequestedWeight is the percentage of requests that Sluice
                  has asked the proxies to send to the canary.
                format: int32
                type: integer
              stable:
                description: Stable is the revision that the workload runs between
                  releases.
                properties:
                  podTemplateHash:
                    description: PodTemplateHash is the pod-template-hash label of
                      its pods or, for a StatefulSet, their controller-revision-hash.
                    type: string
                  revision:
                    description: Revision is the name of the ControllerRevision.
                    type: string
                required:
                - podTemplateHash
                - revision
                type: object
              standby:
                description: Standby describes the old pods that are kept running
                  for a fast undo.
                properties:
                  podTemplateHash:
                    description: PodTemplateHash is the pod-template-hash label of
                      its pods or, for a StatefulSet, their controller-revision-hash.
                    type: string
                  replicas:
                    description: Replicas is how many there are.
                    format: int32
                    type: integer
                  revision:
                    description: Revision is the name of the ControllerRevision.
                    type: string
                  until:
                    description: Until is when they are deleted.
                    format: date-time
                    type: string
                required:
                - podTemplateHash
                - replicas
                - revision
                - until
                type: object
              step:
                description: Step is the release's position for display, such as 2/5.
                type: string
              temporalUI:
                description: TemporalUI is the page of the current or last release
                  in Temporal's UI. It is set if the worker knows the UI's address.
                type: string
              waiting:
                description: Waiting is set while a ReleasePolicy keeps a release
                  from starting.
                properties:
                  policy:
                    description: Policy names the ReleasePolicy.
                    type: string
                  queuedAt:
                    description: QueuedAt is set while only a cap is in the way.
                    format: date-time
                    type: string
                  revision:
                    description: Revision is the one that is to be released.
                    type: string
                  since:
                    description: Since is when the wait began, which decides the Rollout's
                      place in the queue.
                    format: date-time
                    type: string
                  until:
                    description: Until is the next time at which all windows and freezes
                      allow a start, while they do not.
                    format: date-time
                    type: string
                required:
                - policy
                - revision
                - since
                type: object
              warnings:
                description: Warnings are risks that do not stop a release.
                items:
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              workload:
                description: Workload is the adopted Deployment or StatefulSet.
                properties:
                  componentUID:
                    description: ComponentUID is the Component that applies it and
                      owns its revisions, if one does.
                    type: string
                  kind:
                    description: Kind is the workload's kind. If it is absent, the
                      workload is a Deployment.
                    type: string
                  name:
                    description: Name is the workload's name.
                    type: string
                  uid:
                    description: UID distinguishes it from a later workload of the
                      same name.
                    type: string
                required:
                - name
                - uid
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec.control.abort
          message: this release is committed, so it is too late to abort it; to go
            back, run `sluice undo`
          rule: '!(self.?spec.?control.?abort.orValue(false) && self.?status.?release.?committed.orValue(false)
            && !has(self.status.release.unwind) && self.spec.control.release == self.status.release.id)
            || (has(oldSelf.spec.control) && oldSelf.spec.control == self.spec.control)'
    served: true
    storage: true
    subresources:
      status: {}
