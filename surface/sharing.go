package surface

import (
	"hash/maphash"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/weakcache"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

var (
	// seed is random, so nobody can write settings whose hash is that of others.
	seed = maphash.MakeSeed()
	// namings is keyed by namingInput.sum.
	namings weakcache.Cache[uint64, naming]
)

// A namingInput is all that a naming is made from. Its sum must cover every field.
type namingInput struct {
	namingSettings
	backends []backendInput
}

type namingSettings struct {
	strategy     toolhive.Strategy
	prefixFormat string
	optimizer    bool
	// The rest are traits of the release.
	unrankedMayWin, checksHeaders, inputMustBeObject, servesWholeSchema, outputMayBeAnyType bool
}

type backendInput struct {
	name      string
	rank      int
	tools     []catalog.Tool
	overrides map[string]resolve.PlacedOverride
}

func namingSettingsOf(config *resolve.Config) namingSettings {
	installed := config.Release
	return namingSettings{
		strategy: config.Strategy, prefixFormat: config.PrefixFormat, optimizer: config.Optimizer,
		unrankedMayWin:     installed.MayHaveFixed(release.UnrankedToolsLoseToRanked),
		checksHeaders:      installed.Has(release.HeadersAreChecked),
		inputMustBeObject:  installed.Has(release.InputMustBeObject),
		servesWholeSchema:  installed.Has(release.WholeSchemaIsServed),
		outputMayBeAnyType: installed.Has(release.OutputMayBeAnyType),
	}
}

// namingOf returns the naming of another surface that is still in memory, if that has the same input.
func (s *Surface) namingOf() *naming {
	in := namingInput{s.settings, make([]backendInput, len(s.Backends))}
	for i, b := range s.Backends {
		in.backends[i] = backendInput{name: b.Name, rank: b.Rank, tools: b.Catalog.Tools}
		if b.Entry != nil {
			in.backends[i].overrides = b.Entry.Overrides
		}
	}
	return namings.Get(in.sum(), in.name)
}

// sum tells tool lists apart by their addresses. They are never modified, and no
// other can get the address of one that a naming holds.
func (in *namingInput) sum() uint64 {
	type backend struct {
		name        string
		rank, tools int
		firstTool   *catalog.Tool
		overrides   uint64
	}
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, in.namingSettings)
	for _, b := range in.backends {
		key := backend{name: b.name, rank: b.rank, tools: len(b.tools), overrides: sumOfPlacedOverrides(b.overrides)}
		if len(b.tools) > 0 {
			key.firstTool = &b.tools[0]
		}
		maphash.WriteComparable(&h, key)
	}
	return h.Sum64()
}

// sumOfPlacedOverrides adds the hashes of the overrides, so that their order makes no difference.
func sumOfPlacedOverrides(overrides map[string]resolve.PlacedOverride) (sum uint64) {
	for tool, override := range overrides {
		sum += sumOfOverride(tool, override.Override)
	}
	return sum
}

func sumOfOverride(tool string, override toolhive.Override) uint64 {
	type keyed struct {
		tool     string
		override toolhive.Override
	}
	return maphash.Comparable(seed, keyed{tool, override})
}

// sumsOf returns Backend.Sum and Backend.UnfilteredSum.
func (s *Surface) sumsOf(b *Backend, named *namedBackend) (sum, unfiltered uint64) {
	settings := struct {
		name                      string
		strategy                  toolhive.Strategy
		tools, overrides, atProxy uint64
		hidden                    HiddenBy
	}{name: b.Name, strategy: s.Config.Strategy, tools: named.sum, hidden: s.Hides(b)}
	if b.Entry != nil {
		settings.overrides = sumOfPlacedOverrides(b.Entry.Overrides)
	}
	if b.ToolConfig != nil {
		for tool, override := range b.ToolConfig.Spec.ToolsOverride {
			settings.atProxy += sumOfOverride(tool, override)
		}
	}
	unfiltered = maphash.Comparable(seed, settings)
	if b.Entry == nil || len(b.Entry.Filter) == 0 {
		return unfiltered, unfiltered
	}
	var filter uint64
	for _, name := range b.Entry.Filter {
		filter += maphash.String(seed, name)
	}
	return maphash.Comparable(seed, [2]uint64{unfiltered, filter}), unfiltered
}
