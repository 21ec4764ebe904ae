aggregation:
  defaultToolVisibility: deny
  tools:
  - workload: github
    filter:
    - get_me
    - issue_read
    - issue_write
    - add_issue_comment
    - find_issues
    - pull_request_read
    - merge_pull_request
    overrides:
      search_issues:
        name: find_issues
        description: Search issues with GitHub's query syntax.
compositeTools:
- name: issue_context
  description: Read an issue, its comments, and similar issues.
  annotations: {readOnlyHint: true}
  parameters:
    type: object
    required: [owner, repo, number]
    properties:
      owner: {type: string}
      repo: {type: string}
      number: {type: integer}
      limit: {type: integer, default: 10}
  steps:
  - id: me
    tool: github_get_me
  - id: issue
    tool: github_issue_read
    arguments:
      method: get
      owner: "{{ .params.owner }}"
      repo: "{{ .params.repo }}"
      issue_number: "{{ .params.number }}"
  - id: comments
    tool: github.issue_read
    arguments:
      method: get_comments
      owner: "{{ .params.owner }}"
      repo: "{{ .params.repo }}"
      issue_number: "{{ .params.number }}"
      perPage: "50"
  - id: similar
    tool: github_find_issues
    dependsOn: [issue]
    arguments:
      query: "{{ (fromJson .steps.issue.output.text).title }}"
      perPage: "{{ .params.limit }}"
      sort: updated
  output:
    properties:
      issue: {type: string, description: The issue., value: "{{ .steps.issue.output.text }}"}
      related:
        type: object
        description: What surrounds it.
        properties:
          comments: {type: string, description: Its comments., value: "{{ .steps.comments.output.text }}"}
          similar: {type: string, description: Similar issues., value: "{{ .steps.similar.output.text }}"}
- name: merge_when_green
  description: Merge a pull request whose checks pass, once the user agrees.
  parameters:
    type: object
    required: [owner, repo, pull]
    properties:
      owner: {type: string}
      repo: {type: string}
      pull: {type: integer}
      title: {type: string}
  steps:
  - id: checks
    tool: github_pull_request_read
    onError: {action: retry, retryCount: 3}
    arguments:
      method: get_status
      owner: "{{ .params.owner }}"
      repo: "{{ .params.repo }}"
      pullNumber: "{{ .params.pull }}"
  - id: confirm
    type: elicitation
    dependsOn: [checks]
    message: "Checks are {{ (fromJson .steps.checks.output.text).state }}. Merge #{{ .params.pull }}?"
    schema:
      type: object
      properties:
        comment: {type: string}
    onDecline: {action: abort}
    onCancel: {action: abort}
  - id: merge
    tool: github_merge_pull_request
    dependsOn: [confirm]
    condition: '{{ and (eq .steps.confirm.output.action "accept") (eq (fromJson .steps.checks.output.text).state "success") }}'
    defaultResults:
      text: not merged
    arguments:
      owner: "{{ .params.owner }}"
      repo: "{{ .params.repo }}"
      pullNumber: "{{ .params.pull }}"
      merge_method: squash
      commit_title: '{{ or .params.title "Merge" }}'
  - id: comment
    tool: github_add_issue_comment
    dependsOn: [merge]
    arguments:
      owner: "{{ .params.owner }}"
      repo: "{{ .params.repo }}"
      issue_number: "{{ .params.pull }}"
      body: "{{ .steps.confirm.output.content.comment }} ({{ .steps.merge.output.text }})"
- name: close_stale
  description: Label and close the issues that a search finds.
  annotations: {readOnlyHint: false}
  parameters:
    type: object
    required: [owner, repo]
    properties:
      owner: {type: string}
      repo: {type: string}
  steps:
  - id: stale
    tool: github.search_issues
    arguments:
      query: "repo:{{ .params.owner }}/{{ .params.repo }} is:open updated:<2025-01-01"
  - id: close
    type: forEach
    dependsOn: [stale]
    collection: "{{ json (fromJson .steps.stale.output.text).items }}"
    maxIterations: 100
    step:
      id: one
      type: tool
      tool: github_issue_write
      arguments:
        method: update
        owner: "{{ .params.owner }}"
        repo: "{{ .params.repo }}"
        issue_number: "{{ .forEach.item.number }}"
        state: closed
        state_reason: not_planned
        labels: [stale]
