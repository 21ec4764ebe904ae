package variant

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func TestSplit(t *testing.T) {
	// Each unit is written as PATH=OBJECT. The object's JSON is the unit's path.
	for units, want := range map[string]string{
		"a/x=one b/x=two": "shared [a/x b/x]",
		"prod/apps=one staging/apps=one common=two gateways/prod=three": "shared [common]; prod [prod/apps gateways/prod]; staging [staging/apps]",
		"dir/a.yaml=one dir/b.yaml=one":                                 "shared []; dir/a.yaml [dir/a.yaml]; dir/b.yaml [dir/b.yaml]",
		"east/prod=one east/test=one west/prod=one":                     "shared []; east/prod [east/prod]; east/test [east/test]; west/prod [west/prod]",
	} {
		var given []*Unit
		for written := range strings.FieldsSeq(units) {
			at, name, _ := strings.Cut(written, "=")
			object := Object{toolhive.Ref{Kind: toolhive.KindToolConfig, Name: name}, fmt.Appendf(nil, "%q", at)}
			given = append(given, &Unit{Path: strings.Split(at, "/"), Objects: map[string][]Object{"ns": {object}}})
		}
		namespaces, _ := Split(given)
		got := []string{describe("shared", namespaces[0].Shared)}
		for _, v := range namespaces[0].Variants {
			got = append(got, describe(v.Name, v.Units))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q, want %q", units, got, want)
		}
	}
}

func describe(name string, units []*Unit) string {
	var paths []string
	for _, u := range units {
		paths = append(paths, path.Join(u.Path...))
	}
	return fmt.Sprint(name, " ", paths)
}
