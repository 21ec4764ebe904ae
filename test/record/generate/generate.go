// Package generate makes seeded configurations of every kind that vmcp-guard
// judges. It holds no model of ToolHive: it only knows which of its choices are
// ordinary and which are odd, and a run shows what comes of them.
package generate

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// A family is one kind of configuration.
type family struct {
	name  string
	write func(*draft)
	// standalone means that only spec.config and the backends' tools vary.
	standalone bool
}

var families = []family{
	{"naming", naming, true},
	{"composites", composites, true},
	{"templates", templates, true},
	{"schemas", schemas, true},
	{"backends", backends, false},
	{"incoming-auth", incomingAuth, false},
	{"outgoing-auth", outgoingAuth, false},
	{"auth-server", authServer, false},
	{"durations", durations, false},
	{"health", health, false},
	{"rate-limits", rateLimits, false},
	{"optimizer", optimizer, false},
	{"pods", pods, false},
	{"names", names, false},
	{"references", references, false},
	{"releases", releases, false},
	{"ignored", ignored, false},
	{"sound", sound, false},
}

// Families returns the name of every family.
func Families() []string {
	var all []string
	for _, f := range families {
		all = append(all, f.name)
	}
	return all
}

// Options selects cases.
type Options struct {
	Families []string
	Seed     uint64
	// Count is the number of cases of each family.
	Count int
	// Release decides which settings count as ordinary. Empty means the newest.
	Release string
}

// Cases returns the cases, named FAMILY-SEED-INDEX. A name always stands for the
// same case on one release, whatever the other options are.
func Cases(opts Options) ([]*recording.Case, error) {
	var release *version.Version
	if opts.Release != "" {
		var err error
		if release, err = version.ParseSemantic(opts.Release); err != nil {
			return nil, err
		}
	}
	var cases []*recording.Case
	for _, name := range opts.Families {
		i := slices.IndexFunc(families, func(f family) bool { return f.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no family %q; choose from %v", name, Families())
		}
		for index := range opts.Count {
			caseName := fmt.Sprintf("%s-%d-%d", name, opts.Seed, index)
			d := newDraft(rand.New(rand.NewPCG(opts.Seed, uint64(crc32.ChecksumIEEE([]byte(caseName))))), release)
			families[i].write(d)
			c := d.finish(caseName)
			c.Standalone = families[i].standalone
			cases = append(cases, c)
		}
	}
	return cases, nil
}

// FamilyOf returns the family in a generated case's name.
func FamilyOf(caseName string) string { return strings.TrimRight(caseName, "-0123456789") }
