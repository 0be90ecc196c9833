package queue

import "time"

// firstLetterPause is the first before a dead letter that was not accepted is sent again.
const firstLetterPause = time.Second

// letters are the dead letters of shelved tasks. Few are in memory at a time,
// so that a consumer which takes none leaves room for the tasks that can still run.
type letters struct {
	due   []int64       // positions
	out   map[int64]int // the sizes of those that are being loaded or await an outcome
	bytes int           // their sum
}

func (s *stock) sendDeadLetter(t *Task) {
	if t.onShelf && s.hasDeadLetter(t) {
		s.letters.due = append(s.letters.due, t.record.Position)
		s.wake()
	}
}

// sendShelf follows a change of dead_letter.
func (s *stock) sendShelf() {
	for _, t := range s.inOrder.From(0) {
		if t.stage == shelved {
			s.sendDeadLetter(t)
		}
	}
}

func (s *stock) loadLetters() {
	for l := &s.letters; len(l.due) > 0 && !s.draining; l.due = l.due[1:] {
		t := s.tasks.Get(l.due[0])
		if _, isOut := l.out[l.due[0]]; isOut || t == nil || t.stage != shelved {
			continue
		}
		if len(l.out) > 0 && l.bytes+t.record.Size > s.options.LetterBytes {
			return
		}
		if l.out == nil {
			l.out = map[int64]int{}
		}
		l.out[t.record.Position] = t.record.Size
		l.bytes += t.record.Size
		t.awaitsMessage = true
		s.host.Load(&t.record)
	}
}

func (l *letters) end(position int64) {
	l.bytes -= l.out[position]
	delete(l.out, position)
}

// cancelLetter is for a task that leaves the shelf. A letter that has been sent still gets its outcome.
func (s *stock) cancelLetter(t *Task) {
	if t.awaitsMessage {
		s.letters.end(t.record.Position)
	}
	t.awaitsMessage, t.lettersInVain = false, 0
}

func (s *stock) deadLettered(position int64, accepted bool) {
	s.letters.end(position)
	s.wake()
	switch t := s.tasks.Get(position); {
	case t == nil || t.stage != shelved:
	case accepted:
		s.remove(t)
	default:
		s.timers.Arm(&t.timer, t, s.now()+pause(firstLetterPause, t.lettersInVain))
		t.lettersInVain++
	}
}
