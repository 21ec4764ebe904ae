- name: destructive-needs-authentication
  match: server.anonymous
  tool: "!tool.destructive"
  message: Only callers with a token may get a destructive tool.
