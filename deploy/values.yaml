image:
  # Build it from deploy/Dockerfile, and push it where the cluster can pull it.
  repository: sluice-worker
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Names this cluster in task queues and workflow IDs. No other cluster in the same Temporal namespace may have it.
# The default is the start of the UID of the release's namespace, which is unique but hard to read.
clusterName: ""

# The namespaces to work in, which must exist and include those of the Gateways and of their proxies' Services. The default is all.
namespaces: []

# Give either temporal.address or temporal.trial.enabled.
temporal:
  # HOST:PORT of a self-hosted frontend, or of Temporal Cloud.
  address: ""
  namespace: default
  # Where people reach Temporal's UI, for links in notifications.
  uiAddress: ""
  # A Secret with an API key. It turns TLS on.
  apiKey: {secretName: "", key: api-key}
  tls:
    # Any other value of tls turns it on too.
    enabled: false
    serverName: ""
    # A Secret with the authority that signs the server's certificate, if that is not a public one.
    ca: {secretName: "", key: ca.crt}
    # A Secret with tls.crt and tls.key, for mutual TLS.
    clientSecretName: ""
  # One Temporal pod on a volume, with no authentication. Not for production.
  trial:
    enabled: false
    image: temporalio/temporal:1.7.0
    storage: 2Gi
    storageClassName: ""
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1Gi}

hold:
  # Auto is OnChange where the cluster has MutatingAdmissionPolicy, and Always elsewhere. None installs no policy.
  policy: Auto

# Each of the next five gives the worker more rights.

# The Secrets that checks, notifications and GatewayProxies may name, in the namespaces that it works in.
secrets:
  names: []
  all: false

analysis:
  # Lets AnalysisTemplates run Jobs, and so any pod, in their namespace.
  jobs: false

apisix:
  # Lets GatewayProxies push routes to APISIX. Its admin key must be among the secrets.
  enabled: false

components:
  # What Components may apply.
  kinds:
    - {group: apps, kind: Deployment, resource: deployments}

mesh:
  # The namespaces of Istio's distribution reports, which must exist.
  reportNamespaces: []
  # Serves xDS on the Service RELEASE-xds.
  xds:
    # A Secret with tls.crt, tls.key, and the clients' authority in ca.crt. Without it the server is off.
    secretName: ""
    port: 18000

# By default HTTP checks and notifications reach public addresses and the Services of their own
# namespace. Prometheus queries reach any host but loopback and link-local ones.
outbound:
  # Hosts that they may reach as well, as HOST, HOST:PORT, *.SUFFIX or a CIDR.
  extraHosts: []
  # The only hosts that they may reach, in place of the defaults, as HOST, HOST:PORT or *.SUFFIX.
  hosts: []

monitoring:
  # These two need the Prometheus Operator.
  podMonitor: {enabled: false}
  alerts: {enabled: false}
  # A ConfigMap for Grafana's sidecar.
  dashboard: {enabled: false}
  # For the PodMonitor and the PrometheusRule, if your Prometheus selects by label.
  labels: {}

replicas: 2
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
extraArgs: []
extraEnv: []
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
# Set the IDs to null where the cluster assigns them, as OpenShift does.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
