- name: private-data-stays-inside
  match: tools.exists(t, "payroll" in t.backends)
  tool: '!tool.openWorld || tool.backends == ["payroll"]'
  message: A tool that reaches the outside world could carry payroll data there.
