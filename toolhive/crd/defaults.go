package crd

import (
	_ "embed" // for defaults.txt
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

//go:embed defaults.txt
var defaultsText string

var theDefaults = sync.OnceValue(func() *Fields {
	kinds := &Fields{}
	for line := range strings.Lines(defaultsText) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		parent := kinds
		for key := range strings.SplitSeq(words[0], ".") {
			parent = parent.grow(key)
		}
		for _, word := range words[1:] {
			key, value, _ := strings.Cut(word, "=")
			parent.grow(key).Default = jsontext.Value(value)
		}
	}
	return kinds
})

// grow is Child, but makes a child that is missing. A star stands for each item.
func (f *Fields) grow(key string) *Fields {
	switch {
	case f.Child(key) != nil:
	case key == "*":
		f.Each = &Fields{}
	case f.Keys == nil:
		f.Keys = map[string]*Fields{key: {}}
	default:
		f.Keys[key] = &Fields{}
	}
	return f.Child(key)
}

// Defaults returns those fields of a kind's spec that have a default in CompleteUpTo, or that lead to one.
func Defaults(kind toolhive.Kind) *Fields { return theDefaults().Child(string(kind)) }

// Child returns what is known of a key, or of any item of a list, or nil.
func (f *Fields) Child(key string) *Fields {
	child, _ := f.child(key)
	return child
}
