apiVersion: v2
name: vmcp-guard
description: An admission webhook and drift audit for ToolHive's Virtual MCP Servers
type: application
version: 0.3.0
appVersion: 0.3.0
# The webhook configuration needs matchConditions.
kubeVersion: ">=1.30.0-0"
keywords: [toolhive, mcp, admission-webhook]
annotations:
  artifacthub.io/license: Apache-2.0
