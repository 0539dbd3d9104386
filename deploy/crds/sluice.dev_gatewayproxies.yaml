---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: gatewayproxies.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: GatewayProxy
    listKind: GatewayProxyList
    plural: gatewayproxies
    singular: gatewayproxy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.gateway
      name: Gateway
      type: string
    - jsonPath: .status.conditions[?(@.type=="DataPlaneAvailable")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Synced")].status
      name: Synced
      type: string
    - jsonPath: .spec.instances.service.name
      name: Service
      type: string
    - jsonPath: .spec.instances.addresses
      name: Addresses
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          GatewayProxy lists the proxy instances behind a Gateway, so that Sluice can ask each one to confirm a routing
          change. You do not need one if Sluice finds the instances by itself, as it does when the gateway labels its
          Service with the Gateway's name. With spec.apisix, it also makes Sluice the Gateway's controller.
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
            description: Spec names the Gateway and its instances.
            properties:
              apisix:
                description: |-
                  APISIX makes Sluice push the Gateway's HTTPRoutes to every instance through APISIX's Admin API. Each push
                  replaces the instance's whole configuration.
                properties:
                  adminKey:
                    description: AdminKey names the Secret that contains the Admin
                      API's key. The key's role must be allowed to write.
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
                  adminPort:
                    default: 9180
                    description: AdminPort is the Admin API's port on each instance.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  prometheus:
                    description: |-
                      Prometheus turns APISIX's prometheus plugin on for every route, so that APISIX exports metrics of their requests.
                      The plugin must be enabled on each instance, as it is by default.
                    type: boolean
                  tls:
                    description: TLS makes Sluice call the Admin API over HTTPS, even
                      if it is empty ({}). Without it, Sluice uses plain HTTP.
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
                            - message: 'must be an object''s name: lower-case letters,
                                digits, ''-'' and ''.'', with no namespace'
                              rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        required:
                        - key
                        - name
                        type: object
                      insecureSkipVerify:
                        description: InsecureSkipVerify accepts any certificate without
                          verifying it.
                        type: boolean
                      serverName:
                        description: |-
                          ServerName is the name that the server's certificate must have. The default is the address that the worker
                          connects to.
                        maxLength: 253
                        type: string
                    type: object
                required:
                - adminKey
                type: object
              gateway:
                description: Gateway is the name of a Gateway in this namespace.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: 'must be an object''s name: lower-case letters, digits,
                    ''-'' and ''.'', with no namespace'
                  rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
              instances:
                description: Instances are all the proxies that serve the Gateway.
                properties:
                  addresses:
                    description: |-
                      Addresses are the proxies' own addresses, never a load balancer's. Each is HOST or HOST:PORT. Sluice expects
                      an answer from each until you remove it from this list.
                    items:
                      description: |-
                        Address is an IP address or a host name. The worker connects to it on each listener's port, unless the address
                        includes a port.
                      maxLength: 259
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IP address or a host name, with or without
                          a port, and with no scheme or path
                        rule: isIP(self) || self.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?|[[][0-9a-fA-F:]+[]])(:[1-9][0-9]{0,4})?$')
                    maxItems: 256
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  service:
                    description: Service is the Service whose endpoints are the proxies.
                    properties:
                      name:
                        description: Name is the Service's name.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an object''s name: lower-case letters,
                            digits, ''-'' and ''.'', with no namespace'
                          rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      namespace:
                        description: Namespace is the Service's namespace. The default
                          is the GatewayProxy's.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an object''s name: lower-case letters,
                            digits, ''-'' and ''.'', with no namespace'
                          rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give either addresses or service
                  rule: has(self.addresses) != has(self.service)
              metrics:
                description: Metrics says where the judge reads each instance's counters.
                  Without it, Sluice tries the gateway's default.
                properties:
                  format:
                    description: Format says which series to read. Set it if the GatewayClass
                      has a controller name of its own.
                    enum:
                    - Traefik
                    - Istio
                    - EnvoyGateway
                    type: string
                  path:
                    description: Path is the URL's path. It must end in /metrics or
                      /prometheus, so that the worker cannot be made to request any
                      other page.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: must be a path that ends in /metrics or /prometheus,
                        with no query
                      rule: self.matches('^(/[-_a-zA-Z0-9]+)*/(metrics|prometheus)$')
                  port:
                    description: Port is the port on each instance.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                type: object
            required:
            - gateway
            - instances
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is the result of the latest health check or push of
              the configuration.
            properties:
              conditions:
                description: Conditions are DataPlaneAvailable and, for APISIX, Synced.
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
              digest:
                description: Digest identifies the configuration that this status
                  describes.
                type: string
              instances:
                description: Instances has the result for each instance.
                items:
                  description: InstanceStatus is one instance's result.
                  properties:
                    absent:
                      description: Absent is true for a pod that is neither ready
                        nor listening. Such a pod does not count as failed.
                      type: boolean
                    failure:
                      description: Failure says why the instance is not available,
                        or has not stored the configuration.
                      type: string
                    live:
                      description: Live is true if the instance reported that all
                        its NGINX workers had loaded that push.
                      type: boolean
                    name:
                      description: Name is the instance's pod or address.
                      type: string
                    refused:
                      description: |-
                        Refused lists the UIDs of the routes that the instance refused in that push. If it refused more than the list
                        can hold, live is false.
                      items:
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    version:
                      description: Version is the version of the push in which the
                        instance stored the configuration.
                      format: int64
                      type: integer
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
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
