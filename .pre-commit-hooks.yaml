# A verdict rests on files that a commit does not touch, so both hooks read whole
# directories. They take their settings from .vmcp-guard.yaml. Set args to read other paths.
#
# The first is a script, because for "language: golang" pre-commit would build
# every program of the module, the webhook and the benchmark among them.
- id: vmcp-guard
  name: vmcp-guard
  description: Check ToolHive's Virtual MCP Servers. It builds the program with your Go.
  language: script
  entry: hack/pre-commit.sh check
  args: [.]
  types_or: [yaml, json]
  pass_filenames: false
- id: vmcp-guard-system
  name: vmcp-guard
  description: Check ToolHive's Virtual MCP Servers with the vmcp-guard on your PATH.
  language: system
  entry: vmcp-guard check
  args: [.]
  types_or: [yaml, json]
  pass_filenames: false
