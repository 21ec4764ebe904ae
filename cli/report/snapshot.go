package report

// SnapshotCheck writes the result of snapshot --check.
func (p *Page) SnapshotCheck(file string, problems, notes []string, remedy string) {
	for _, problem := range problems {
		p.line(yellow, "%s", problem)
	}
	p.Notes(notes)
	if len(problems) == 0 {
		p.line(bold, "%s is up to date.", file)
		return
	}
	p.line(bold, "%s is out of date.", file)
	p.line(plain, "%s", remedy)
}
