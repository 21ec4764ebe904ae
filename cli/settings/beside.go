package settings

import (
	"fmt"
	"os"
	"path/filepath"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
)

// Beside reads the settings that hold where a file or a directory is, or else those of the
// current directory. Either way, its paths lead from the current directory.
func Beside(path string) (*File, error) {
	dir := path
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		dir = filepath.Dir(path)
	}
	f, err := Find(dir)
	if err != nil {
		return nil, fmt.Errorf("from %s: %w", filepath.ToSlash(dir), err)
	}
	if !f.Exists() {
		return Find("")
	}
	f.Path = f.fromHere(f.Path)
	f.start = ""
	f.files = tree.New("", nil)
	return f, nil
}
