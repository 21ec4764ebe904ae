package tree

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func TestALinkLeadsToTheSameEntry(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	file := filepath.Join(dir, "real", "a.yaml")
	expect.NoError(t, errors.Join(
		os.Mkdir(filepath.Join(dir, ".git"), 0o700), os.Mkdir(filepath.Dir(file), 0o700),
		os.WriteFile(file, []byte("kind: Saved"), 0o600), os.Symlink("real", filepath.Join(dir, "link")),
	))
	files := New(dir, map[string][]byte{file: []byte("kind: Edited")})
	e := files.At("link/a.yaml")
	if e != files.At("real").Child("a.yaml") || e.Name() != "link/a.yaml" || e.From(e.Checkout()) != "real/a.yaml" {
		t.Errorf("got %+v", e)
	}
	if kind := e.Contents().Mappings[0].Kind(); kind != "Edited" {
		t.Errorf("got %s", kind)
	}
	if _, err := files.At(os.DevNull).Text(); !errors.Is(err, ErrNotRegular) {
		t.Errorf("a device gives %v", err)
	}
}
