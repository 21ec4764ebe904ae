package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A Level is how much a finding weighs.
type Level string

// The levels.
const (
	Deny Level = "deny"
	Warn Level = "warn"
	Off  Level = "off"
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

// level returns the level of a rule: the administrator's, or else its default.
func (s *Settings) level(id ID) Level {
	if level, set := s.Levels[id]; set {
		return level
	}
	return id.Default()
}

// RulesOff returns the rules that the administrator has switched off, in the order of Rules.
func (s *Settings) RulesOff() []ID {
	var off []ID
	for _, rule := range rules {
		if s.level(rule.ID) == Off {
			off = append(off, rule.ID)
		}
	}
	return off
}
