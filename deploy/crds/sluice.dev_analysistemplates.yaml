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
          AnalysisTemplate is a set of checks that a release must pass. A change to it applies at once, even during a release.

          Addresses, queries, headers and bodies may contain variables, such as {{canary.service}}
          or {{args.NAME}}. Each value is escaped to suit the place where it is used.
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
            description: Spec has the arguments and the checks.
            properties:
              args:
                description: Args are the arguments that a Rollout may pass to the
                  template.
                items:
                  description: Argument is a value that a Rollout may pass to the
                    template.
                  properties:
                    default:
                      description: Default is the value to use if the Rollout gives
                        none. An argument without a default is required.
                      maxLength: 1024
                      type: string
                    name:
                      description: Name is the argument's name. A check refers to
                        it as {{args.NAME}}.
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
                description: Checks are measured independently of each other. The
                  analysis passes when every check has passed, and fails as soon as
                  one fails.
                items:
                  description: 'Check is one test in an analysis: a Prometheus query,
                    an HTTP request or a Job, and the results that pass.'
                  properties:
                    compare:
                      description: |-
                        Compare compares the canary with the stable revision, in place of min and max. The check is measured once for each,
                        and {{side.service}}, {{side.revision}} and {{side.hash}} stand for the one that is being measured.
                      properties:
                        margin:
                          description: Margin is a fixed amount by which the canary's
                            value may be worse, in addition to percent.
                          minimum: 0
                          type: number
                        percent:
                          description: Percent is how much worse the canary's value
                            may be, as a percentage of the stable side's value.
                          minimum: 0
                          type: number
                        worse:
                          description: 'Worse says which direction is bad: Higher
                            for errors or latency, and Lower for a success rate.'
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
                      description: Delay is the time before the first measurement.
                        The default is the interval.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit, such as 500ms, 30s,
                          5m or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    failureLimit:
                      description: FailureLimit is how many measurements may fail
                        in total. One more failure fails the analysis.
                      format: int32
                      minimum: 0
                      type: integer
                    holdTimeout:
                      description: HoldTimeout is how long the check may stay inconclusive
                        before the release is aborted. The default is 10m.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit, such as 500ms, 30s,
                          5m or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    http:
                      description: HTTP makes the check an HTTP request.
                      properties:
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
                        body:
                          description: Body is JSON to send in a POST request. Without
                            a body, the request is a GET.
                          maxLength: 8192
                          type: string
                        condition:
                          description: |-
                            Condition is a CEL expression that returns true to pass, false to fail, or null if there is no data.
                            It can read the JSON answer as `body`, and the variables as `vars`.
                          maxLength: 2048
                          type: string
                        failOn:
                          description: FailOn lists the HTTP statuses that fail the
                            measurement. Any other status outside 2xx counts as an
                            error; see onError.
                          items:
                            format: int32
                            maximum: 599
                            minimum: 400
                            type: integer
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: set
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
                                        letters, digits, ''-'' and ''.'', with no
                                        namespace'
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
                        url:
                          description: URL is where to send the request.
                          maxLength: 2048
                          pattern: ^https?://[^/?#@]+([/?].*)?$
                          type: string
                        value:
                          description: Value is a CEL expression that returns a number
                            for min, max or compare, or null if there is no data.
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
                      description: Interval is the time between two measurements.
                        It must be at least 1s.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit, such as 500ms, 30s,
                          5m or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    job:
                      description: |-
                        Job is the spec of a Job to run. The measurement passes if the Job completes. Its containers get the
                        variables in their environment, such as SLUICE_CANARY_SERVICE. The worker must run with --analysis-jobs.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    max:
                      description: Max is the highest number that passes.
                      type: number
                    min:
                      description: Min is the lowest number that passes.
                      type: number
                    name:
                      description: Name identifies the check in status and in messages.
                      pattern: ^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$
                      type: string
                    onError:
                      default: Hold
                      description: OnError is what a measurement counts as when the
                        source returns an error or does not answer. It takes the same
                        values as onNoData.
                      enum:
                      - Hold
                      - Fail
                      - Pass
                      type: string
                    onNoData:
                      default: Hold
                      description: |-
                        OnNoData is what an empty answer, NaN or infinity counts as. With Hold, the check is inconclusive:
                        the release waits, and the check is measured again.
                      enum:
                      - Hold
                      - Fail
                      - Pass
                      type: string
                    prometheus:
                      description: Prometheus makes the check a Prometheus query.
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
                                        letters, digits, ''-'' and ''.'', with no
                                        namespace'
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
                        query:
                          description: |-
                            Query is an instant query in PromQL that returns a scalar or one series. With [{{interval}}] as its range,
                            it sees only the traffic since the step was confirmed.
                          maxLength: 8192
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
                      - query
                      type: object
                      x-kubernetes-validations:
                      - message: give either bearerToken or basicAuth
                        rule: '!has(self.bearerToken) || !has(self.basicAuth)'
                    timeout:
                      description: |-
                        Timeout is how long one measurement may take. For a query or a request, the default is 10s and the maximum is 1m.
                        For a Job, the default is 10m.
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
                  - message: 'min, max and compare set the limits for a number: a
                      check with prometheus or http.value needs one of them, and any
                      other check must have none'
                    rule: (has(self.min) || has(self.max) || has(self.compare)) ==
                      (has(self.prometheus) || self.?http.?value.hasValue())
                  - message: compare cannot be combined with min or max; write two
                      checks to use both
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
