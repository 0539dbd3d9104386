---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: components.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Component
    listKind: ComponentList
    plural: components
    singular: component
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.workload.kind
      name: Kind
      type: string
    - jsonPath: .status.latestRevision.name
      name: Latest
      type: string
    - jsonPath: .status.workload.revision
      name: Applied
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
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
          Component holds a workload's manifest and keeps a numbered history of it.
          Sluice records each change of the manifest as a ControllerRevision, and applies
          the latest revision or the one that spec.revisionName names. Anyone who may
          write a Component can use it to create objects in its namespace, of any kind
          that the worker's --component-kinds allows.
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
            description: Spec holds the manifest.
            properties:
              log:
                description: Log says who ran `sluice undo`, when and why, if the
                  workload has no Rollout. Leave it out of your manifests.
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
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              revisionHistoryLimit:
                description: |-
                  RevisionHistoryLimit is how many revisions to keep, not counting a pinned one.
                  Revisions that are in use are kept even beyond the limit. The default is the
                  worker's --revision-history-limit.
                format: int32
                maximum: 1000
                minimum: 0
                type: integer
              revisionName:
                description: |-
                  RevisionName pins the Component to one of its revisions. Sluice applies that
                  revision instead of the latest, and does not delete it while it is pinned.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: 'must be an object''s name: lower-case letters, digits,
                    ''-'' and ''.'', with no namespace'
                  rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
              workload:
                description: |-
                  Workload is the manifest of any namespaced object, up to 500 KiB in size. The
                  object is created in the Component's namespace. If the manifest has no name,
                  the object gets the Component's name.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - workload
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status shows which revisions Sluice has recorded and applied.
            properties:
              conditions:
                description: |-
                  Conditions are Ready and Stalled. Ready means that Sluice has recorded the
                  manifest and applied the workload. To see whether the workload is healthy,
                  read its own status.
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
              latestRevision:
                description: LatestRevision is the newest revision of spec.workload.
                properties:
                  name:
                    description: Name is the ControllerRevision's name.
                    type: string
                  revision:
                    description: Revision is the revision's number.
                    format: int64
                    type: integer
                required:
                - name
                - revision
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              workload:
                description: Workload is the object that Sluice has applied.
                properties:
                  apiVersion:
                    description: APIVersion is the object's API group and version.
                    type: string
                  kind:
                    description: Kind is the object's kind.
                    type: string
                  name:
                    description: Name is the object's name.
                    type: string
                  revision:
                    description: Revision is the name of the revision that the object
                      was applied from.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                - revision
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
