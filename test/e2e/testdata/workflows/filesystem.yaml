aggregation:
  defaultToolVisibility: deny
  tools:
  - workload: fs
    filter:
    - read_text_file
    - list_directory
    - search_files
    - get_file_info
compositeTools:
- name: describe_project
  description: List a directory, and show the start of its README.
  annotations:
    readOnlyHint: true
    openWorldHint: false
  parameters:
    type: object
    required: [dir]
    properties:
      dir: {type: string}
      readme: {type: string, default: README.md}
  steps:
  - id: listing
    tool: fs_list_directory
    arguments:
      path: "{{ .params.dir }}"
  - id: readme
    tool: fs_read_text_file
    arguments:
      path: "{{ .params.dir }}/{{ .params.readme }}"
      head: 20
    onError: {action: continue}
    defaultResults:
      content: ""
  - id: info
    tool: fs_get_file_info
    dependsOn: [listing, readme]
    condition: '{{ ne .steps.readme.output.content "" }}'
    arguments:
      path: "{{ .params.dir }}/{{ .params.readme }}"
  output:
    required: [entries]
    properties:
      entries:
        type: string
        description: What the directory holds.
        value: "{{ .steps.listing.output.content }}"
      intro:
        type: string
        description: The start of the README.
        value: "{{ .steps.readme.output.content }}"
- name: replace_in_files
  description: Replace a phrase in some files, once the user agrees.
  annotations: {readOnlyHint: false, destructiveHint: true}
  timeout: 5m
  parameters:
    type: object
    required: [paths, from, to]
    properties:
      paths: {type: array, items: {type: string}}
      from: {type: string}
      to: {type: string}
      note: {type: string}
  steps:
  - id: confirm
    type: elicitation
    message: "Replace {{ quote .params.from }} in {{ len .params.paths }} files?"
    schema:
      type: object
      properties:
        sure: {type: boolean}
    onDecline: {action: abort}
  - id: make-log-dir
    tool: fs.create_directory
    dependsOn: [confirm]
    arguments:
      path: logs
  - id: edit
    type: forEach
    dependsOn: [make-log-dir]
    condition: '{{ eq .steps.confirm.output.action "accept" }}'
    collection: "{{ json .params.paths }}"
    itemVar: file
    maxParallel: 4
    defaultResults:
      completed: 0
    step:
      id: one
      type: tool
      tool: fs_edit_file
      arguments:
        path: "{{ .forEach.file }}"
        dryRun: false
        edits:
        - oldText: "{{ .params.from }}"
          newText: "{{ .params.to }}"
  - id: log
    tool: fs_write_file
    dependsOn: [edit]
    onError: {action: retry, retryCount: 2, retryDelay: 1s}
    arguments:
      path: logs/{{ .workflow.id }}.txt
      content: |
        {{ (index .steps "make-log-dir").output.content }}
        Edited {{ .steps.edit.output.completed }} files.
        {{ with .params.note }}Note: {{ . }}{{ end }}
