- name: private-data-stays-inside
  match: tools.exists(t, "payroll" in t.backends)
  tool: '!tool.openWorld || tool.backend == "payroll"'
  message: A tool that reaches the outside world could carry payroll data there.
