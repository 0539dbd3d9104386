version: "2"

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - gosec
    - misspell
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Imports run one way: worker and starter → cli → dispatch → workflows → activities → engine → adapter → plan → api.
    depguard:
      rules:
        api:
          files: ["**/api/**"]
          list-mode: strict
          allow: [$gostd, k8s.io/apimachinery]
        plan:
          files: ["**/internal/plan/**"]
          deny:
            - {pkg: go.temporal.io, desc: a planner knows nothing of Temporal}
            - {pkg: k8s.io/client-go, desc: a planner does no I/O}
            - {pkg: net/http, desc: a planner does no I/O}
            - {pkg: sluice.dev/sluice/internal/adapter, desc: imports run one way}
            - {pkg: sluice.dev/sluice/internal/engine, desc: imports run one way}
            - {pkg: sluice.dev/sluice/activities, desc: imports run one way}
            - {pkg: sluice.dev/sluice/workflows, desc: imports run one way}
            - {pkg: sluice.dev/sluice/internal/cli, desc: imports run one way}
        adapter:
          files: ["**/internal/adapter/**"]
          deny:
            - {pkg: go.temporal.io, desc: an adapter knows nothing of Temporal}
            - {pkg: sluice.dev/sluice/internal/engine, desc: imports run one way}
            - {pkg: sluice.dev/sluice/activities, desc: imports run one way}
            - {pkg: sluice.dev/sluice/workflows, desc: imports run one way}
            - {pkg: sluice.dev/sluice/internal/cli, desc: imports run one way}
        engine:
          files: ["**/internal/engine/**", "!**/internal/engine/dispatch/**"]
          deny:
            - {pkg: go.temporal.io, desc: the controllers also run while Temporal is down}
            - {pkg: sluice.dev/sluice/activities, desc: imports run one way}
            - {pkg: sluice.dev/sluice/workflows, desc: imports run one way}
            - {pkg: sluice.dev/sluice/internal/engine/dispatch, desc: imports run one way}
            - {pkg: sluice.dev/sluice/internal/cli, desc: imports run one way}
        activities:
          files: ["**/activities/**"]
          deny:
            - {pkg: sluice.dev/sluice/workflows, desc: imports run one way}
            - {pkg: sluice.dev/sluice/internal/engine/dispatch, desc: imports run one way}
            - {pkg: sluice.dev/sluice/internal/cli, desc: imports run one way}
        workflows:
          files: ["**/workflows/**"]
          deny:
            - {pkg: sluice.dev/sluice/internal/adapter, desc: workflows do no I/O}
            - {pkg: k8s.io/client-go, desc: workflows do no I/O}
            - {pkg: math/rand, desc: workflows are deterministic}
            - {pkg: sluice.dev/sluice/internal/engine/dispatch, desc: imports run one way}
            - {pkg: sluice.dev/sluice/internal/cli, desc: imports run one way}
        dispatch:
          files: ["**/internal/engine/dispatch/**"]
          deny:
            - {pkg: sluice.dev/sluice/internal/cli, desc: imports run one way}
        product:
          files: ["!$test", "!**/internal/testing/**"]
          deny:
            - {pkg: sluice.dev/sluice/internal/testing, desc: it is for development}
            - {pkg: sigs.k8s.io/controller-runtime, desc: Temporal is the engine}
    errcheck:
      exclude-functions: [fmt.Fprintln, fmt.Fprintf, (io.ReadCloser).Close, (*os.File).Close]
    forbidigo:
      forbid:
        - {pattern: ^time\.(Now|Since|Until)$, msg: a planner takes the time as an argument}
    gosec:
      excludes:
        - G115 # Counts are int32 in the API, and bounded by its schema.
  exclusions:
    rules:
      - {linters: [forbidigo], path-except: internal/plan/}
      - {linters: [forbidigo, gosec], path: _test\.go}
      # These helpers also run outside the test's goroutine, where require must not be used.
      - {linters: [testifylint], path: internal/testing/e2e/, text: require-error}
      # The sandbox and the Flux driver exist to run programs and read files, from paths that tests give them.
      - {linters: [gosec], path: "internal/testing/(sandbox|e2e/flux)/", text: "G204|G304|G70"}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [sluice.dev/sluice]
