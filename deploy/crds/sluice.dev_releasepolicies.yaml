---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: releasepolicies.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: ReleasePolicy
    listKind: ReleasePolicyList
    plural: releasepolicies
    singular: releasepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.maxConcurrent
      name: Cap
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ReleasePolicy says when the Rollouts that it covers may start a release, and gives them shared defaults.
          It never delays an abort, an undo or a revert, and never stops a release under way. It is cluster-scoped.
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
            description: Spec says which Rollouts the policy covers, and what it asks
              of them.
            properties:
              defaults:
                description: Defaults fill in what a Rollout leaves out. No two policies
                  that cover a Rollout may give the same one.
                properties:
                  confirm:
                    description: Confirm fills in each field that a Rollout's spec.confirm
                      leaves out.
                    properties:
                      drain:
                        description: |-
                          Drain is how long pods stay after their last request was routed, and a release ends only after that.
                          Without it they stay for their terminationGracePeriodSeconds, and the release ends at once.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms,
                            30s, 5m or 1h30m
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
                        - message: must be a duration with a unit, such as 500ms,
                            30s, 5m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                      settle:
                        description: Settle is how long a change is given to reach
                          proxies that cannot be asked. The default is 30s.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms,
                            30s, 5m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                      timeout:
                        description: Timeout is how long a proxy may take to confirm
                          a change. The default is 10m.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - message: must be longer than zero
                          rule: self.matches('[1-9]')
                        - message: must be a duration with a unit, such as 500ms,
                            30s, 5m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    type: object
                  judge:
                    description: Judge fills in each field that a Rollout's spec.judge
                      leaves out. Errors and latency go together, and so do warmUp
                      and timeout.
                    properties:
                      errors:
                        description: Errors says how much more often the canary's
                          requests may fail. The default is 20 percent and 0.01 points.
                        properties:
                          ignore:
                            description: Ignore leaves this out of judge steps. It
                              has no effect on the tripwire.
                            type: boolean
                          percent:
                            description: Percent is the allowed increase, as a percentage
                              of the stable side's rate.
                            maximum: 10000
                            minimum: 0
                            type: number
                          points:
                            description: Points is a further allowed increase, in
                              percentage points.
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
                            description: Ignore leaves this out of judge steps. It
                              has no effect on the tripwire.
                            type: boolean
                          percent:
                            description: Percent is the allowed increase, as a percentage
                              of the stable side's rate.
                            maximum: 10000
                            minimum: 0
                            type: number
                          points:
                            description: Points is a further allowed increase, in
                              percentage points.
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
                            description: BasicAuth is a user name and a password to
                              send in the Authorization header.
                            properties:
                              password:
                                description: Password names the Secret that has the
                                  user's password.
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
                                        letters, digits, ''-'' and ''.'', with no
                                        namespace'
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
                            description: BearerToken names a Secret whose value is
                              sent as a bearer token in the Authorization header.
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
                          errors:
                            description: Errors selects the counters of the requests
                              that have failed.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          headers:
                            description: Headers are further headers to send with
                              the request.
                            items:
                              description: Header is a request header.
                              properties:
                                name:
                                  description: Name is the header's name.
                                  maxLength: 256
                                  pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                  type: string
                                secret:
                                  description: Secret names a Secret that has the
                                    header's value.
                                  properties:
                                    key:
                                      description: Key is the key of the value in
                                        the Secret.
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      type: string
                                    name:
                                      description: Name is the Secret's name.
                                      maxLength: 253
                                      type: string
                                      x-kubernetes-validations:
                                      - message: 'must be an object''s name: lower-case
                                          letters, digits, ''-'' and ''.'', with no
                                          namespace'
                                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                  required:
                                  - key
                                  - name
                                  type: object
                                value:
                                  description: Value is the header's value. It may
                                    contain variables.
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
                            description: Latency selects the buckets of a histogram
                              of the requests' durations, in seconds. Without it,
                              only errors are judged.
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
                                        letters, digits, ''-'' and ''.'', with no
                                        namespace'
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
                        - message: must be a duration with a unit, such as 500ms,
                            30s, 5m or 1h30m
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
                        - message: must be a duration with a unit, such as 500ms,
                            30s, 5m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    type: object
                    x-kubernetes-validations:
                    - message: timeout (5m by default) must be longer than warmUp
                        (30s by default)
                      rule: duration(self.?timeout.orValue('5m')) > duration(self.?warmUp.orValue('30s'))
                    - message: with both errors and latency ignored, a judge step
                        has nothing to compare; remove the step instead
                      rule: '!self.?errors.?ignore.orValue(false) || !self.?latency.?ignore.orValue(false)'
                  notify:
                    description: Notify is for a Rollout with no spec.notify. Its
                      Secrets are read in each Rollout's own namespace.
                    items:
                      description: Receiver is somewhere to send notifications.
                      properties:
                        events:
                          description: Events are those to send. The default is all.
                          items:
                            description: NoticeEvent is something that receivers can
                              be told of.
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
                          description: Type is Slack for an incoming webhook, Teams
                            for a workflow's, or Webhook for signed JSON.
                          enum:
                          - Slack
                          - Teams
                          - Webhook
                          type: string
                        url:
                          description: URL names the key of a Secret that holds the
                            address to POST to.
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
                      - message: a Webhook needs a signingKey, and the other types
                          take none
                        rule: (self.type == 'Webhook') == has(self.signingKey)
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  standby:
                    description: Standby is for a Rollout with a route and no spec.standby.
                    properties:
                      duration:
                        description: Duration is how long they stay after the promotion.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms,
                            30s, 5m or 1h30m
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
                    description: 'Steps are for a Rollout with no spec.steps. One
                      that wants no steps says `steps: []`.'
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
                type: object
              freezes:
                description: Freezes are periods in which no release starts, even
                  within a window.
                items:
                  description: Freeze is a period in which no release starts.
                  properties:
                    from:
                      description: From is when it begins, such as "2030-12-20T00:00:00Z".
                      format: date-time
                      type: string
                    reason:
                      description: Reason is shown in the status of each Rollout that
                        waits.
                      maxLength: 200
                      type: string
                    to:
                      description: To is when it ends.
                      format: date-time
                      type: string
                  required:
                  - from
                  - to
                  type: object
                  x-kubernetes-validations:
                  - message: to must be later than from
                    rule: self.from < self.to
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              maxConcurrent:
                description: MaxConcurrent is how many of the Rollouts may have a
                  release under way. The others wait, in the order of their arrival.
                format: int32
                maximum: 1000
                minimum: 1
                type: integer
              namespaceSelector:
                description: NamespaceSelector picks namespaces by their labels. The
                  default is all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              selector:
                description: Selector picks Rollouts by their own labels. The default
                  is all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              windows:
                description: Windows are the times at which a release may start. Without
                  any, it may start at any time.
                items:
                  description: Window is a time of the week at which releases may
                    start. It follows the zone's clock, also when that is changed.
                  properties:
                    days:
                      description: Days are those on which the window opens. The default
                        is every day.
                      items:
                        description: Weekday is a day of the week.
                        enum:
                        - Mon
                        - Tue
                        - Wed
                        - Thu
                        - Fri
                        - Sat
                        - Sun
                        type: string
                      maxItems: 7
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    from:
                      description: From is when it opens, such as "09:00".
                      maxLength: 5
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time from "00:00" to "24:00", in quotes
                          and with two digits for the hour
                        rule: self.matches('^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$')
                    to:
                      description: To is when it closes. A time before from is on
                        the next day.
                      maxLength: 5
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time from "00:00" to "24:00", in quotes
                          and with two digits for the hour
                        rule: self.matches('^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$')
                    zone:
                      description: Zone is the name of a time zone in the IANA database,
                        such as Europe/Berlin. The default is UTC.
                      maxLength: 64
                      type: string
                  required:
                  - from
                  - to
                  type: object
                  x-kubernetes-validations:
                  - message: 'from must differ from to, and be before 24:00; write
                      from: "00:00" and to: "24:00" for the whole day'
                    rule: self.from != self.to && self.from != '24:00'
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status says whether the policy is valid, and who has a place
              under its cap.
            properties:
              admitted:
                description: Admitted lists the Rollouts that have a place under maxConcurrent.
                  Each keeps it until its release has ended.
                items:
                  description: Admission is one Rollout's place under a cap.
                  properties:
                    name:
                      description: Name is the Rollout's name.
                      type: string
                    namespace:
                      description: Namespace is the Rollout's namespace.
                      type: string
                    queuedAt:
                      description: QueuedAt is the Rollout's status.waiting.queuedAt.
                        The place is good for that one wait.
                      format: date-time
                      type: string
                    uid:
                      description: UID distinguishes it from a later Rollout of the
                        same name.
                      type: string
                  required:
                  - name
                  - namespace
                  - queuedAt
                  - uid
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions are Ready and Stalled.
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
              observedGeneration:
                description: ObservedGeneration is the generation of the policy that
                  this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
