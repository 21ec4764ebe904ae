package report

import (
	"cmp"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
)

// inRepository turns a path from the current directory into one from the repository's root, as CI
// systems want it. It reports false unless that is a file of the repository. The repository is the
// Git checkout around the current directory, or else that around the file, or else the current directory.
func (p *Page) inRepository(path string) (fromRoot string, found bool) {
	if p.files == nil {
		p.files = tree.New("", nil)
	}
	current, file := p.files.At("."), p.files.At(path)
	if !file.IsFile() {
		return "", false
	}
	root := cmp.Or(current.Checkout(), file.Checkout(), current)
	return file.From(root), file.IsWithin(root)
}
