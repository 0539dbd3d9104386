---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: trafficroutings.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: TrafficRouting
    listKind: TrafficRoutingList
    plural: trafficroutings
    singular: trafficrouting
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.confirmation.result
      name: Result
      type: string
    - jsonPath: .status.confirmation.confirmed
      name: Confirmed
      type: integer
    - jsonPath: .status.confirmation.expected
      name: Expected
      type: integer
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
          TrafficRouting is the one writer of a set of routes, and the tally of their
          proxies' answers. A Rollout with spec.traffic creates its own; one that you
          write is shared by the Rollouts that name it in trafficRoutingRef. The object's
          UID and generation are the version that proxies confirm.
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
            description: Spec names the routes, and holds the releases' claims on
              them.
            properties:
              claims:
                description: |-
                  Claims are written by Rollouts, one for each Service being released. With
                  none, the routes are as their owner wrote them. Leave them out of your manifests.
                items:
                  description: Claim is one release's request for traffic.
                  properties:
                    canaryService:
                      description: CanaryService selects the canary's pods.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be an object''s name: lower-case letters, digits,
                          ''-'' and ''.'', with no namespace'
                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    matches:
                      description: Matches send a request to the canary if any one
                        of them fits it.
                      items:
                        description: Match fits a request that passes all of its tests.
                        minProperties: 1
                        properties:
                          cookies:
                            description: Cookies are cookies that the request must
                              have.
                            items:
                              description: NamedValue is a header or a cookie.
                              properties:
                                name:
                                  description: Name is its name.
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
                            description: Headers are tests of request headers, or
                              of gRPC metadata.
                            items:
                              description: ValueMatch is a test of a header or a query
                                parameter.
                              properties:
                                name:
                                  description: Name is its name.
                                  maxLength: 256
                                  pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                  type: string
                                type:
                                  default: Exact
                                  description: Type is Exact, or RegularExpression
                                    for an RE2 expression that must fit the whole
                                    value.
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
                            description: Path is a test of the path. For gRPC that
                              is /package.Service/Method.
                            properties:
                              type:
                                default: PathPrefix
                                description: Type is Exact, or PathPrefix for a prefix
                                  of whole segments.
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
                            description: QueryParams are tests of the query string.
                            items:
                              description: ValueMatch is a test of a header or a query
                                parameter.
                              properties:
                                name:
                                  description: Name is its name.
                                  maxLength: 256
                                  pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                  type: string
                                type:
                                  default: Exact
                                  description: Type is Exact, or RegularExpression
                                    for an RE2 expression that must fit the whole
                                    value.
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
                      description: Mirror is the percentage of requests of which the
                        canary gets a copy.
                      format: int32
                      maximum: 100
                      minimum: 0
                      type: integer
                    release:
                      description: Release is the ID of the Rollout's latest release.
                      maxLength: 64
                      type: string
                    repairs:
                      description: Repairs is the Rollout's count of repaired pins.
                        A new count asks for a new confirmation.
                      format: int32
                      type: integer
                    requestHeaderModifier:
                      description: RequestHeaderModifier marks the requests that the
                        canary answers.
                      properties:
                        add:
                          description: Add adds a value to headers.
                          items:
                            description: NamedValue is a header or a cookie.
                            properties:
                              name:
                                description: Name is its name.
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
                          description: Remove removes headers.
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
                          description: Set replaces headers.
                          items:
                            description: NamedValue is a header or a cookie.
                            properties:
                              name:
                                description: Name is its name.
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
                    rollout:
                      description: Rollout is the name of the Rollout that made the
                        claim.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be an object''s name: lower-case letters, digits,
                          ''-'' and ''.'', with no namespace'
                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    rolloutUID:
                      description: RolloutUID tells it from a later Rollout of the
                        same name.
                      type: string
                    routes:
                      description: Routes are the routes whose backends name the Service.
                        No two may have the same kind and name.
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
                              Name is the route's name. For kind Mesh, which stands for the clients of Sluice's
                              xDS server, it is the name of their mesh, such as default.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be an object''s name: lower-case letters,
                                digits, ''-'' and ''.'', with no namespace'
                              rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                          namespace:
                            description: |-
                              Namespace is the route's namespace, if not this one. The route must then name
                              this namespace in its annotation sluice.dev/allowed-namespaces.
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
                    state:
                      description: |-
                        State is Splitting to route by the weight and prove that proxies reach the
                        canary; Returning to route by it and prove that they reach the Service; or
                        Withdrawn to route as the user wrote, and prove that they do.
                      enum:
                      - Splitting
                      - Returning
                      - Withdrawn
                      type: string
                    subsets:
                      description: |-
                        Subsets are the Service's DestinationRule subsets that select the canary's pods.
                        A VirtualService's destination that names another subset is not split.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 256
                      type: array
                      x-kubernetes-list-type: atomic
                    weight:
                      description: Weight is the canary's percentage of the requests
                        that no match takes.
                      format: int32
                      maximum: 100
                      minimum: 0
                      type: integer
                    witnessService:
                      description: |-
                        WitnessService, for Returning, is to be reached in place of the Service. It was
                        made after the Service's endpoints changed.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be an object''s name: lower-case letters, digits,
                          ''-'' and ''.'', with no namespace'
                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  required:
                  - canaryService
                  - release
                  - rollout
                  - rolloutUID
                  - routes
                  - service
                  - state
                  type: object
                  x-kubernetes-validations:
                  - message: canaryService must differ from service
                    rule: self.service != self.canaryService
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - service
                x-kubernetes-list-type: map
              evidence:
                default: Strongest
                description: Evidence is Strongest to ask proxies wherever they can
                  be listed, or Settle never to ask.
                enum:
                - Strongest
                - Settle
                type: string
              settle:
                default: 30s
                description: |-
                  Settle is how long proxies that cannot be asked are given, when routes are restored
                  with no release left to wait for them.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be a duration with a unit, such as 500ms, 30s, 5m
                    or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
              strategy:
                description: |-
                  Strategy is how the requests of each Service reach its canary, for as long as it
                  has one. A change applies at once, and a higher weight once there are pods for it.
                properties:
                  matches:
                    description: Matches send a request to the canary if any one of
                      them fits it.
                    items:
                      description: Match fits a request that passes all of its tests.
                      minProperties: 1
                      properties:
                        cookies:
                          description: Cookies are cookies that the request must have.
                          items:
                            description: NamedValue is a header or a cookie.
                            properties:
                              name:
                                description: Name is its name.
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
                          description: Headers are tests of request headers, or of
                            gRPC metadata.
                          items:
                            description: ValueMatch is a test of a header or a query
                              parameter.
                            properties:
                              name:
                                description: Name is its name.
                                maxLength: 256
                                pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                type: string
                              type:
                                default: Exact
                                description: Type is Exact, or RegularExpression for
                                  an RE2 expression that must fit the whole value.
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
                          description: Path is a test of the path. For gRPC that is
                            /package.Service/Method.
                          properties:
                            type:
                              default: PathPrefix
                              description: Type is Exact, or PathPrefix for a prefix
                                of whole segments.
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
                          description: QueryParams are tests of the query string.
                          items:
                            description: ValueMatch is a test of a header or a query
                              parameter.
                            properties:
                              name:
                                description: Name is its name.
                                maxLength: 256
                                pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                type: string
                              type:
                                default: Exact
                                description: Type is Exact, or RegularExpression for
                                  an RE2 expression that must fit the whole value.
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
                  requestHeaderModifier:
                    description: RequestHeaderModifier marks the requests that the
                      canary answers.
                    properties:
                      add:
                        description: Add adds a value to headers.
                        items:
                          description: NamedValue is a header or a cookie.
                          properties:
                            name:
                              description: Name is its name.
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
                        description: Remove removes headers.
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
                        description: Set replaces headers.
                        items:
                          description: NamedValue is a header or a cookie.
                          properties:
                            name:
                              description: Name is its name.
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
                    description: Weight is the canary's percentage of the requests
                      that no match takes.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                type: object
              traffic:
                description: |-
                  Traffic lists the Services that may be split, each with its routes. A change
                  applies from a Service's next release.
                items:
                  description: Traffic is a Service and the routes that lead to it.
                  properties:
                    routes:
                      description: Routes are the routes whose backends name the Service.
                        No two may have the same kind and name.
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
                              Name is the route's name. For kind Mesh, which stands for the clients of Sluice's
                              xDS server, it is the name of their mesh, such as default.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be an object''s name: lower-case letters,
                                digits, ''-'' and ''.'', with no namespace'
                              rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                          namespace:
                            description: |-
                              Namespace is the route's namespace, if not this one. The route must then name
                              this namespace in its annotation sluice.dev/allowed-namespaces.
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
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - service
                x-kubernetes-list-type: map
            required:
            - traffic
            type: object
          status:
            default:
              message: No worker has looked at this TrafficRouting yet
              observedGeneration: -1
              phase: Initial
            description: Status is the tally for the current generation.
            properties:
              claims:
                description: Claims holds each claim's own tally, which is what its
                  release waits for.
                items:
                  description: ClaimStatus is the tally of one claim.
                  properties:
                    confirmation:
                      description: Confirmation is the proxies' answer.
                      properties:
                        confirmed:
                          description: Confirmed is the number of proxies that have
                            confirmed.
                          format: int32
                          type: integer
                        evidence:
                          description: |-
                            Evidence is the weakest evidence in the tally: Probe when each proxy was
                            asked, Sync for answers to a push, xDS for clients' acknowledgements, Report for a control plane's count,
                            Settle when time stands in for an answer, PodCount without a route.
                          type: string
                        expected:
                          description: Expected is the number of proxies that must.
                          format: int32
                          type: integer
                        lagging:
                          description: Lagging names the first of the proxies that
                            have not.
                          items:
                            description: LaggingProxy is a proxy that has not confirmed.
                            properties:
                              detail:
                                description: Detail is what it answered instead.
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
                          description: Message is the result in words.
                          type: string
                        reason:
                          description: Reason is the cause of the result, in one word.
                          type: string
                        result:
                          description: |-
                            Result is Confirmed when every expected proxy routes by the change, and
                            Unverifiable when some could not be asked and none of the others lags.
                          enum:
                          - Confirmed
                          - Pending
                          - Rejected
                          - Unverifiable
                          type: string
                        since:
                          description: Since is when this change first had this result.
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
                    digest:
                      description: Digest identifies what the claim asked for.
                      type: string
                    service:
                      description: Service is the claim's Service.
                      type: string
                  required:
                  - confirmation
                  - digest
                  - service
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - service
                x-kubernetes-list-type: map
              conditions:
                description: Conditions holds Reconciled, where xDS clients or reporters
                  follow this object.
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
              confirmation:
                description: Confirmation is the tally of all routes, while any is
                  split or being restored.
                properties:
                  confirmed:
                    description: Confirmed is the number of proxies that have confirmed.
                    format: int32
                    type: integer
                  evidence:
                    description: |-
                      Evidence is the weakest evidence in the tally: Probe when each proxy was
                      asked, Sync for answers to a push, xDS for clients' acknowledgements, Report for a control plane's count,
                      Settle when time stands in for an answer, PodCount without a route.
                    type: string
                  expected:
                    description: Expected is the number of proxies that must.
                    format: int32
                    type: integer
                  lagging:
                    description: Lagging names the first of the proxies that have
                      not.
                    items:
                      description: LaggingProxy is a proxy that has not confirmed.
                      properties:
                        detail:
                          description: Detail is what it answered instead.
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
                    description: Message is the result in words.
                    type: string
                  reason:
                    description: Reason is the cause of the result, in one word.
                    type: string
                  result:
                    description: |-
                      Result is Confirmed when every expected proxy routes by the change, and
                      Unverifiable when some could not be asked and none of the others lags.
                    enum:
                    - Confirmed
                    - Pending
                    - Rejected
                    - Unverifiable
                    type: string
                  since:
                    description: Since is when this change first had this result.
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
              message:
                description: Message says what is happening, or what is in the way.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              phase:
                description: |-
                  Phase is Initial until the routes can be split, Healthy with no claim, Progressing
                  while traffic is split, Finalizing while routes are restored, and
                  Terminating once the object has been deleted.
                enum:
                - Initial
                - Healthy
                - Progressing
                - Finalizing
                - Terminating
                type: string
              probedGateways:
                description: |-
                  ProbedGateways have answered a probe, in this release or an earlier one, each on a route.
                  If one stops answering it counts as lagging, never as impossible to probe. A Gateway
                  stays listed for as long as one of the routes names it.
                items:
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: set
              routes:
                description: Routes are the versions of the routes that the tally
                  is about.
                items:
                  description: ObservedRoute is one version of one route.
                  properties:
                    companions:
                      description: Companions is a digest of the versions of an Ingress's
                        canary Ingresses.
                      type: string
                    generation:
                      description: Generation is the route's generation. Once a split
                        has been withdrawn, it is the first generation since which
                        the route has led to no canary.
                      format: int64
                      type: integer
                    kind:
                      description: Kind is the route's kind.
                      type: string
                    name:
                      description: Name is the route's name.
                      type: string
                    uid:
                      description: UID is the route's UID.
                      type: string
                  required:
                  - generation
                  - kind
                  - name
                  - uid
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              survey:
                description: A digest of what was asked of whom. When it changes,
                  the proxies are asked again.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
