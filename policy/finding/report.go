package finding

// MaxPerCheck bounds the memory that one vMCP can take. A thousand steps
// that each lack a thousand arguments would otherwise be a million findings.
const MaxPerCheck = 5000

// A Report collects the findings of one run of one rule. The zero value is empty.
type Report struct {
	findings    []Finding
	seen        map[string]bool
	comparisons int
}

// Add takes a finding, unless the report is full.
func (r *Report) Add(f Finding) {
	if !r.Full() {
		r.findings = append(r.findings, f)
	}
}

// Full reports whether the report takes no more findings.
func (r *Report) Full() bool { return len(r.findings) >= MaxPerCheck }

// First reports whether this is the first time that the rule asks about something.
func (r *Report) First(parts ...string) bool {
	identity := Key(parts...)
	if r.seen[identity] {
		return false
	}
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	r.seen[identity] = true
	return true
}

// Findings returns what was added.
func (r *Report) Findings() []Finding { return r.findings }
