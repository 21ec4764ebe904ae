package webhook

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admission/v1"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// reducedFieldRunes leaves room among the warnings for the lines of 25 rules, and the note.
const reducedFieldRunes = 100

// ReducedNote ends every answer from which details were left out.
const ReducedNote = `vmcp-guard left out the details, because this request reached it from an address that may be a pod's. ` +
	`If the API server calls from there, an administrator can add ` +
	`the pod's namespace to the chart value controlPlaneNamespaces, or the address to controlPlaneCIDRs. The webhook's log has both. ` +
	`To see the details, run beside your manifests: vmcp-guard check --cluster .`

// respondReduced gives respond's verdict to a caller that may be a tenant's pod. The answer
// holds only rule ids, each once, and fields of the object that the caller itself sent.
// Messages, counts and the names of other objects would tell what a namespace holds.
func respondReduced(subject toolhive.Ref, sent []byte, findings []policy.Weighed) *admissionv1.AdmissionResponse {
	if len(findings) == 0 {
		return &admissionv1.AdmissionResponse{Allowed: true}
	}
	var object any
	_ = json.Unmarshal(sent, &object, jsonutil.Lenient) // A deletion has no object, and so no fields.

	denials, warnings := splitDenials(findings)
	response := &admissionv1.AdmissionResponse{Allowed: len(denials) == 0, Warnings: reducedLines(warnings, subject, object)}
	if response.Allowed {
		response.Warnings = append(response.Warnings, ReducedNote)
		return response
	}
	lines := append(reducedLines(denials, subject, object), ReducedNote)
	response.Result = forbidden(subject.String() + " is denied:\n" + strings.Join(lines, "\n"))
	return response
}

// reducedLines has one line for each rule, in the order of their ids, with one field at fault.
func reducedLines(findings []policy.Weighed, subject toolhive.Ref, object any) []string {
	fields := map[policy.ID]string{}
	for _, f := range findings {
		field := ""
		if f.Place.Object == subject {
			field = sentPart(f.Place.Path, object).String()
		}
		if fields[f.Rule] == "" {
			fields[f.Rule] = field
		}
	}
	var lines []string
	for _, rule := range slices.Sorted(maps.Keys(fields)) {
		lines = append(lines, "["+string(rule)+"] "+cmp.Or(text.Cut(fields[rule], reducedFieldRunes), "(no field of this object)"))
	}
	return lines
}

// sentPart returns as much of a path as an object has. A key that it lacks may come from
// a backend, as the name of a required argument does.
func sentPart(path *toolhive.Path, object any) *toolhive.Path {
	var part *toolhive.Path
	for _, segment := range path.Segments() {
		var found bool
		switch value := object.(type) {
		case map[string]any:
			object, found = value[segment.Key]
		case []any:
			found = segment.Index >= 0 && segment.Index < len(value)
			if found {
				object = value[segment.Index]
			}
		}
		if !found {
			break
		}
		part = part.Then(segment)
	}
	return part
}
