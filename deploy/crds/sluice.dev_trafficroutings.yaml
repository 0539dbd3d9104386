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
          TrafficRouting splits a set of routes for releases, and records which proxies have confirmed each change.
          Sluice edits routes only through a TrafficRouting. A Rollout with spec.traffic creates its own. Create one
          yourself to share it between the Rollouts that name it in trafficRoutingRef. Proxies confirm a version of this
          object, which is its UID and its generation.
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
            description: Spec lists the Services and their routes, and the splits
              that releases have asked for.
            properties:
              claims:
                description: |-
                  Claims are the splits that Rollouts have asked for, one for each Service that is being released. With no
                  claim, the routes are as you wrote them. Sluice writes this field, so leave it out of your manifests.
                items:
                  description: Claim is one release's request for traffic.
                  properties:
                    canaryEmpty:
                      description: CanaryEmpty is true while the canary has no pod
                        for the proxies to reach. When it changes, they must confirm
                        again.
                      type: boolean
                    canaryService:
                      description: CanaryService is the name of the Service that selects
                        only the canary's pods.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be an object''s name: lower-case letters, digits,
                          ''-'' and ''.'', with no namespace'
                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    matches:
                      description: |-
                        Matches choose requests for the canary. A request that fits any one of them goes to the canary, whatever the
                        weight.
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
                      description: Mirror is the percentage of requests that are copied
                        to the canary.
                      format: int32
                      maximum: 100
                      minimum: 0
                      type: integer
                    release:
                      description: Release is the ID of the release that the claim
                        is for, or of the last one. It may be empty.
                      maxLength: 64
                      type: string
                    repairs:
                      description: |-
                        Repairs is how many times the Rollout has had to repair a pin. When it changes, the proxies must confirm
                        again.
                      format: int32
                      type: integer
                    requestHeaderModifier:
                      description: RequestHeaderModifier changes the headers of the
                        requests that go to the canary.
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
                    restarted:
                      description: Restarted is true for the claim of a canary whose
                        pods the judge has had replaced. The claim of its first pods
                        stays withdrawn.
                      type: boolean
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
                      description: RolloutUID is that Rollout's UID, which distinguishes
                        it from a later Rollout with the same name.
                      type: string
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
                    stableShrunk:
                      description: StableShrunk is true if the Service has too few
                        pods for all requests. The admission policies then refuse
                        a route without the split.
                      type: boolean
                    state:
                      description: |-
                        State says what the proxies must confirm. Splitting: they use the weight, and can reach the canary Service.
                        Returning: they use the weight, and can reach the pods of the original Service. Withdrawn: they use the routes
                        as you wrote them.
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
                      description: Weight is the percentage of requests that the canary
                        gets, apart from those that a match sends to it.
                      format: int32
                      maximum: 100
                      minimum: 0
                      type: integer
                    witnessService:
                      description: |-
                        WitnessService is a temporary Service that the proxies must reach, in place of the one that the state names.
                        It is created after another Service's endpoints have changed, so a proxy that reaches it has seen that change.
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
                description: |-
                  Evidence says how changes are confirmed. Strongest asks the proxies wherever Sluice can find them. Settle
                  never asks them, and waits for the settle time instead.
                enum:
                - Strongest
                - Settle
                type: string
              settle:
                default: 30s
                description: |-
                  Settle is how long to wait for proxies that cannot be asked, when the routes are restored outside a release.
                  That happens when a Rollout disappears without ending its release. A release uses its Rollout's confirm.settle
                  instead.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be a duration with a unit, such as 500ms, 30s, 5m
                    or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
              strategy:
                description: |-
                  Strategy says which requests go to the canary of each Service while that Service is being released. A change
                  takes effect at once, except that a higher weight waits until the canary has enough pods.
                properties:
                  matches:
                    description: |-
                      Matches choose requests for the canary. A request that fits any one of them goes to the canary, whatever the
                      weight.
                    items:
                      description: Match chooses requests. A request must meet all
                        of its conditions.
                      minProperties: 1
                      properties:
                        cookies:
                          description: Cookies are cookies that the request must have.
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
                          description: QueryParams are the query parameters that the
                            request must have.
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
                  requestHeaderModifier:
                    description: RequestHeaderModifier changes the headers of the
                      requests that go to the canary.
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
                        description: Set lists the headers to set. Each replaces any
                          value that the request already has.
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
                    description: Weight is the percentage of requests that the canary
                      gets, apart from those that a match sends to it.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                type: object
              traffic:
                description: |-
                  Traffic lists the Services that may be split, each with its routes. A change takes effect with the Service's
                  next release.
                items:
                  description: Traffic is a Service and the routes that lead to it.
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
            description: Status shows whether the proxies have confirmed the current
              generation.
            properties:
              claims:
                description: Claims has the proxies' answers for each claim. A release
                  waits only for those of its own claim.
                items:
                  description: ClaimStatus is the proxies' answers for one claim.
                  properties:
                    confirmation:
                      description: Confirmation sums up the proxies' answers for this
                        claim.
                      properties:
                        confirmed:
                          description: Confirmed is the number of proxies that have
                            confirmed.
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
                          description: Expected is the number of proxies that must
                            confirm.
                          format: int32
                          type: integer
                        lagging:
                          description: Lagging names up to 16 of the proxies that
                            have not confirmed.
                          items:
                            description: LaggingProxy is a proxy that has not confirmed.
                            properties:
                              detail:
                                description: Detail says what the proxy answered,
                                  or why it has not confirmed.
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
                          description: Since is the time at which this change first
                            had this result.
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
                description: Conditions has the condition Reconciled, if xDS clients
                  use this object or distribution reports list it.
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
                description: |-
                  Confirmation sums up the proxies' answers for all routes. It is set while any route is split or being
                  restored.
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
              message:
                description: Message says what is happening, or what blocks progress.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              phase:
                description: |-
                  Phase is Initial until the routes can be split, Healthy while there is no claim, Progressing while traffic is
                  split, Finalizing while the routes are being restored, and Terminating once the object has been deleted.
                enum:
                - Initial
                - Healthy
                - Progressing
                - Finalizing
                - Terminating
                type: string
              probedGateways:
                description: |-
                  ProbedGateways lists the Gateways that have answered a probe in this release or an earlier one, each with the
                  route on which it answered. If such a Gateway stops answering, it counts as lagging, and never as impossible
                  to probe. A Gateway stays listed for as long as one of the routes names it.
                items:
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: set
              routes:
                description: Routes are the versions of the routes that the proxies
                  were asked to confirm.
                items:
                  description: ObservedRoute is one version of one route.
                  properties:
                    companions:
                      description: Companions is a digest of the versions of an Ingress's
                        canary Ingresses.
                      type: string
                    generation:
                      description: |-
                        Generation is the route's generation. After a split has been removed, it is the first generation since which
                        the route has sent nothing to a canary.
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
                description: A digest of the proxies to ask and of the questions for
                  them. When it changes, the proxies are asked again.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
