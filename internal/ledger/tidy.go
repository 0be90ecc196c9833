package ledger

import "fmt"

// tidy does the upkeep that is due. Its failures lose nothing, and the next commit meets their cause.
func (l *Ledger) tidy() {
	newest := l.state.segments[l.journal.end.segment]
	spent := l.space.short() && newest != nil && newest.size-newest.live >= l.space.segmentSize/8
	if l.journal.end.offset >= l.space.segmentSize || spent {
		l.warn("cannot begin a segment", l.journal.beginSegment())
	}
	behind := l.seal.index.segment < l.journal.end.segment && l.state.index.failure() == nil
	if behind || l.state.sinceCheckpoint >= checkpointChanges {
		l.warn("cannot write a checkpoint", l.checkpoint())
	}
	if number, ok := l.sparsestSegment(); ok {
		l.evacuate(number)
	}
	l.deleteSegments()
}

// deleteSegments deletes those that hold no task, and that a restart would not replay.
func (l *Ledger) deleteSegments() {
	for number, u := range l.state.segments {
		if u.tasks > 0 || number >= l.seal.index.segment {
			continue
		}
		l.reading.Lock()
		l.bodies.close(number)
		l.reading.Unlock()
		if err := l.folder.remove(segmentName(number)); err == nil {
			l.mu.Lock()
			delete(l.state.segments, number)
			l.mu.Unlock()
		} else if !u.stuck {
			u.stuck = true
			l.warn("cannot delete a segment", err)
		}
	}
}

// toleratedWaste is how many segments' worth of dead bytes is not worth moving
// tasks for. Most segments empty by themselves if they are given the time.
const toleratedWaste = 4

// sparsestSegment picks a segment whose tasks should move, if any. With that,
// the journal stays near twice the size of its tasks at worst.
func (l *Ledger) sparsestSegment() (sparsest uint64, ok bool) {
	var waste, leastLive int64
	for number, u := range l.state.segments {
		if u.tasks == 0 || u.live > u.size/2 || u.stuck || number >= l.seal.index.segment {
			continue
		}
		waste += u.size - u.live
		if !ok || u.live < leastLive {
			sparsest, leastLive, ok = number, u.live, true
		}
	}
	worthwhile := l.space.short() || waste > toleratedWaste*l.space.segmentSize
	return sparsest, ok && worthwhile && leastLive+l.space.reserveSize() <= l.space.free
}

// moveSize is about how many bytes of messages are moved in one record.
const moveSize = 1 << 20

// evacuate copies the messages that are still needed from a segment to the journal's end.
func (l *Ledger) evacuate(number uint64) {
	u := l.state.segments[number]
	moves, err := l.movesOutOf(number, u.size)
	for len(moves) > 0 && err == nil {
		n, size := 0, 0
		for ; n < len(moves) && size < moveSize && err == nil; n++ {
			c := &moves[n]
			c.body = make([][]byte, 1)
			c.body[0], err = l.body(c.queue, c.task.Position, nil)
			size += c.task.Size
		}
		if err != nil {
			break
		}
		if err := l.record(moves[:n]); err != nil {
			l.warn("cannot move tasks", err)
			return
		}
		clear(moves[:n])
		moves = moves[n:]
	}
	if err != nil {
		u.stuck = true // reading it again at every commit would not help
		l.warn("cannot move tasks", fmt.Errorf("%s stays until its tasks are done: %w", segmentName(number), err))
	}
}

// movesOutOf returns a move, without its message, for each task that is in a segment.
func (l *Ledger) movesOutOf(number uint64, size int64) ([]change, error) {
	s, err := openSegment(l.folder, number)
	if err != nil {
		return nil, err
	}
	defer s.close()
	var moves []change
	err = s.readAll(size, func(r record) error {
		body := r.bodies
		for _, c := range r.changes {
			if c.op != opAdd && c.op != opMove {
				continue
			}
			e, found, err := l.find(c.queue, c.task.Position)
			if err != nil {
				return err
			}
			if found && e.body == body {
				moves = append(moves, change{op: opMove, queue: c.queue, task: e.Task, sum: e.sum})
			}
			body.offset += c.bodySize()
		}
		return nil
	})
	return moves, err
}
