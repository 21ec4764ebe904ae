{{/*
The CEL of the webhooks' matchConditions. The API server evaluates it, so a
request that it turns away succeeds even while the webhook is down.
*/}}

{{- define "vmcp-guard.cel.specChanged" -}}
request.operation != 'UPDATE' || object.?spec != oldObject.?spec
{{- end }}

{{- define "vmcp-guard.cel.annotationChanged" -}}
object.metadata.?annotations[?'{{ . }}'] != oldObject.metadata.?annotations[?'{{ . }}']
{{- end }}

{{/* Removing a waiver is never a reason to call. */}}
{{- define "vmcp-guard.cel.waiverSet" -}}
(object.metadata.?annotations[?'vmcp-guard.dev/waive'].hasValue() &&
  {{ include "vmcp-guard.cel.annotationChanged" "vmcp-guard.dev/waive" }})
{{- end }}

{{/* A vMCP's labels can decide which guardrails apply to it. */}}
{{- define "vmcp-guard.cel.vmcpRelabelled" -}}
object.kind == 'VirtualMCPServer' && object.metadata.?labels != oldObject.metadata.?labels
{{- end }}

{{/* A key that the API server prunes changes nothing but this annotation. */}}
{{- define "vmcp-guard.cel.vmcpReapplied" -}}
object.kind == 'VirtualMCPServer' &&
  {{ include "vmcp-guard.cel.annotationChanged" "kubectl.kubernetes.io/last-applied-configuration" }}
{{- end }}

{{/*
The visibility fields, with their values, in the last-applied annotation of
"object" or "oldObject". The annotation is JSON, so a field's name inside a
description has escaped quotes and does not match. The pattern is kept short, and
the matches few, to stay within CEL's cost limit for the largest annotation.
*/}}
{{- define "vmcp-guard.cel.spelt" -}}
{{ . }}.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('')
  .findAll(r'"(default\w*Visibility|excludeAllTools)": *["tf]\w*', 64)
{{- end }}

{{/*
True if this request sets a last-applied annotation that spells a visibility
field more often than the spec has it, so that the field must have been pruned,
and the old annotation did not spell the same. If it did, the mistake is not new,
and the request is about something else, such as a label or a finalizer.
*/}}
{{- define "vmcp-guard.cel.newlyPruned" -}}
({{ include "vmcp-guard.cel.vmcpReapplied" . }} &&
  [{{ include "vmcp-guard.cel.spelt" "object" | indent 2 | trim }}].exists(spelt,
    [object.?spec.?config.orValue({})].exists(config,
      ['defaultVisibility', 'defaultToolVisibility', 'excludeAllTools'].exists(field,
        spelt.filter(s, s.startsWith('"' + field)).size() >
          (field in config ? 1 : 0) + config.filter(key, type(config[key]) == map && field in config[key]).size())) &&
    spelt != {{ include "vmcp-guard.cel.spelt" "oldObject" | indent 4 | trim }}))
{{- end }}

{{/*
True if two specs of a tool config differ only in empty values, which ToolHive's
operator drops whenever it adds or removes its finalizer: an empty toolsFilter or
toolsOverride, and an override's empty name or description. Each spec must hold
every other value of the other. The limit on overrides keeps the comparison
within CEL's cost limit.
*/}}
{{- define "vmcp-guard.cel.sameToolConfig" -}}
(object.kind == 'MCPToolConfig' &&
  [[object.?spec.orValue({}), oldObject.?spec.orValue({})]].all(specs, [0, 1].all(i,
    [specs[i]].all(one, [specs[1 - i]].all(other,
      one.all(field, field in ['toolsFilter', 'toolsOverride'] || one[?field] == other[?field]) &&
      one.?toolsFilter.orValue([]) == other.?toolsFilter.orValue([]) &&
      [one.?toolsOverride.orValue({})].all(overrides, overrides.size() <= 1000 && overrides.all(tool,
        other.?toolsOverride[?tool].hasValue() && overrides[tool].all(field,
          overrides[tool][field] == '' || overrides[tool][?field] == other.toolsOverride[tool][?field]))))))))
{{- end }}

{{/*
True if the request removes a finalizer from an object that is being deleted.
The API server stores nothing of a request that removes the last finalizer.
While others remain, a tool config must pass the exact comparison above, and
an MCPAuthzConfig must keep its spec, which Go clients do not alter. CEL
cannot make such a comparison for vMCPs and definitions, whose specs are deep and whose
durations Go clients spell anew.
*/}}
{{- define "vmcp-guard.cel.finalizerRemoved" -}}
(has(oldObject.metadata.deletionTimestamp) &&
  [object.metadata.?finalizers.orValue([])].all(left,
    oldObject.metadata.?finalizers.orValue([]).exists(finalizer, !(finalizer in left)) &&
    (left.size() == 0 || !(object.kind in ['MCPToolConfig', 'MCPAuthzConfig']))))
{{- end }}

{{/*
True if the spec changed, but most likely only because a controller read the
object into Go types and wrote it back.
*/}}
{{- define "vmcp-guard.cel.roundTrip" -}}
(request.operation == 'UPDATE' && object.?spec != oldObject.?spec && (
  {{- include "vmcp-guard.cel.finalizerRemoved" . | nindent 2 }} ||
  {{- include "vmcp-guard.cel.sameToolConfig" . | nindent 2 }}))
{{- end }}
