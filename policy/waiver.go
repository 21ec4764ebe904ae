package policy

import (
	"fmt"
	"strings"

	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// waivers is an object's waive annotation, which has one "rule-id: reason" a line.
type waivers struct {
	reasons map[ID]string
	// mistakes has an error for each line that waives nothing.
	mistakes []error
}

func readWaivers(objects []toolhive.Object) map[toolhive.Ref]waivers {
	all := map[toolhive.Ref]waivers{}
	for _, obj := range objects {
		if annotation := obj.GetAnnotations()[toolhive.WaiveAnnotation]; annotation != "" {
			all[toolhive.RefTo(obj)] = parseWaivers(annotation)
		}
	}
	return all
}

func parseWaivers(annotation string) waivers {
	w := waivers{reasons: map[ID]string{}}
	for line := range strings.Lines(annotation) {
		if strings.TrimSpace(line) == "" || len(w.mistakes) == finding.MaxPerCheck {
			continue
		}
		name, reason, _ := strings.Cut(line, ":")
		reason = strings.TrimSpace(reason)
		id, err := ParseID(strings.TrimSpace(name))
		switch {
		case err != nil:
			w.mistakes = append(w.mistakes, err)
		case reason == "":
			w.mistakes = append(w.mistakes, fmt.Errorf("the waiver of %s gives no reason", id))
		default:
			w.reasons[id] = reason
		}
	}
	return w
}

// malformedWaivers reports each line of the objects' waive annotations that waives nothing.
func malformedWaivers(objects []toolhive.Object) []finding.Finding {
	var r finding.Report
	for _, obj := range objects {
		ref := toolhive.RefTo(obj)
		for _, mistake := range parseWaivers(obj.GetAnnotations()[toolhive.WaiveAnnotation]).mistakes {
			r.Add(finding.Finding{
				Place: toolhive.Place{Object: ref, Path: toolhive.AnnotationsPath.Child(toolhive.WaiveAnnotation)},
				Key:   finding.Key("waiver", ref.String(), mistake.Error()), Advisory: true,
				Message: mistake.Error() + ". The line would waive nothing.",
				Remedy:  `Write one "rule-id: reason" a line.`,
			})
		}
	}
	return r.Findings()
}
