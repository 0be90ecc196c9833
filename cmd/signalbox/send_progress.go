package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

// A sendProgress is how far send has come.
type sendProgress struct {
	total      int // 0 if it is not known
	presettled bool

	mu                      sync.Mutex
	sent, succeeded, failed int
}

func (p *sendProgress) update(sent, succeeded, failed int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent, p.succeeded, p.failed = sent, succeeded, failed
}

func (p *sendProgress) describe(elapsed time.Duration) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	count := func(n int) string { return humanize.Comma(int64(n)) }
	text := count(p.sent)
	if p.total > 0 {
		text += " of " + count(p.total)
	}
	if text += " sent"; !p.presettled {
		text += ", " + count(p.succeeded) + " accepted"
	}
	if p.failed > 0 {
		text += ", " + count(p.failed) + " failed"
	}
	return fmt.Sprintf("%s in %v (%s/s)", text, elapsed.Truncate(time.Second), count(int(float64(p.succeeded)/elapsed.Seconds())))
}
