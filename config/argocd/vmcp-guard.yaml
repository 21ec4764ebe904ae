# The chart as an Application, in a project that allows no more than it needs.
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: vmcp-guard
  namespace: argocd
spec:
  sourceRepos: [https://git.example.com/platform.git]
  destinations:
    - {server: https://kubernetes.default.svc, namespace: vmcp-guard}
    # The chart has a Role here, to read the API server's addresses, and one in each of secretNamespaces.
    - {server: https://kubernetes.default.svc, namespace: default}
  clusterResourceWhitelist:
    - {group: "", kind: Namespace}
    - {group: rbac.authorization.k8s.io, kind: ClusterRole}
    - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding}
    - {group: admissionregistration.k8s.io, kind: ValidatingWebhookConfiguration}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: vmcp-guard
  namespace: argocd
spec:
  project: vmcp-guard
  source:
    repoURL: https://git.example.com/platform.git
    path: charts/vmcp-guard
    helm:
      valuesObject:
        image: {repository: registry.example.com/vmcp-guard}
  destination:
    server: https://kubernetes.default.svc
    namespace: vmcp-guard
  syncPolicy:
    syncOptions: [CreateNamespace=true]
