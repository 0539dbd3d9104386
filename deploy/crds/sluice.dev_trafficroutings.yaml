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
          proxies' answers. A Rollout with spec.traffic creates its own. The object's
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
                  none, the routes are as their owner wrote them.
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
                    release:
                      description: Release is the release's ID.
                      maxLength: 64
                      type: string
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
                    service:
                      description: Service is the Service whose traffic is split.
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
                    weight:
                      description: Weight is the canary's percentage of the Service's
                        traffic.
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
                  - service
                  - state
                  - weight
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
              traffic:
                description: Traffic lists the Services that may be split, each with
                  its routes.
                items:
                  description: Traffic is a Service and the routes that lead to it.
                  properties:
                    routes:
                      description: Routes are the routes, in this namespace, whose
                        backends name the Service.
                      items:
                        description: RouteRef names a route in the same namespace.
                        properties:
                          kind:
                            default: HTTPRoute
                            description: Kind is the route's kind.
                            enum:
                            - HTTPRoute
                            type: string
                          name:
                            description: Name is the route's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be an object''s name: lower-case letters,
                                digits, ''-'' and ''.'', with no namespace'
                              rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        required:
                        - name
                        type: object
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
            x-kubernetes-validations:
            - message: every claim must name a Service listed in traffic
              rule: '!has(self.claims) || self.claims.all(c, self.traffic.exists(t,
                t.service == c.service))'
          status:
            description: Status is the tally for the current generation.
            properties:
              confirmation:
                description: Confirmation is the tally, while there is a claim.
                properties:
                  confirmed:
                    description: Confirmed is the number of proxies that have confirmed.
                    format: int32
                    type: integer
                  evidence:
                    description: |-
                      Evidence is the weakest evidence in the tally: Probe when each proxy was
                      asked, Settle when time stands in for an answer, PodCount without a route.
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
                  Phase is Initial while a route is missing, Healthy with no claim, Progressing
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
                  ProbedGateways have answered a probe under the present claims. If one stops
                  answering it counts as lagging, never as impossible to probe.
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
                    generation:
                      description: Generation is the route's generation.
                      format: int64
                      type: integer
                    name:
                      description: Name is the route's name.
                      type: string
                    uid:
                      description: UID is the route's UID.
                      type: string
                  required:
                  - generation
                  - name
                  - uid
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              survey:
                description: Survey is a digest of what was asked of whom. When it
                  changes, the proxies are asked again.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
