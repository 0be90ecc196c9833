package coretest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// A store is what a [Ledger] has committed. It shares no memory with a core.
type store map[stored.Queue]*storedQueue

type storedQueue struct {
	tasks        map[int64]*storedTask
	lines        map[lineName][]int64 // positions, sorted
	lastPosition int64
	marks        map[string][]byte
	remembered   map[stored.Remembered]struct{}
}

type storedTask struct {
	stored.Task
	message []byte
}

type lineName struct {
	line stored.Line
	key  string
}

// checkWrite refuses what the real ledger does.
func checkWrite(w *stored.Write) error {
	t := &w.Task
	size := 0
	for _, piece := range w.Body {
		size += len(piece)
	}
	switch {
	case w.Op == stored.SetMark || w.Op == stored.Remember:
	case w.Op > stored.Remember || t.Position <= 0 || t.Stage > stored.Shelved || t.Attempts < 0 || t.Releases < 0 || len(t.Cause) > 1<<10:
		return fmt.Errorf("write of kind %d has the invalid task %+v", w.Op, *t)
	case w.Op == stored.Add && size != t.Size:
		return fmt.Errorf("task %d has size %d and a message of %d bytes", t.Position, t.Size, size)
	}
	return nil
}

func (s store) apply(w *stored.Write) error {
	if err := checkWrite(w); err != nil {
		return err
	}
	q := s[w.Queue]
	if q == nil {
		q = &storedQueue{
			tasks: map[int64]*storedTask{}, lines: map[lineName][]int64{},
			marks: map[string][]byte{}, remembered: map[stored.Remembered]struct{}{},
		}
		s[w.Queue] = q
	}
	task := w.Task
	task.Cause = bytes.Clone(task.Cause)
	switch t := q.tasks[task.Position]; {
	case w.Op == stored.Add && task.Position <= q.lastPosition:
		return fmt.Errorf("task %d is added after task %d", task.Position, q.lastPosition)
	case w.Op == stored.Add:
		q.lastPosition = task.Position
		q.put(&storedTask{task, slices.Concat(w.Body...)})
	case w.Op == stored.Update && t != nil:
		q.update(t, task.Progress)
	case w.Op == stored.Remove && t != nil:
		q.remove(t)
	case w.Op == stored.SetMark && w.Value == nil:
		delete(q.marks, w.Name)
	case w.Op == stored.SetMark:
		q.marks[w.Name] = bytes.Clone(w.Value)
	case w.Op == stored.Remember:
		q.remembered[stored.Remembered{Identity: task.Identity, Until: task.Expires}] = struct{}{}
	}
	return nil
}

func (t *storedTask) lines() []lineName {
	switch {
	case t.Stage == stored.Shelved:
		return []lineName{{line: stored.Shelf}}
	case t.Key == "":
		return []lineName{{line: stored.Main}}
	}
	return []lineName{{line: stored.Main}, {stored.OfKey, t.Key}}
}

func (q *storedQueue) put(t *storedTask) {
	q.tasks[t.Position] = t
	for _, name := range t.lines() {
		i, _ := slices.BinarySearch(q.lines[name], t.Position)
		q.lines[name] = slices.Insert(q.lines[name], i, t.Position)
	}
}

func (q *storedQueue) update(t *storedTask, progress stored.Progress) {
	if (t.Stage == stored.Shelved) != (progress.Stage == stored.Shelved) {
		q.remove(t)
		defer q.put(t)
	}
	t.Progress = progress
}

// remove moves the front of each line, since that is where most tasks leave.
func (q *storedQueue) remove(t *storedTask) {
	delete(q.tasks, t.Position)
	for _, name := range t.lines() {
		line := q.lines[name]
		i, _ := slices.BinarySearch(line, t.Position)
		copy(line[1:], line[:i])
		q.lines[name] = line[1:]
	}
}

func (s store) scan(scan *stored.Scan) {
	q := s[scan.Queue]
	if scan.Found = nil; q == nil {
		return
	}
	line := q.lines[lineName{scan.Line, scan.Key}]
	i, _ := slices.BinarySearch(line, scan.After+1)
	for _, position := range line[i:min(len(line), i+scan.Limit)] {
		t := q.tasks[position].Task
		t.Cause = bytes.Clone(t.Cause)
		scan.Found = append(scan.Found, t)
	}
}

func (s store) message(name stored.Queue, position int64) ([]byte, error) {
	if q := s[name]; q != nil && q.tasks[position] != nil {
		return bytes.Clone(q.tasks[position].message), nil
	}
	return nil, fmt.Errorf("the ledger has no task %d", position)
}

func (s store) inventories(now time.Time) (all []stored.Inventory) {
	for name, q := range s {
		in := stored.Inventory{Queue: name, Tasks: len(q.tasks), Shelved: len(q.lines[lineName{line: stored.Shelf}]), LastPosition: q.lastPosition}
		for _, t := range q.tasks {
			in.Bytes += int64(t.Size)
		}
		for _, mark := range slices.Sorted(maps.Keys(q.marks)) {
			in.Marks = append(in.Marks, bytes.Clone(q.marks[mark]))
		}
		maps.DeleteFunc(q.remembered, func(r stored.Remembered, _ struct{}) bool { return r.Until <= now.UnixNano() })
		in.Remembered = slices.SortedFunc(maps.Keys(q.remembered), func(a, b stored.Remembered) int {
			return cmp.Or(cmp.Compare(a.Until, b.Until), bytes.Compare(a.Identity[:], b.Identity[:]))
		})
		in.Remembered = in.Remembered[max(len(in.Remembered)-stored.MaxRemembered, 0):]
		all = append(all, in)
	}
	slices.SortFunc(all, func(a, b stored.Inventory) int {
		return cmp.Or(cmp.Compare(a.Queue.Address, b.Queue.Address), cmp.Compare(a.Queue.Name, b.Queue.Name))
	})
	return all
}
