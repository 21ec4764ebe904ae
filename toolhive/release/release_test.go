package release_test

import (
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

func TestVersionsAsPeopleAndImagesWriteThem(t *testing.T) {
	for written, want := range map[string]string{
		"v0.42.1": "v0.42.1", "0.42.1": "v0.42.1", "v0.42": "v0.42.0", "v0.42.1-rc.1": "v0.42.1", "v0.42.1+local": "v0.42.1",
		"latest": "", "": "", "42": "", "v0.42.x": "",
	} {
		got, err := release.Parse(written, "")
		if (err == nil) != (want != "") || err == nil && got.Version() != want {
			t.Errorf("%q: got %s, %v", written, got.Version(), err)
		}
	}
	for image, want := range map[string]string{
		"registry.example.com:5000/toolhive/vmcp:v0.40.1":                        "v0.40.1",
		"registry.example.com/vmcp:0.40.1-ubi@sha256:" + strings.Repeat("0", 64): "v0.40.1",
		"registry.example.com:5000/vmcp":                                         "",
		"vmcp:latest":                                                            "",
		"vmcp:20260101.1":                                                        "",
	} {
		if got := release.OfImage(image, ""); got.Known() != (want != "") || got.Known() && got.Version() != want {
			t.Errorf("%q: got %s", image, got)
		}
	}
}

func parse(t *testing.T, version string) release.Release {
	t.Helper()
	if version == "" {
		return release.Release{}
	}
	r, err := release.Parse(version, "in this test")
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestWhatAReleaseHas(t *testing.T) {
	type answer struct{ newer, older, asRun bool }
	yes, no := answer{newer: true, older: true, asRun: true}, answer{}
	either, onlyRead := answer{newer: true, asRun: true}, answer{newer: true, older: true}
	for name, c := range map[string]struct {
		behaviour release.Behaviour
		want      map[string]answer
	}{
		"a change of a known release": {release.DefaultVisibility, map[string]answer{"v0.9.0": no, "v0.42.0": no, "v0.42.1": yes, "v1.0.0": yes, "": yes}},
		"a change between two":        {release.OnBehalfOf, map[string]answer{"v0.44.3": no, "v0.45.0": either, "v0.68.9": either, "v0.69.0": yes, "v0.100.0": yes, "": either}},
		"a change that was only read": {release.UnrankedNamesAreLost, map[string]answer{"v0.47.2": no, "v0.50.0": either, "v0.69.1": onlyRead, "": either}},
		"a defect that was last run":  {release.VolumeNamesLoseDots, map[string]answer{"v0.44.0": no, "v0.45.0": either, "v0.69.1": either, "": either}},
		"a defect of the newest":      {release.HiddenStepsAreRead, map[string]answer{"v0.44.0": no, "v0.69.9": no, "v0.70.0": either, "": no}},
	} {
		for version, want := range c.want {
			installed := parse(t, version)
			first := installed.Read(release.Newer)
			got := answer{first.Has(c.behaviour), installed.Read(release.Older).Has(c.behaviour), installed.Read(release.AsRun).Has(c.behaviour)}
			if got != want {
				t.Errorf("%s, on %q: got %+v, want %+v", name, version, got, want)
			}
			if first.Guessed() != (want == either) || first.WentByDocuments() != (want == onlyRead) {
				t.Errorf("%s, on %q: Guessed is %t, and WentByDocuments %t", name, version, first.Guessed(), first.WentByDocuments())
			}
		}
	}
}

func TestOnlyAReleaseOutsideTheModelHasANote(t *testing.T) {
	for version, want := range map[string]string{"v0.29.9": "older than", "v0.30.0": "", "": "", "v0.69.7": "", "v0.70.0": "newer than"} {
		if note := parse(t, version).Note(); (note == "") != (want == "") || !strings.Contains(note, want) {
			t.Errorf("%q: got %q, want %q", version, note, want)
		}
	}
}
