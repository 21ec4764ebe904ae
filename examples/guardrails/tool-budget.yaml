- name: tool-budget
  server: size(tools) <= 40
  message: Models choose badly among more than 40 tools.
  level: warn
