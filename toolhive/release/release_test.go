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

func TestWhatAReleaseHas(t *testing.T) {
	for version, want := range map[string][3]bool{
		"v0.9.0": {false, false, false}, "v0.42.0": {false, false, false}, "v0.42.1": {true, false, false}, "v0.44.3": {true, false, false},
		"v0.45.0": {true, true, false}, "v0.65.2": {true, true, false}, "v0.100.0": {true, true, true}, "v1.0.0": {true, true, true},
	} {
		r, _ := release.Parse(version, "")
		if got := [3]bool{r.Has(release.DefaultVisibility), r.NewerThanModelled(), r.MayHaveFixed(release.HiddenStepsDeclareNothing)}; got != want {
			t.Errorf("%s: got %v, want %v", version, got, want)
		}
	}
}
