- name: support-reads-only
  match: server.namespace == "support"
  tool: tool.readOnly
  message: Support may only read.
