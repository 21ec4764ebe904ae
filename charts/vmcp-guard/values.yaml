# docs/install.md says how to install the chart. values.schema.json refuses any value that is not here.

image:
  # The image's name, without a tag. No image is published: build one with `make push`.
  # This default names the archive of `make image`, for clusters into which you load images directly.
  repository: vmcp-guard
  # The chart's appVersion, if empty.
  tag: ""
  # The digest of the image to run, as sha256:... `make push` prints it.
  digest: ""
  # When the kubelet pulls the image.
  pullPolicy: IfNotPresent
  # The names of Secrets to pull the image with.
  pullSecrets: []

# A map from a rule's id to deny, warn or "off". See docs/rules.md.
rules: {}
# Your own limits on what any vMCP may serve: a list, or a file from --set-file. See docs/guardrails.md.
# A change restarts the pods, and a pod does not start with an invalid expression.
guardrails: []
# Turns every denial into a warning, and admits requests while the webhook is down.
warnOnly: false
# Does the same in these namespaces only.
warnOnlyNamespaces: []
# The namespaces in which the annotation vmcp-guard.dev/waive is honoured.
waiverNamespaces: []
# The field managers that dry-run a whole commit against the old cluster. In their dry runs,
# a problem that another object of the commit could cure only warns. See docs/gitops.md.
gitopsManagers: [kustomize-controller, argocd-controller]
# The field managers that write definitions and tool configs before vMCPs, and stop at the first error.
# In their writes of those, a problem that an edit to the vMCP could cure only warns.
orderedManagers: [kustomize-controller, helm-controller, helm]
# The ToolHive release to check against, such as v0.44.0. It is detected if this is empty.
toolhiveVersion: ""

# How long an admission may take, in s or ms, up to 28s. The API server waits two seconds longer.
deadline: 3s
# How long a backend's tool list counts as live.
maxAge: 10s
# How often every vMCP is checked again. 0 turns the audit off.
auditInterval: 5m
# Private or loopback address ranges that a backend's URL may lead to. See docs/security.md.
allowCIDRs: []
# An HTTP proxy through which to list backends outside the cluster, as http://host:port or https://host:port.
# HTTP_PROXY and HTTPS_PROXY do not apply to backends.
egressProxy: ""
# The namespaces in which the webhook may read backends' credentials. Each must exist.
# This needs clientAuth.caBundle, networkPolicy.apiServerCIDRs or networkPolicy.apiServerFrom.
secretNamespaces: []

webhook:
  # false turns admission off, and leaves the audit running.
  enabled: true
  # Ignore admits everything while the webhook is down. Backends and deletions are admitted either way.
  failurePolicy: Fail
  # Namespaces whose requests are never sent to the webhook. The audit still covers them.
  excludeNamespaces: []
  # Annotations for the ValidatingWebhookConfiguration, such as that of a CA injector.
  annotations: {}

certificates:
  # Who issues the serving certificate: self-managed, cert-manager or secret.
  # Changing it takes two upgrades. See docs/install.md.
  mode: self-managed
  # How long a serving certificate is valid. Keep it over 72h, or the alert on expiry fires before each renewal.
  duration: 168h
  # How long the CA is valid. It must be at least twice the duration above.
  caDuration: 8760h
  certManager:
    # The name, kind and group of your own issuer, which must fill in ca.crt. The chart makes a CA if this is empty.
    issuerRef: {}
  secret:
    # The Secret that holds your tls.crt and tls.key.
    name: ""
    # That certificate's CA, as PEM. Leave it empty if an injector writes the CA.
    caBundle: ""

# Pods in these namespaces may carry the API server's calls, as a tunnel's agents do.
# Other pods get a verdict without its details.
controlPlaneNamespaces: [kube-system]
# Further address ranges that the API server calls from. Most clusters need none.
# List no range that a tenant's pod can be in.
controlPlaneCIDRs: []

clientAuth:
  # A CA, as PEM. If it is set, every caller needs a certificate from it.
  caBundle: ""
  # The common names that a caller may have. Any name will do if this is empty.
  names: []

networkPolicy:
  # Creates a NetworkPolicy for the webhook's pods.
  enabled: true
  # The address ranges that may reach the webhook's port. Anyone may if this and the next are both empty.
  apiServerCIDRs: []
  # NetworkPolicy peers that may also reach that port, such as the agents of the control plane's tunnel:
  #   - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
  #     podSelector: {matchLabels: {k8s-app: konnectivity-agent}}
  apiServerFrom: []
  # NetworkPolicy peers that may reach the metrics port. Anyone may if this is empty.
  metricsFrom: []
  # NetworkPolicy egress rules. If you set any, allow DNS, the API server and every backend.
  egress: []

ports:
  # The pod's port for admission reviews. A private GKE control plane can reach 10250 by default.
  # On EKS Fargate and under hostNetwork, the kubelet has that port.
  webhook: 10250
  # The Service's port for the webhook.
  service: 443
  # The port of /metrics.
  metrics: 8080
  # The port of the probes.
  health: 8081
# Runs the pods on the node's network, where all three of the pod's ports must be free.
hostNetwork: false

# Every replica answers admission reviews, and one of them runs the audit.
replicas: 2
podDisruptionBudget:
  # Lets at most one replica be evicted at a time.
  enabled: true
# How long a stopping replica keeps answering.
shutdownDelaySeconds: 5
# Write the memory limit in Mi, Gi, M or G. The chart sets GOMEMLIMIT to 75% of it.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi
# As in a pod's spec.
priorityClassName: ""
# As in a pod's spec.
nodeSelector:
  kubernetes.io/os: linux
# As in a pod's spec.
tolerations: []
# As in a pod's spec. Replicas prefer different zones, unless you set podAntiAffinity or topologySpreadConstraints.
affinity: {}
# As in a pod's spec. If this is empty, replicas are spread across nodes where possible.
topologySpreadConstraints: []
# More labels for the pods.
podLabels: {}
# More annotations for the pods.
podAnnotations: {}
# More flags for the webhook, whose --help lists them.
extraArgs: []
# More environment variables.
extraEnv: []
# The name of the chart's objects. It comes from the release's name if this is empty.
fullnameOverride: ""

monitoring:
  # Labels by which your Prometheus and Grafana select the objects below.
  labels: {}
  # Creates a ServiceMonitor.
  serviceMonitor: false
  # Creates a PrometheusRule with the alerts of files/alerts.yaml.
  alerts: false
  # Creates a ConfigMap with a Grafana dashboard, labelled grafana_dashboard: "1".
  dashboard: false
