#!/bin/sh
# Renders the chart's defaults, for clusters that do not use Helm.
set -eu
cd "$(dirname "$0")"

helm=$(../hack/tools.sh helm)
manifests=$("$helm" template vmcp-guard ../charts/vmcp-guard --namespace vmcp-guard --no-hooks)
{
	echo "# Rendered from charts/vmcp-guard by 'make generate'. Do not edit."
	# Helm 3 and Helm 4 differ only in blank lines. With no Helm, nothing needs the rights of its test.
	printf '%s\n' "$manifests" | grep -v '^$' | sed '\,^# Source: .*/tests/,,/^---$/d'
} >webhook/manifests.yaml
