# Needs Go, make and git. hack/tools.sh fetches every other tool on first use.

GO         ?= go
TESTFLAGS  ?=
FUZZTIME   ?= 30s
BENCHFLAGS ?=
DEVFLAGS   ?=

export PATH := $(CURDIR)/bin/tools:$(PATH)

.DEFAULT_GOAL := help

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^##@/ { printf "\n%s\n", substr($$0, 5) } /^[a-z0-9-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

##@ Build

.PHONY: build
build: ## Build the webhook and the CLI into bin/.
	$(GO) build -o bin/ ./cmd/...

.PHONY: generate
generate: tools ## Rewrite the generated files.
	$(GO) generate ./...

.PHONY: tools
tools: tool-etcd tool-kube-apiserver tool-kubectl tool-helm tool-kustomize ## Fetch what the tests run, and link it into bin/tools/.

tool-%:
	@mkdir -p bin/tools
	@rm -f bin/tools/$* && path=$$(hack/tools.sh $*) && ln -s "$$path" bin/tools/$*

##@ Check

# These wait the longest, for audits and for pods to stop. So they start first, and run
# more tests at once than there are cores.
WAITING_SUITES := ./test/e2e ./test/install

# -count=1: Go's test cache cannot see the programs that tests build and run.
.PHONY: test
test: tools ## Run every test. TESTFLAGS=-race adds the race detector.
	$(GO) test -count=1 -timeout=25m -parallel=4 $(TESTFLAGS) $(WAITING_SUITES) ./...

# These packages start an API server or build the programs. With -short, test/cli does neither.
CLUSTER_PACKAGES := /test/(bench|cluster|demo|e2e|gitops|install)$$|/hack/image$$

.PHONY: quick
quick: ## Run the tests that need no cluster.
	$(GO) test -short $(TESTFLAGS) $$($(GO) list ./... | grep -Ev '$(CLUSTER_PACKAGES)')

# A cache shared with another checkout would report that one's paths, which no exclusion matches.
.PHONY: lint
lint: tool-golangci-lint ## Run go vet and golangci-lint.
	$(GO) vet ./...
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache bin/tools/golangci-lint run

.PHONY: verify
verify: tools ## Fail if a generated file is out of date.
	hack/verify.sh $(MAKE) --no-print-directory generate

.PHONY: fuzz
fuzz: ## Run every fuzz target for FUZZTIME.
	hack/fuzz.sh $(FUZZTIME)

.PHONY: bench
bench: ## Measure the webhook against its baselines. BENCHFLAGS=--help lists the options.
	@$(GO) build -o bin/ ./test/bench
	@bin/bench $(BENCHFLAGS)

.PHONY: record
record: build ## Compare vmcp-guard with ToolHive's programs in TOOLHIVE=DIR. RECORDFLAGS=--help lists the options.
	@$(GO) build -o bin/ ./test/record
	@bin/record --toolhive=$(TOOLHIVE) --cli=bin/vmcp-guard --webhook=bin/webhook $(RECORDFLAGS)

.PHONY: test-nodes
test-nodes: ## Follow the README on the cluster NODES_CONTEXT=NAME, with the repository NODES_IMAGE=NAME. NODES_HELMFLAGS go to helm install.
	@$(GO) build -o bin/ ./test/nodes
	@bin/nodes --context=$(NODES_CONTEXT) --image=$(NODES_IMAGE) -- $(NODES_HELMFLAGS)

.PHONY: test-gitops
test-gitops: tools ## Sync from Git with the programs of Argo CD and Flux in CONTROLLERS=DIR, and run cert-manager if it is there.
	$(if $(CONTROLLERS),,$(error Name the directory of the programs, as in: make test-gitops CONTROLLERS=DIR. docs/contributing/testing.md lists them))
	CONTROLLERS=$(abspath $(CONTROLLERS)) $(GO) test -count=1 -timeout=40m -p=1 -parallel=3 -v -run=^TestReal $(TESTFLAGS) ./test/gitops ./test/install

##@ Try

.PHONY: demo
demo: ## Apply examples/ to a local cluster and show the verdicts.
	@$(GO) build -o bin/ ./test/demo
	@bin/demo

.PHONY: dev
dev: ## Keep that cluster running until Ctrl-C, and print its KUBECONFIG. DEVFLAGS go to the webhook.
	@$(GO) build -o bin/ ./test/demo
	@bin/demo --dev -- $(DEVFLAGS)

##@ Ship

IMAGE   ?= vmcp-guard
VERSION ?= $(shell sed -n 's/^appVersion: //p' charts/vmcp-guard/Chart.yaml)
ARCH    ?= amd64,arm64
DIST    ?= dist

.PHONY: image
image: ## Build the image for each ARCH into dist/, with no container engine.
	$(GO) run ./hack/image --repository=$(IMAGE) --version=$(VERSION) --arch=$(ARCH) --output=$(DIST)

.PHONY: push
push: ## Build the image and push it. Set IMAGE=registry.example.com/vmcp-guard.
	$(GO) run ./hack/image --repository=$(IMAGE) --version=$(VERSION) --arch=$(ARCH) --push

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: dist
dist: ## Pack the CLI for each of PLATFORMS into dist/, with checksums.
	GO=$(GO) hack/dist.sh $(VERSION) $(DIST) $(PLATFORMS)
