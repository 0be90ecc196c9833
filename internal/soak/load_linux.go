package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/signalbox-router/signalbox/internal/soak/audit"
)

// A load is the clients of all streams.
type load struct {
	rate           float64
	clients        []*client
	dynamicAddress atomic.Pointer[string]
	mustForget     atomic.Bool

	mu         sync.Mutex
	sending    bool
	unfinished int // messages that wait for an outcome, or to be sent again
}

// startLoad connects the clients. They send nothing until setSending.
func startLoad(o options, n *network) *load {
	l := &load{rate: o.rate}
	l.mustForget.Store(o.plant == plantConsumer)
	add := func(s stream, who audit.Client) *client {
		c := &client{
			Client: who, stream: s, namespace: n.namespaces[who.Router],
			journal: newJournal[audit.Event](o.dir, audit.ClientFile(who.Name)),
		}
		l.clients = append(l.clients, c)
		return c
	}
	for _, s := range streams {
		for i := range s.from {
			c := &sender{client: add(s, s.sender(i)), load: l, random: rand.New(rand.NewPCG(o.seed, uint64(len(l.clients))))}
			go c.run(c.serve)
		}
		for i := range s.to {
			who, source := s.consumer(i)
			c := &consumer{client: add(s, who), load: l, source: source}
			go c.run(c.serve)
		}
	}
	return l
}

func (l *load) setSending(sending bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sending = sending
}

// admit reports whether a new message may be sent. If so, finish must follow.
func (l *load) admit() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sending {
		l.unfinished++
	}
	return l.sending
}

func (l *load) finish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unfinished--
}

// idle returns nil if every client has its link, and no sender anything to do.
func (l *load) idle() error {
	for _, c := range l.clients {
		if !c.attached.Load() {
			return fmt.Errorf("%s has no link", c.Name)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unfinished > 0 {
		return fmt.Errorf("%d messages have no outcome", l.unfinished)
	}
	return nil
}

// forgets reports whether this is the one message of a planted loss.
func (l *load) forgets(s stream, id audit.ID) bool {
	return s.Name == "balanced" && id.Number >= forgotten && id.Number%rejections != 1 && l.mustForget.Swap(false)
}

func (l *load) closeJournals() error {
	var errs []error
	for _, c := range l.clients {
		errs = append(errs, c.journal.close())
	}
	return errors.Join(errs...)
}
