# Rendered from charts/vmcp-guard by 'make generate'. Do not edit.
---
# Source: vmcp-guard/templates/network-policy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vmcp-guard
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: vmcp-guard
      app.kubernetes.io/instance: "vmcp-guard"
      app.kubernetes.io/component: webhook
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: 10250, protocol: TCP}
    - ports:
        - {port: 8080, protocol: TCP}
        # Istio's ambient mode tunnels scrapes through this port. It leads to
        # every other port too, so it is closed once callers are restricted.
        - {port: 15008, protocol: TCP}
    # A pod's own node can always probe it, but Istio's ambient mode gives probes these addresses.
    - ports:
        - {port: 8081, protocol: TCP}
      from:
        - ipBlock: {cidr: 169.254.7.127/32}
        - ipBlock: {cidr: "fd16:9254:7127:1337:ffff:ffff:ffff:ffff/128"}
  egress:
    - {}
---
# Source: vmcp-guard/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: vmcp-guard
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: vmcp-guard
      app.kubernetes.io/instance: "vmcp-guard"
      app.kubernetes.io/component: webhook
---
# Source: vmcp-guard/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vmcp-guard
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
---
# Source: vmcp-guard/templates/certificates.yaml
# The webhook fills this with its CA. RBAC cannot limit "create" to one name, so
# it is made here, and the webhook needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata:
  name: vmcp-guard-ca
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
type: Opaque
---
# Source: vmcp-guard/templates/callers.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: vmcp-guard-callers
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
---
# Source: vmcp-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vmcp-guard
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
rules:
  - apiGroups: [toolhive.stacklok.dev]
    resources:
      - embeddingservers
      - mcpauthzconfigs
      - mcpexternalauthconfigs
      - mcpgroups
      - mcpoidcconfigs
      - mcpremoteproxies
      - mcpserverentries
      - mcpservers
      - mcptelemetryconfigs
      - mcptoolconfigs
      - virtualmcpcompositetooldefinitions
      - virtualmcpservers
    verbs: [get, list, watch]
  # Which of those kinds are installed, and which fields they keep.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - embeddingservers.toolhive.stacklok.dev
      - mcpauthzconfigs.toolhive.stacklok.dev
      - mcpexternalauthconfigs.toolhive.stacklok.dev
      - mcpgroups.toolhive.stacklok.dev
      - mcpoidcconfigs.toolhive.stacklok.dev
      - mcpremoteproxies.toolhive.stacklok.dev
      - mcpserverentries.toolhive.stacklok.dev
      - mcpservers.toolhive.stacklok.dev
      - mcptelemetryconfigs.toolhive.stacklok.dev
      - mcptoolconfigs.toolhive.stacklok.dev
      - virtualmcpcompositetooldefinitions.toolhive.stacklok.dev
      - virtualmcpservers.toolhive.stacklok.dev
    verbs: [list, watch]
  # Whether a backend is mid-rollout.
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch]
  # Whether a caller's address may be a pod's.
  - apiGroups: [""]
    resources: [pods, nodes]
    verbs: [list, watch]
  # Whether a URL is a Service of its own namespace, and a backend's CA bundle.
  - apiGroups: [""]
    resources: [services, configmaps]
    verbs: [get]
  # A definition's status. Even with the audit off, an Invalid that the first release wrote is removed.
  - apiGroups: [toolhive.stacklok.dev]
    resources: [virtualmcpcompositetooldefinitions/status]
    verbs: [patch]
  # Whether a namespace is being deleted, and so takes no Events.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # What the audit writes.
  - apiGroups: [toolhive.stacklok.dev]
    resources: [virtualmcpservers/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # Its own caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [vmcp-guard]
    verbs: [list, watch, patch]
---
# Source: vmcp-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vmcp-guard
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vmcp-guard}
subjects:
  - {kind: ServiceAccount, name: vmcp-guard, namespace: "vmcp-guard"}
---
# Source: vmcp-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vmcp-guard-api-server
  namespace: "default"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
rules:
  # The API server's addresses, which the webhook refuses to dial for a backend.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [kubernetes]
    verbs: [get]
---
# Source: vmcp-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vmcp-guard-callers
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [vmcp-guard-callers]
    verbs: [list, watch, patch]
---
# Source: vmcp-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vmcp-guard-ca
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [vmcp-guard-ca]
    verbs: [get, list, watch, update]
---
# Source: vmcp-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vmcp-guard-election
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [vmcp-guard]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
# Source: vmcp-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vmcp-guard-api-server
  namespace: "default"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vmcp-guard-api-server}
subjects:
  - {kind: ServiceAccount, name: vmcp-guard, namespace: "vmcp-guard"}
---
# Source: vmcp-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vmcp-guard-callers
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vmcp-guard-callers}
subjects:
  - {kind: ServiceAccount, name: vmcp-guard, namespace: "vmcp-guard"}
---
# Source: vmcp-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vmcp-guard-ca
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vmcp-guard-ca}
subjects:
  - {kind: ServiceAccount, name: vmcp-guard, namespace: "vmcp-guard"}
---
# Source: vmcp-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vmcp-guard-election
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vmcp-guard-election}
subjects:
  - {kind: ServiceAccount, name: vmcp-guard, namespace: "vmcp-guard"}
---
# Source: vmcp-guard/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: vmcp-guard
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
spec:
  selector:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
  ports:
    - {name: https-webhook, port: 443, targetPort: webhook, protocol: TCP}
    - {name: http-metrics, port: 8080, targetPort: metrics, protocol: TCP}
---
# Source: vmcp-guard/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vmcp-guard
  namespace: "vmcp-guard"
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
spec:
  replicas: 2
  revisionHistoryLimit: 3
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: vmcp-guard
      app.kubernetes.io/instance: "vmcp-guard"
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/instance: vmcp-guard
        app.kubernetes.io/name: vmcp-guard
        app.kubernetes.io/version: 0.3.0
      annotations:
        config.linkerd.io/skip-inbound-ports: "10250"
        traffic.sidecar.istio.io/excludeInboundPorts: "10250"
    spec:
      serviceAccountName: vmcp-guard
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      terminationGracePeriodSeconds: 35
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/component: webhook
                  app.kubernetes.io/instance: vmcp-guard
                  app.kubernetes.io/name: vmcp-guard
              topologyKey: topology.kubernetes.io/zone
            weight: 50
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: vmcp-guard
              app.kubernetes.io/instance: "vmcp-guard"
              app.kubernetes.io/component: webhook
      containers:
        - name: webhook
          image: "vmcp-guard:0.3.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          args:
            - --port=10250
            - --health-address=:8081
            - --metrics-address=:8080
            - --shutdown-delay=5s
            - --deadline=3s
            - --max-age=10s
            - --audit-interval=5m
            - --leader-elect
            - --leader-election-namespace=vmcp-guard
            - "--gitops-managers=kustomize-controller,argocd-controller"
            - "--ordered-managers=kustomize-controller,helm-controller,helm"
            - --callers-configmap=vmcp-guard/vmcp-guard-callers
            - --control-plane-namespaces=kube-system
            - --ca-secret=vmcp-guard/vmcp-guard-ca
            - --webhook-configuration=vmcp-guard
            - --dns-name=vmcp-guard.vmcp-guard.svc
            - --ca-duration=8760h
            - --cert-duration=168h
          env:
            - name: GOMEMLIMIT
              value: 384MiB
          ports:
            - {name: webhook, containerPort: 10250, protocol: TCP}
            - {name: metrics, containerPort: 8080, protocol: TCP}
            - {name: health, containerPort: 8081, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
---
# Source: vmcp-guard/templates/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: vmcp-guard
  labels:
    app.kubernetes.io/name: vmcp-guard
    app.kubernetes.io/instance: "vmcp-guard"
    app.kubernetes.io/component: webhook
    app.kubernetes.io/version: "0.3.0"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  # Changes that can be denied. Only this webhook can fail closed.
  - name: validate.vmcp-guard.dev
    failurePolicy: Fail
    admissionReviewVersions: [v1]
    sideEffects: None
    matchPolicy: Equivalent
    timeoutSeconds: 5
    clientConfig:
      service:
        name: vmcp-guard
        namespace: "vmcp-guard"
        path: /validate
        port: 443
    rules:
      - apiGroups: [toolhive.stacklok.dev]
        apiVersions: [v1beta1, v1alpha1]
        scope: Namespaced
        operations: [CREATE, UPDATE]
        resources: [virtualmcpservers, virtualmcpcompositetooldefinitions, mcptoolconfigs, mcpauthzconfigs]
    matchConditions:
      - name: spec-changed-or-visibility-newly-pruned
        expression: |-
          request.operation != 'UPDATE' || object.?spec != oldObject.?spec ||
          (object.kind == 'VirtualMCPServer' &&
            object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'] != oldObject.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'] &&
            [object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('')
              .findAll(r'"(default\w*Visibility|excludeAllTools)": *["tf]\w*', 64)].exists(spelt,
              [object.?spec.?config.orValue({})].exists(config,
                ['defaultVisibility', 'defaultToolVisibility', 'excludeAllTools'].exists(field,
                  spelt.filter(s, s.startsWith('"' + field)).size() >
                    (field in config ? 1 : 0) + config.filter(key, type(config[key]) == map && field in config[key]).size())) &&
              spelt != oldObject.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('')
                .findAll(r'"(default\w*Visibility|excludeAllTools)": *["tf]\w*', 64)))
      - name: not-a-round-trip
        expression: |-
          !(request.operation == 'UPDATE' && object.?spec != oldObject.?spec && (
            (has(oldObject.metadata.deletionTimestamp) &&
              [object.metadata.?finalizers.orValue([])].all(left,
                oldObject.metadata.?finalizers.orValue([]).exists(finalizer, !(finalizer in left)) &&
                (left.size() == 0 || !(object.kind in ['MCPToolConfig', 'MCPAuthzConfig'])))) ||
            (object.kind == 'MCPToolConfig' &&
              [[object.?spec.orValue({}), oldObject.?spec.orValue({})]].all(specs, [0, 1].all(i,
                [specs[i]].all(one, [specs[1 - i]].all(other,
                  one.all(field, field in ['toolsFilter', 'toolsOverride'] || one[?field] == other[?field]) &&
                  one.?toolsFilter.orValue([]) == other.?toolsFilter.orValue([]) &&
                  [one.?toolsOverride.orValue({})].all(overrides, overrides.size() <= 1000 && overrides.all(tool,
                    other.?toolsOverride[?tool].hasValue() && overrides[tool].all(field,
                      overrides[tool][field] == '' || overrides[tool][?field] == other.toolsOverride[tool][?field]))))))))))
  # A controller's write of a finalizer, which can change a spec by the way. An
  # outage must not hold it up. Otherwise it is judged like any other change.
  - name: finalizers.vmcp-guard.dev
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: None
    matchPolicy: Equivalent
    timeoutSeconds: 5
    clientConfig:
      service:
        name: vmcp-guard
        namespace: "vmcp-guard"
        path: /validate
        port: 443
    rules:
      - apiGroups: [toolhive.stacklok.dev]
        apiVersions: [v1beta1, v1alpha1]
        scope: Namespaced
        operations: [UPDATE]
        resources: [virtualmcpservers, virtualmcpcompositetooldefinitions, mcptoolconfigs, mcpauthzconfigs]
    matchConditions:
      - name: round-trip
        expression: |-
          (request.operation == 'UPDATE' && object.?spec != oldObject.?spec && (
            (has(oldObject.metadata.deletionTimestamp) &&
              [object.metadata.?finalizers.orValue([])].all(left,
                oldObject.metadata.?finalizers.orValue([]).exists(finalizer, !(finalizer in left)) &&
                (left.size() == 0 || !(object.kind in ['MCPToolConfig', 'MCPAuthzConfig'])))) ||
            (object.kind == 'MCPToolConfig' &&
              [[object.?spec.orValue({}), oldObject.?spec.orValue({})]].all(specs, [0, 1].all(i,
                [specs[i]].all(one, [specs[1 - i]].all(other,
                  one.all(field, field in ['toolsFilter', 'toolsOverride'] || one[?field] == other[?field]) &&
                  one.?toolsFilter.orValue([]) == other.?toolsFilter.orValue([]) &&
                  [one.?toolsOverride.orValue({})].all(overrides, overrides.size() <= 1000 && overrides.all(tool,
                    other.?toolsOverride[?tool].hasValue() && overrides[tool].all(field,
                      overrides[tool][field] == '' || overrides[tool][?field] == other.toolsOverride[tool][?field]))))))))))
  # Updates that leave the spec alone. One may hide a misspelling that only the webhook would
  # recognise, or add a label that a guardrail selects, but most are harmless, so an outage admits them.
  - name: annotations.vmcp-guard.dev
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: None
    matchPolicy: Equivalent
    timeoutSeconds: 5
    clientConfig:
      service:
        name: vmcp-guard
        namespace: "vmcp-guard"
        path: /validate
        port: 443
    rules:
      - apiGroups: [toolhive.stacklok.dev]
        apiVersions: [v1beta1, v1alpha1]
        scope: Namespaced
        operations: [UPDATE]
        resources: [virtualmcpservers, virtualmcpcompositetooldefinitions, mcptoolconfigs, mcpauthzconfigs]
    matchConditions:
      - name: spec-unchanged
        expression: |-
          !(request.operation != 'UPDATE' || object.?spec != oldObject.?spec)
      - name: visibility-not-newly-pruned
        expression: |-
          !(object.kind == 'VirtualMCPServer' &&
            object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'] != oldObject.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'] &&
            [object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('')
              .findAll(r'"(default\w*Visibility|excludeAllTools)": *["tf]\w*', 64)].exists(spelt,
              [object.?spec.?config.orValue({})].exists(config,
                ['defaultVisibility', 'defaultToolVisibility', 'excludeAllTools'].exists(field,
                  spelt.filter(s, s.startsWith('"' + field)).size() >
                    (field in config ? 1 : 0) + config.filter(key, type(config[key]) == map && field in config[key]).size())) &&
              spelt != oldObject.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('')
                .findAll(r'"(default\w*Visibility|excludeAllTools)": *["tf]\w*', 64)))
      - name: waiver-set-or-labels-or-last-applied-changed
        expression: |-
          (object.metadata.?annotations[?'vmcp-guard.dev/waive'].hasValue() &&
            object.metadata.?annotations[?'vmcp-guard.dev/waive'] != oldObject.metadata.?annotations[?'vmcp-guard.dev/waive']) ||
          object.kind == 'VirtualMCPServer' && object.metadata.?labels != oldObject.metadata.?labels ||
          object.kind == 'VirtualMCPServer' &&
            object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'] != oldObject.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration']
  # Backends and deletions, which are never denied. The webhook remembers a deleted
  # vMCP for a moment, so that it can judge a forced replace as an update.
  - name: impact.vmcp-guard.dev
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: None
    matchPolicy: Equivalent
    timeoutSeconds: 5
    clientConfig:
      service:
        name: vmcp-guard
        namespace: "vmcp-guard"
        path: /validate
        port: 443
    rules:
      - apiGroups: [toolhive.stacklok.dev]
        apiVersions: [v1beta1, v1alpha1]
        scope: Namespaced
        operations: [CREATE, UPDATE, DELETE]
        resources: [mcpservers, mcpremoteproxies, mcpserverentries]
      - apiGroups: [toolhive.stacklok.dev]
        apiVersions: [v1beta1, v1alpha1]
        scope: Namespaced
        operations: [DELETE]
        resources: [mcpgroups, virtualmcpservers, virtualmcpcompositetooldefinitions, mcptoolconfigs, mcpauthzconfigs]
    matchConditions:
      - name: spec-or-declared-tools-changed
        expression: |-
          request.operation != 'UPDATE' || object.?spec != oldObject.?spec ||
          object.metadata.?annotations[?'toolhive.stacklok.dev/tool-definitions'] != oldObject.metadata.?annotations[?'toolhive.stacklok.dev/tool-definitions'] ||
          (object.metadata.?annotations[?'vmcp-guard.dev/waive'].hasValue() &&
            object.metadata.?annotations[?'vmcp-guard.dev/waive'] != oldObject.metadata.?annotations[?'vmcp-guard.dev/waive'])
