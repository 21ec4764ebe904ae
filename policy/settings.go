package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// Settings are the administrator's choices. Nothing that a namespace's own users
// can write is among them. The zero value is the defaults.
type Settings struct {
	Levels Levels
	// WarnOnly turns every denial into a warning.
	WarnOnly           bool
	WarnOnlyNamespaces Namespaces
	// WaiverNamespaces are where the waive annotation is honoured.
	WaiverNamespaces Namespaces
}

// Namespaces is a list of names, in which "*" stands for all.
type Namespaces []string

// Has reports whether the list covers a namespace.
func (n Namespaces) Has(namespace string) bool {
	return slices.Contains(n, namespace) || slices.Contains(n, "*")
}

// Levels replaces rules' default levels. It is a command-line flag that takes ID=LEVEL.
type Levels map[ID]Level

// Set reads ID=LEVEL, or several with commas between.
func (l *Levels) Set(value string) error {
	for setting := range strings.SplitSeq(value, ",") {
		name, level, _ := strings.Cut(strings.TrimSpace(setting), "=")
		id, err := ParseID(name)
		if err != nil {
			return err
		}
		if !slices.Contains([]Level{Deny, Warn, Off}, Level(level)) {
			return fmt.Errorf("write %s=deny, %[1]s=warn or %[1]s=off, not %s", id, text.Quote(setting))
		}
		if *l == nil {
			*l = Levels{}
		}
		(*l)[id] = Level(level)
	}
	return nil
}

func (l *Levels) String() string {
	var settings []string
	for _, id := range slices.Sorted(maps.Keys(*l)) {
		settings = append(settings, string(id)+"="+string((*l)[id]))
	}
	return strings.Join(settings, ",")
}

// Type names the flag's value in help.
func (*Levels) Type() string { return "ID=LEVEL" }

// Enforces reports whether anything can be denied in a namespace.
func (s *Settings) Enforces(namespace string) bool {
	return !s.WarnOnly && !s.WarnOnlyNamespaces.Has(namespace)
}

// weigh gives each finding its level, and drops those of rules that are off.
func (s *Settings) weigh(found []Finding, config *resolve.Config) []Finding {
	namespace := config.Namespace.Name
	waivers := map[toolhive.Ref]map[ID]string{}
	for _, obj := range config.Objects {
		waivers[toolhive.RefTo(obj)], _ = readWaivers(obj)
	}
	kept := found[:0]
	for _, f := range found {
		if f.Level = s.Levels[f.Rule]; f.Level == "" {
			f.Level = f.Rule.Default()
		}
		reason, waived := waivers[f.Place.Object][f.Rule]
		if !waived {
			reason, waived = waivers[f.Root][f.Rule]
		}
		switch {
		case f.Level == Off:
			continue
		case f.Level == Warn:
		case f.Unsure && f.Rule != Unverified:
			f.Level = Warn
		case !s.Enforces(namespace):
			f.Soften("vmcp-guard is in warn-only mode here")
		case waived && s.WaiverNamespaces.Has(namespace):
			f.Soften("waived, for the reason " + text.Quote(reason))
		case waived:
			f.Note = fmt.Sprintf("The waiver was not honoured: the administrator allows none in namespace %s.", text.Quote(namespace))
		}
		kept = append(kept, f)
	}
	return kept
}
