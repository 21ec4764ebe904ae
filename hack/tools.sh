#!/bin/sh
# Prints the path of each named tool, and fetches it on first use.
#
#   hack/tools.sh etcd kube-apiserver kubectl helm kustomize golangci-lint promtool
#   hack/tools.sh kube-controller-manager redis-server
#
# Tools are cached outside the repository, in $VMCP_GUARD_TOOLS. Several
# callers may run at once: a tool enters the cache by one rename.
set -eu

KUBERNETES_VERSION=1.34.3
ETCD_VERSION=3.4.16
HELM_VERSION=4.2.0
KUSTOMIZE_VERSION=5.8.1
GOLANGCI_LINT_VERSION=2.12.2
REDIS_VERSION=8.8.0
SETUP_ENVTEST_VERSION=v0.25.3

cache=${VMCP_GUARD_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/vmcp-guard/tools}
scratch=
trap '[ -z "$scratch" ] || rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

has() { command -v "$1" >/dev/null 2>&1; }

# Each from_* function leaves the tool in $scratch/bin.

from_conda() {
	micromamba create --quiet --yes --no-deps --prefix "$scratch/env" \
		--override-channels --channel conda-forge "$1"
	mv "$scratch/env/bin" "$scratch/bin"
}

# from_conda_with_libraries keeps the whole environment, and links to the tool in it.
from_conda_with_libraries() {
	micromamba create --quiet --yes --prefix "$dir/env" --override-channels --channel conda-forge "$1"
	mkdir "$scratch/bin"
	ln -s "$dir/env/bin/$tool" "$scratch/bin/$tool"
}

from_go() { GOBIN=$scratch/bin go install "$1"; }

from_envtest() {
	assets=$(go run "sigs.k8s.io/controller-runtime/tools/setup-envtest@$SETUP_ENVTEST_VERSION" \
		use "${KUBERNETES_VERSION%.*}.x" --bin-dir "$cache/envtest" --print path)
	mkdir "$scratch/bin"
	cp "$assets/$tool" "$scratch/bin"
}

# from_debian unpacks the package and installs nothing, so no service starts.
from_debian() {
	has apt-get || {
		echo "$tool is not on PATH; install it from the $1 project" >&2
		exit 1
	}
	(cd "$scratch" && apt-get download -qq -o "APT::Sandbox::User=$(id -un)" "$1" && dpkg-deb --extract ./*.deb root)
	mv "$scratch/root/usr/bin" "$scratch/bin"
}

# conda_or PACKAGE COMMAND... prefers conda-forge's build.
conda_or() {
	package=$1
	shift
	if has micromamba; then from_conda "$package"; else "$@"; fi
}

# on_path_or_conda VERSION COMMAND... is for a tool that only conda-forge supplies.
on_path_or_conda() {
	command -v "$tool" && return
	has micromamba || {
		echo "$tool is not on PATH; install it, or micromamba" >&2
		exit 1
	}
	cached "$@"
}

# cached VERSION COMMAND... prints the tool's path, after COMMAND if it is missing.
cached() {
	dir=$cache/$tool-$1
	shift
	if [ ! -x "$dir/$tool" ]; then
		echo "Fetching $tool into $dir" >&2
		mkdir -p "$dir"
		scratch=$(mktemp -d "$cache/fetch.XXXXXX")
		"$@" >&2
		mv -f "$scratch/bin/$tool" "$dir/$tool"
		rm -rf "$scratch"
	fi
	echo "$dir/$tool"
}

# control_plane CONDA_PACKAGE VERSION
control_plane() {
	if [ -z "${KUBEBUILDER_ASSETS:-}" ]; then
		cached "$2" conda_or "$1=$2" from_envtest
	elif [ -x "$KUBEBUILDER_ASSETS/$tool" ]; then
		echo "$(cd "$KUBEBUILDER_ASSETS" && pwd)/$tool"
	else
		echo "KUBEBUILDER_ASSETS=$KUBEBUILDER_ASSETS holds no $tool" >&2
		exit 1
	fi
}

for tool; do
	case $tool in
	etcd) control_plane etcd "$ETCD_VERSION" ;;
	kube-apiserver) control_plane kubernetes-server "$KUBERNETES_VERSION" ;;
	kubectl) control_plane kubernetes-client "$KUBERNETES_VERSION" ;;
	kube-controller-manager) on_path_or_conda "$KUBERNETES_VERSION" from_conda "kubernetes-server=$KUBERNETES_VERSION" ;;
	redis-server) on_path_or_conda "$REDIS_VERSION" from_conda_with_libraries "redis-server=$REDIS_VERSION" ;;
	helm)
		cached "$HELM_VERSION" conda_or "kubernetes-helm=$HELM_VERSION" \
			from_go "helm.sh/helm/v4/cmd/helm@v$HELM_VERSION"
		;;
	kustomize)
		cached "$KUSTOMIZE_VERSION" conda_or "kustomize=$KUSTOMIZE_VERSION" \
			from_go "sigs.k8s.io/kustomize/kustomize/v5@v$KUSTOMIZE_VERSION"
		;;
	golangci-lint)
		cached "$GOLANGCI_LINT_VERSION" conda_or "golangci-lint=$GOLANGCI_LINT_VERSION" \
			from_go "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$GOLANGCI_LINT_VERSION"
		;;
	promtool) command -v promtool || cached debian from_debian prometheus ;;
	*)
		echo "unknown tool \"$tool\"; see the top of $0" >&2
		exit 2
		;;
	esac
done
