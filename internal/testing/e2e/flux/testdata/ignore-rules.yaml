# The ignore rules that the first version of Sluice asked for in both hold modes.
spec:
  ignore:
    - {target: {kind: Service, name: web}, paths: [/spec/selector]}
    - {target: {kind: HTTPRoute, name: web}, paths: [/spec/rules]}
    - {target: {kind: GRPCRoute, name: web}, paths: [/spec/rules]}
    - {target: {kind: VirtualService, name: web}, paths: [/spec/http]}
