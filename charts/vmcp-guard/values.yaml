# docs/install.md describes every value, and values.schema.json refuses any other.

image:
  # No image is published: build one with `make image`. This default names the
  # archive that it writes, for clusters into which you load images directly.
  repository: vmcp-guard
  tag: "" # the chart's appVersion
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# What is denied.
rules: {} # rule id: deny, warn or off
guardrails: [] # limits on what any vMCP may serve
warnOnly: false
warnOnlyNamespaces: []
waiverNamespaces: []
gitopsManagers: [kustomize-controller, argocd-controller]
orderedManagers: [kustomize-controller, helm-controller, helm]
toolhiveVersion: "" # the release that is detected

# How backends are listed.
deadline: 3s
maxAge: 10s
auditInterval: 5m # 0 turns the audit off
allowCIDRs: []
egressProxy: "" # for backends outside the cluster
secretNamespaces: [] # needs clientAuth.caBundle, or networkPolicy.apiServerCIDRs or apiServerFrom

webhook:
  enabled: true # false leaves only the audit
  failurePolicy: Fail # backends and deletions always fail open
  excludeNamespaces: []
  annotations: {}

certificates:
  mode: self-managed # or cert-manager, or secret
  duration: 168h
  caDuration: 8760h
  certManager:
    issuerRef: {} # a CA of the chart's own
  secret:
    name: ""
    caBundle: ""

# Pods in these namespaces may carry the API server's calls. Other pods get a verdict without its details.
controlPlaneNamespaces: [kube-system]
controlPlaneCIDRs: [] # further addresses that it calls from; most clusters need none

# The certificate that the API server presents, where it is set up to present one.
clientAuth:
  caBundle: ""
  names: []

networkPolicy:
  enabled: true
  # If both are empty, anyone may reach the webhook's port.
  apiServerCIDRs: []
  apiServerFrom: [] # pods, such as a tunnel's agents
  metricsFrom: [] # anyone
  egress: [] # anywhere

ports:
  webhook: 10250 # open by default from a private GKE control plane; taken on EKS Fargate
  service: 443
  metrics: 8080
  health: 8081
hostNetwork: false

replicas: 2
podDisruptionBudget:
  enabled: true
shutdownDelaySeconds: 5
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
topologySpreadConstraints: [] # across nodes and zones, where possible
podLabels: {}
podAnnotations: {}
extraArgs: []
extraEnv: []
fullnameOverride: ""

monitoring:
  labels: {}
  serviceMonitor: false
  alerts: false
  dashboard: false
