server: oncall              # NAME or NAMESPACE/NAME
tests:
- name: contractors only read
  claims: {sub: ada, groups: [contractors]}
  has: [files_read_file]
  lacks: ["*_delete"]
- name: a restart deletes the pod that it names
  claims: {groups: [sre]}
  call: restart
  arguments: {pod: web}
  answers: [{accept: {sure: true}}]
  results:
    pods.get: {structured: {phase: Running}}
    pods.delete: {structured: {deleted: true}}
  calls:
  - {tool: pods.get}
  - {tool: pods.delete, arguments: {name: web}}
  output: {deleted: true}
