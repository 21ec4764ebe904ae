package generate_test

import (
	"reflect"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/record/generate"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

func cases(t *testing.T, family string, seed uint64, count int) []*recording.Case {
	t.Helper()
	all, err := generate.Cases(generate.Options{Families: []string{family}, Seed: seed, Count: count})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// Generating this many also shows that the YAML of each choice parses.
func TestANameAlwaysStandsForTheSameCase(t *testing.T) {
	for _, family := range generate.Families() {
		few, many := cases(t, family, 1, 20), cases(t, family, 1, 100)
		if !reflect.DeepEqual(few, many[:len(few)]) {
			t.Errorf("%s: the count changes the cases", family)
		}
	}
}

func TestAnotherSeedGivesOtherCases(t *testing.T) {
	for _, family := range generate.Families() {
		first, second := cases(t, family, 1, 20), cases(t, family, 2, 20)
		same := 0
		for i := range first {
			if reflect.DeepEqual(first[i].Objects, second[i].Objects) {
				same++
			}
		}
		if same > len(first)/2 {
			t.Errorf("%s: %d of %d cases are the same under another seed", family, same, len(first))
		}
	}
}
