package report

import "path"

// Initialized writes the result of the init command: the file, what went into it, and what to do next.
func (p *Page) Initialized(file string, found, next []string) {
	p.line(bold, "Wrote %s.", file)
	for _, sentence := range found {
		p.line(plain, "    %s", sentence)
	}
	p.line(plain, "")
	if dir := path.Dir(file); dir != "." {
		p.line(bold, "Next, in the directory %s:", dir)
	} else {
		p.line(bold, "Next:")
	}
	for _, step := range next {
		p.line(plain, "    %s", step)
	}
}
