---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: analysistemplates.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: AnalysisTemplate
    listKind: AnalysisTemplateList
    plural: analysistemplates
    singular: analysistemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.checks[*].name
      name: Checks
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          AnalysisTemplate is a set of checks that a release must pass. A change applies at once.

          Addresses, queries, headers and bodies may hold variables, such as {{canary.service}}
          or {{args.NAME}}. Each is escaped for where it stands.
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
            description: Spec holds the arguments and the checks.
            properties:
              args:
                description: Args are what a Rollout may pass in.
                items:
                  description: Argument is a value that a Rollout may pass in.
                  properties:
                    default:
                      description: Default is its value if the Rollout gives none.
                        Without one, the Rollout must.
                      maxLength: 1024
                      type: string
                    name:
                      description: Name is its name.
                      pattern: ^[a-zA-Z][a-zA-Z0-9_]{0,62}$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              checks:
                description: Checks run side by side. The analysis passes when all
                  have, and fails when one does.
                items:
                  description: Check is one thing to measure, and what passes.
                  properties:
                    compare:
                      description: Compare measures both sides, with {{side.service}},
                        {{side.revision}} and {{side.hash}} standing for each in turn.
                      properties:
                        margin:
                          description: Margin is an amount by which it may be worse
                            beyond that.
                          minimum: 0
                          type: number
                        percent:
                          description: Percent is the part of the stable side's number
                            by which the canary's may be worse.
                          minimum: 0
                          type: number
                        worse:
                          description: Worse is Higher, as for errors and latency,
                            or Lower.
                          enum:
                          - Higher
                          - Lower
                          type: string
                      required:
                      - worse
                      type: object
                    count:
                      default: 1
                      description: Count is how many measurements must pass.
                      format: int32
                      minimum: 1
                      type: integer
                    delay:
                      description: Delay, if set, is the time before the first measurement.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit, such as 500ms, 30s,
                          5m or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    failureLimit:
                      description: FailureLimit is how many may fail. One more fails
                        the analysis.
                      format: int32
                      minimum: 0
                      type: integer
                    holdTimeout:
                      description: 'HoldTimeout is how long the check may hold a release
                        before that is aborted: 10m by default.'
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit, such as 500ms, 30s,
                          5m or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    http:
                      description: HTTP makes a request.
                      properties:
                        basicAuth:
                          description: BasicAuth is sent in the Authorization header.
                          properties:
                            password:
                              description: Password is the user's password.
                              properties:
                                key:
                                  description: Key is the value's key.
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
                          description: BearerToken is sent in the Authorization header.
                          properties:
                            key:
                              description: Key is the value's key.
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
                        body:
                          description: Body is JSON to POST. Without one the request
                            is a GET.
                          maxLength: 8192
                          type: string
                        condition:
                          description: Condition is CEL over the JSON answer, `body`,
                            and the variables, `vars`. It gives true, false, or null
                            for no data.
                          maxLength: 2048
                          type: string
                        failOn:
                          description: FailOn lists the statuses that are a failure.
                            Any other but 2xx is an error of the source.
                          items:
                            format: int32
                            maximum: 599
                            minimum: 400
                            type: integer
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: set
                        headers:
                          description: Headers are sent too.
                          items:
                            description: Header is a request header.
                            properties:
                              name:
                                description: Name is its name.
                                maxLength: 256
                                pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                type: string
                              secret:
                                description: Secret holds its value.
                                properties:
                                  key:
                                    description: Key is the value's key.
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
                                description: Value is its value.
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
                        tls:
                          description: TLS says how to check the source's certificate.
                          properties:
                            ca:
                              description: CA holds the authorities to trust, as PEM.
                                The default is the worker's own.
                              properties:
                                key:
                                  description: Key is the value's key.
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
                              description: InsecureSkipVerify takes any certificate.
                              type: boolean
                            serverName:
                              description: ServerName is the name that the certificate
                                must have. The default is the address dialled.
                              maxLength: 253
                              type: string
                          type: object
                        url:
                          description: URL is where to send it.
                          maxLength: 2048
                          pattern: ^https?://[^/?#@]+([/?].*)?$
                          type: string
                        value:
                          description: Value is CEL that gives a number, or null for
                            no data.
                          maxLength: 2048
                          type: string
                      required:
                      - url
                      type: object
                      x-kubernetes-validations:
                      - message: give either condition or value
                        rule: '!has(self.condition) || !has(self.value)'
                      - message: give either bearerToken or basicAuth
                        rule: '!has(self.bearerToken) || !has(self.basicAuth)'
                    interval:
                      default: 1m
                      description: Interval is the time between measurements, and
                        before the first. It is at least 1s.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit, such as 500ms, 30s,
                          5m or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    job:
                      description: |-
                        Job is the spec of a Job, which passes if it completes. The variables are in its
                        environment, as SLUICE_CANARY_SERVICE and so on. The worker needs --analysis-jobs.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    max:
                      description: Max is the highest number that passes.
                      type: number
                    min:
                      description: Min is the lowest number that passes.
                      type: number
                    name:
                      description: Name is its name in status.
                      pattern: ^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$
                      type: string
                    onError:
                      default: Hold
                      description: OnError is what it counts as when the source fails
                        or does not answer.
                      enum:
                      - Hold
                      - Fail
                      - Pass
                      type: string
                    onNoData:
                      default: Hold
                      description: OnNoData is what an empty answer, NaN or infinity
                        counts as. Hold keeps the release where it is, and measures
                        again.
                      enum:
                      - Hold
                      - Fail
                      - Pass
                      type: string
                    prometheus:
                      description: Prometheus runs a query.
                      properties:
                        address:
                          description: Address is the server's URL, without /api/v1.
                          maxLength: 2048
                          pattern: ^https?://[^/?#@]+([/?].*)?$
                          type: string
                        basicAuth:
                          description: BasicAuth is sent in the Authorization header.
                          properties:
                            password:
                              description: Password is the user's password.
                              properties:
                                key:
                                  description: Key is the value's key.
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
                          description: BearerToken is sent in the Authorization header.
                          properties:
                            key:
                              description: Key is the value's key.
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
                        headers:
                          description: Headers are sent too.
                          items:
                            description: Header is a request header.
                            properties:
                              name:
                                description: Name is its name.
                                maxLength: 256
                                pattern: ^[-A-Za-z0-9!#$%&'*+.^_|~]+$
                                type: string
                              secret:
                                description: Secret holds its value.
                                properties:
                                  key:
                                    description: Key is the value's key.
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
                                description: Value is its value.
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
                        query:
                          description: Query is PromQL. With [{{interval}}] as its
                            range it sees only traffic since the step was confirmed.
                          maxLength: 8192
                          minLength: 1
                          type: string
                        tls:
                          description: TLS says how to check the source's certificate.
                          properties:
                            ca:
                              description: CA holds the authorities to trust, as PEM.
                                The default is the worker's own.
                              properties:
                                key:
                                  description: Key is the value's key.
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
                              description: InsecureSkipVerify takes any certificate.
                              type: boolean
                            serverName:
                              description: ServerName is the name that the certificate
                                must have. The default is the address dialled.
                              maxLength: 253
                              type: string
                          type: object
                      required:
                      - address
                      - query
                      type: object
                      x-kubernetes-validations:
                      - message: give either bearerToken or basicAuth
                        rule: '!has(self.bearerToken) || !has(self.basicAuth)'
                    timeout:
                      description: 'Timeout is how long a source may take: 10s by
                        default and 1m at most, or for a Job 10m by default.'
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit, such as 500ms, 30s,
                          5m or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: a check takes exactly one of prometheus, http and job
                    rule: '(has(self.prometheus) ? 1 : 0) + (has(self.http) ? 1 :
                      0) + (has(self.job) ? 1 : 0) == 1'
                  - message: 'min, max and compare judge a number: a prometheus check
                      or http.value needs one of them, and other checks take none'
                    rule: (has(self.min) || has(self.max) || has(self.compare)) ==
                      (has(self.prometheus) || self.?http.?value.hasValue())
                  - message: give either thresholds or compare; write two checks for
                      both
                    rule: '!has(self.compare) || !(has(self.min) || has(self.max))'
                  - message: min must not be above max
                    rule: '!has(self.min) || !has(self.max) || self.min <= self.max'
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - checks
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
