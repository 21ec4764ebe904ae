package toolsource

import (
	"fmt"
	"io"
	"sync"
	"time"

	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const eraseLine = "\r\x1b[K"

// progress keeps one line of a terminal up to date while backends are listed.
type progress struct {
	mu sync.Mutex
	// w is nil if there is no terminal.
	w io.Writer
	// waiting maps the listings under way to their backends' names.
	waiting map[listing]string
	total   int
}

func (p *progress) start(backends []*resolve.Backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = map[listing]string{}
	for _, b := range backends {
		if p.w != nil {
			p.waiting[listingOf(b)] = b.Name
		}
	}
	p.total = len(p.waiting)
	p.draw()
}

func (p *progress) listed(b *resolve.Backend, _ time.Duration, _ *discovery.Failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.waiting, listingOf(b))
	p.draw()
}

func (p *progress) draw() {
	var first string
	for _, name := range p.waiting {
		if first == "" || name < first {
			first = name
		}
	}
	if len(p.waiting) > 0 {
		line := fmt.Sprintf("Listed %d of %d backends; waiting for %s", p.total-len(p.waiting), p.total, text.Cut(first, 30))
		_, _ = io.WriteString(p.w, eraseLine+report.Line(line))
	}
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.total > 0 {
		_, _ = io.WriteString(p.w, eraseLine)
	}
	p.waiting = nil
	p.total = 0
}
