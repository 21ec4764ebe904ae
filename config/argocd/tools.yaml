# An Application for a directory of vMCPs and their backends.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: tools
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    path: tools
  destination:
    server: https://kubernetes.default.svc
    namespace: tools
  syncPolicy:
    automated:
      prune: true
    # A vMCP that is written before its backend's upgrade lands on a retry.
    retry:
      limit: 10
      # Without this, Argo CD goes on retrying a commit with a typo, and ignores its fix.
      refresh: true
      backoff: {duration: 5s, factor: 2, maxDuration: 1m}
