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
    # Imports run one way: worker → dispatch → workflows → activities → internal → api.
    depguard:
      rules:
        api:
          files: ["**/api/**"]
          list-mode: strict
          allow: [$gostd, k8s.io/apimachinery]
        pure:
          files:
            - "**/internal/{ack,analysis,apisix,autoscale,change,dataplane,phrase,release,revision,traffic,workload}/**"
          deny:
            - {pkg: go.temporal.io, desc: pure packages know nothing of Temporal}
            - {pkg: k8s.io/client-go, desc: pure packages do no I/O}
            - {pkg: net/http, desc: pure packages do no I/O}
            - {pkg: sluice.dev/sluice/internal/kube, desc: pure packages do no I/O}
            - {pkg: sluice.dev/sluice/internal/gateway, desc: pure packages do no I/O}
        internal:
          files: ["**/internal/**", "!**/internal/{dispatch,doctor,e2e,bench}/**"]
          deny:
            - {pkg: sluice.dev/sluice/activities, desc: imports run one way}
            - {pkg: sluice.dev/sluice/workflows, desc: imports run one way}
            - {pkg: sluice.dev/sluice/internal/dispatch, desc: imports run one way}
        activities:
          files: ["**/activities/**"]
          deny:
            - {pkg: sluice.dev/sluice/workflows, desc: imports run one way}
            - {pkg: sluice.dev/sluice/internal/dispatch, desc: imports run one way}
        workflows:
          files: ["**/workflows/**"]
          deny:
            - {pkg: sluice.dev/sluice/internal/dispatch, desc: imports run one way}
            - {pkg: sluice.dev/sluice/internal/kube, desc: workflows do no I/O}
            - {pkg: k8s.io/client-go, desc: workflows do no I/O}
            - {pkg: math/rand, desc: workflows are deterministic}
        product:
          files: ["!$test", "!**/internal/{sandbox,bench,e2e}/**"]
          deny:
            - {pkg: sluice.dev/sluice/internal/sandbox, desc: the sandbox is for development}
            - {pkg: sigs.k8s.io/controller-runtime, desc: Temporal is the engine}
    errcheck:
      exclude-functions: [fmt.Fprintln, fmt.Fprintf, (io.ReadCloser).Close, (*os.File).Close]
    forbidigo:
      forbid:
        - {pattern: ^time\.(Now|Since|Until)$, msg: pure packages take the time as an argument}
    gosec:
      excludes:
        - G115 # Counts are int32 in the API, and bounded by its schema.
  exclusions:
    rules:
      - {linters: [forbidigo], path-except: "internal/(ack|analysis|apisix|autoscale|change|dataplane|phrase|release|revision|traffic|workload)/"}
      - {linters: [forbidigo, gosec], path: _test\.go}
      # These helpers also run outside the test's goroutine, where require must not be used.
      - {linters: [testifylint], path: internal/e2e/, text: require-error}
      # The sandbox and the Flux driver exist to run programs and read files, from paths that tests give them.
      - {linters: [gosec], path: "internal/(sandbox|e2e/flux)/", text: "G204|G304|G70"}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [sluice.dev/sluice]
