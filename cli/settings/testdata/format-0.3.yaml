# Every key of release 0.3. Users store such files, so each later release must
# open this one and take it to mean the same. Never edit it.
snapshot: tools.snapshot.json
guardrails: guardrails.yaml
toolhiveVersion: v0.44.0
rules: {unverified: deny, client-limit: off}
exclude: [attic/*]
backends:
  files: stdio:npx -y @modelcontextprotocol/server-filesystem /data
  team/wiki: http://localhost:8080/mcp
  time: file:lists/time.json
audiences:
  finance: {sub: ada, department: finance, level: 3}
  on-call: {groups: [sre]}
