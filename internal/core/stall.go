package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
)

// This file detaches a consumer that has held up an address for its stall_timeout.

// waitedForSince returns since when messages have waited that the consumer could take.
func (c *consumer) waitedForSince() (since time.Duration, waiting bool) {
	for _, b := range c.appendBacklogs(make([]*backlog, 0, maxBacklogs)) {
		if b.head != nil && (!waiting || b.since < since) {
			since, waiting = b.since, true
		}
	}
	return since, waiting
}

// watchStall times how long a sender has been held back. Its messages then wait
// at the client, which is all the waiting there is if a consumer has more
// credit than the sender's window.
func (s *sender) watchStall(heldBack bool) {
	if a := s.address; heldBack && !s.heldBack && a != nil {
		if s.heldBackSince = s.core.now(); a.stallTimeout > 0 {
			a.wakeAt(s.heldBackSince + a.stallTimeout)
		}
	}
	s.heldBack = heldBack
}

func (a *address) detachStalled() {
	if a.stallTimeout == 0 {
		return
	}
	heldBackSince := endpoint.Never
	for _, s := range a.senders.From(0) {
		if s.heldBack {
			heldBackSince = min(heldBackSince, s.heldBackSince)
		}
	}
	// Gathered first, since the creator of a dynamic address takes other links with it.
	var stalled []*consumer
	for link := range a.consumers.All() {
		c := link.Value
		since, waiting := c.waitedForSince()
		if !waiting {
			since = endpoint.Never
		}
		if c.holding > 0 {
			since = min(since, heldBackSince)
		}
		if c.stallTimeout > 0 && since != endpoint.Never && a.isDue(max(since, c.lastActive())+c.stallTimeout) {
			stalled = append(stalled, c)
		}
	}
	for _, c := range stalled {
		c.way.stall()
	}
	if heldBackSince != endpoint.Never || len(stalled) > 0 {
		// A consumer that holds nothing now may yet take a message and stall,
		// and another router may have found its own not to have stalled yet.
		a.wakeAt(a.core.now() + a.stallTimeout)
	}
}
