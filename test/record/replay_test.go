package main

import (
	"path/filepath"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/record/generate"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// recordings returns the saved cases of each file.
func recordings(t *testing.T) map[string][]*recording.Case {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.jsonl")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	byFile := map[string][]*recording.Case{}
	for _, path := range paths {
		if byFile[path], err = recording.Read(path); err != nil {
			t.Fatal(err)
		}
	}
	return byFile
}

func TestTheCLIAgreesWithEveryRecording(t *testing.T) {
	cli, err := cluster.Build(t.Context(), "./cmd/vmcp-guard")
	if err != nil {
		t.Fatal(err)
	}
	for path, cases := range recordings(t) {
		results, err := replay(t.Context(), cli, cases)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range results {
			for _, disagreement := range r.disagreements {
				t.Errorf("%s: %s: %s", path, r.Name, disagreement)
			}
		}
	}
}

func TestEveryFamilyHasRecordings(t *testing.T) {
	recorded := map[string]bool{}
	for _, cases := range recordings(t) {
		for _, c := range cases {
			recorded[generate.FamilyOf(c.Name)] = true
		}
	}
	for _, family := range generate.Families() {
		if !recorded[family] {
			t.Errorf("no case of %s is saved in testdata", family)
		}
	}
}
