package web

import (
	"context"
	"sync"
	"time"
)

// After a round, a [shared] rests for some times as long as that took.
const (
	restFactor = 9
	minRest    = 5 * time.Millisecond
	maxRest    = 500 * time.Millisecond
)

// A shared is work on the core that anybody may ask for, however often. Callers share
// its rounds, and it rests between those. So a flood takes a tenth of one CPU,
// and yet no result is older than its question.
type shared[T any] struct {
	work    func() T
	running *sync.WaitGroup

	mu     sync.Mutex
	next   *round[T] // nil unless somebody waits for a round that has not begun
	active bool      // a goroutine works or rests
	closed <-chan struct{}
}

type round[T any] struct {
	done   chan struct{}
	result T
}

func newShared[T any](s *Server, work func() T) *shared[T] {
	return &shared[T]{work: work, running: &s.running, closed: s.ctx.Done()}
}

// get returns the result of the next round, unless the context ends first.
func (s *shared[T]) get(ctx context.Context) (result T, ok bool) {
	s.mu.Lock()
	if s.next == nil {
		s.next = &round[T]{done: make(chan struct{})}
	}
	r := s.next
	if !s.active {
		s.active = true
		s.running.Go(s.run)
	}
	s.mu.Unlock()
	select {
	case <-r.done:
		return r.result, true
	case <-ctx.Done():
		return result, false
	}
}

func (s *shared[T]) run() {
	for r := s.takeRound(); r != nil; r = s.takeRound() {
		began := time.Now()
		r.result = s.work()
		close(r.done)
		select {
		case <-time.After(min(max(restFactor*time.Since(began), minRest), maxRest)):
		case <-s.closed:
		}
	}
}

func (s *shared[T]) takeRound() *round[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.next
	s.next, s.active = nil, r != nil
	return r
}
