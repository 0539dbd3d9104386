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
          GatewayProxy names the instances behind a Gateway, so that each can be asked
          to confirm a routing change. It is optional where the gateway labels its
          Service with the Gateway's name.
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
              gateway:
                description: Gateway is a Gateway in this namespace.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: 'must be an object''s name: lower-case letters, digits,
                    ''-'' and ''.'', with no namespace'
                  rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
              instances:
                description: Instances are all the proxies that serve it.
                properties:
                  addresses:
                    description: |-
                      Addresses are the proxies' own addresses, never a load balancer's. Each is
                      expected to answer until it is taken off this list.
                    items:
                      description: |-
                        Address is an IP address or a host name. It is dialled on each listener's
                        port, unless it has a port of its own.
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
            required:
            - gateway
            - instances
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
