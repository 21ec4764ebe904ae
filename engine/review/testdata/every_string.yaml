# A vMCP with a string in every place that a rule reads, and a fault in every list and mapping.
spec:
  serviceAccount: runner
  passthroughHeaders: ["bad header"]
  incomingAuth:
    type: anonymous
    authzConfig:
      type: inline
      inline:
        policies:
        - 'permit(principal, action, resource) when { resource.name like "files_*" };'
        - 'forbid(principal, action, resource == Tool::"write_file") when { resource.unknown };'
  outgoingAuth:
    backends:
      nobody: {type: externalAuthConfigRef, externalAuthConfigRef: {name: absent}}
  sessionStorage: {provider: redis, address: "redis:6379"}
  podTemplateSpec:
    metadata: {labels: {"bad label": "bad value"}}
    spec:
      containers:
      - name: sidecar
        env: [{name: "", value: x}]
        volumeMounts: [{name: absent, mountPath: /data}]
  config:
    misplaced: {key: value}
    rateLimiting:
      tools: [{name: read_file, shared: {maxTokens: 1, refillPeriod: 1m}}]
    operational: {timeouts: {perWorkload: {nobody: soon}}}
    compositeToolRefs: [{name: absent}]
    aggregation:
      conflictResolution: prefix
      conflictResolutionConfig: {prefixFormat: "{workload}_", priorityOrder: [nobody]}
      tools:
      - workload: many
        overrides:
          tool_1: {name: first, description: The first., annotations: {title: First, readOnlyHint: true}}
      - workload: files
        filter: [list_dir, read_flie]
        overrides:
          lsit_dir: {name: list}
      - {workload: nobody, toolConfigRef: {name: absent}}
    compositeTools:
    - name: report
      description: Files a report.
      annotations: {title: Report, readOnlyHint: true}
      parameters:
        type: object
        required: [path]
        properties:
          path: {type: string, description: A path., default: /tmp}
      steps:
      - id: read
        tool: files_read_file
        condition: "{{.params.absent}}"
        arguments: {path: "{{.params.pth}}"}
        defaultResults: {other: ""}
      - id: ask
        type: elicitation
        message: "Go on with {{.steps.read.output.content}}?"
        schema: {type: object, properties: {sure: {type: boolean}}}
      - id: loop
        type: forEach
        collection: "{{json .params.list}}"
        itemVar: item
        step: {id: inner, tool: files_list_dir, arguments: {path: "{{.forEach.other}}"}}
      - id: file
        tool: tracker_create_issue
        dependsOn: [read, absent]
        stray: true
        arguments:
          labels: [1]
          state: shut
          nested: ["{{.steps.absent.output.text}}"]
          unparsed: ["{{"]
      output:
        required: [absent]
        properties:
          summary:
            type: object
            description: A summary.
            properties:
              count: {type: integer, value: "{{.steps.file.output.count}}"}
    - name: typo
      description: Has a typo.
      steps: [{id: first, tool: files_nope}]
