package ledger

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/signalbox-router/signalbox/internal/ledger/ledgertest"
	"github.com/signalbox-router/signalbox/internal/stored"
)

var seeds = flag.Uint64("seeds", 1, "how many seeds the random tests try")

func eachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, seed) })
	}
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testDir    = "/var/data"
	testRouter = "r1"
	smallDisk  = 2 << 20 // whose segments have the least size
	farFuture  = math.MaxInt64 / 2
)

var (
	jobs       = stored.Queue{Address: "jobs", Name: "default"}
	testQueues = []stored.Queue{jobs, {Address: "jobs", Name: "audit"}, {Address: "", Name: ""}}
	testKeys   = []string{"a", "ab", "b\x00\xff"}
)

func open(tb testing.TB, disk *ledgertest.Disk) (*Ledger, []stored.Inventory) {
	tb.Helper()
	l, inventories, err := Open(testDir, testRouter, &Options{FS: disk})
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = l.Close() })
	return l, inventories
}

// noise is what messages are cut from.
var noise = func() []byte {
	b := make([]byte, 128<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}()

func add(q stored.Queue, position int64, size int) stored.Write {
	body := noise[position%(32<<10):][:size]
	return stored.Write{
		Op: stored.Add, Queue: q, Task: stored.Task{Position: position, Size: size},
		Body: [][]byte{body[:size/3], body[size/3:]},
	}
}

func remove(q stored.Queue, position int64) stored.Write {
	return stored.Write{Op: stored.Remove, Queue: q, Task: stored.Task{Position: position}}
}

// each returns a write for each position from first to last.
func each(first, last int64, write func(position int64) stored.Write) (writes []stored.Write) {
	for position := first; position <= last; position++ {
		writes = append(writes, write(position))
	}
	return writes
}

func adds(first, last int64, size int) []stored.Write {
	return each(first, last, func(position int64) stored.Write { return add(jobs, position, size) })
}

func removes(first, last int64) []stored.Write {
	return each(first, last, func(position int64) stored.Write { return remove(jobs, position) })
}

// A model is what a ledger should hold.
type model map[stored.Queue]*modelQueue

type modelQueue struct {
	tasks      map[int64]stored.Write
	last       int64
	marks      map[string][]byte
	remembered map[stored.Remembered]bool
}

func modelOf(commits ...[]stored.Write) model {
	m := model{}
	for _, writes := range commits {
		m.apply(writes)
	}
	return m
}

func (m model) apply(writes []stored.Write) {
	for _, w := range writes {
		q := m[w.Queue]
		if q == nil {
			q = &modelQueue{map[int64]stored.Write{}, 0, map[string][]byte{}, map[stored.Remembered]bool{}}
			m[w.Queue] = q
		}
		switch w.Op {
		case stored.Add:
			q.tasks[w.Task.Position], q.last = w, max(q.last, w.Task.Position)
		case stored.Update:
			if added, ok := q.tasks[w.Task.Position]; ok {
				added.Task.Progress = w.Task.Progress
				q.tasks[w.Task.Position] = added
			}
		case stored.Remove:
			delete(q.tasks, w.Task.Position)
		case stored.SetMark:
			if q.marks[w.Name] = w.Value; w.Value == nil {
				delete(q.marks, w.Name)
			}
		case stored.Remember:
			if w.Task.Expires >= farFuture {
				q.remembered[stored.Remembered{Identity: w.Task.Identity, Until: w.Task.Expires}] = true
			}
		}
	}
}

// commit commits writes, which must succeed.
func (m model) commit(t *testing.T, l *Ledger, writes []stored.Write) {
	t.Helper()
	require.NoError(t, l.Commit(writes))
	m.apply(writes)
}

func (m model) inventories() (all []stored.Inventory) {
	for name, q := range m {
		in := stored.Inventory{Queue: name, Tasks: len(q.tasks), LastPosition: q.last}
		for _, w := range q.tasks {
			in.Bytes += int64(w.Task.Size)
			if w.Task.Stage == stored.Shelved {
				in.Shelved++
			}
		}
		for _, name := range slices.Sorted(maps.Keys(q.marks)) {
			in.Marks = append(in.Marks, q.marks[name])
		}
		in.Remembered = slices.SortedFunc(maps.Keys(q.remembered), func(a, b stored.Remembered) int {
			return cmp.Or(cmp.Compare(a.Until, b.Until), slices.Compare(a.Identity[:], b.Identity[:]))
		})
		all = append(all, in)
	}
	slices.SortFunc(all, func(a, b stored.Inventory) int {
		return cmp.Or(cmp.Compare(a.Queue.Address, b.Queue.Address), cmp.Compare(a.Queue.Name, b.Queue.Name))
	})
	return all
}

func (q *modelQueue) line(line stored.Line, key string) (tasks []stored.Task) {
	for _, position := range slices.Sorted(maps.Keys(q.tasks)) {
		task := q.tasks[position].Task
		if (task.Stage == stored.Shelved) == (line == stored.Shelf) && (line != stored.OfKey || task.Key == key) {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// differences compares each message and each line of l with the model.
func (m model) differences(l *Ledger) error {
	for name, q := range m {
		for position, w := range q.tasks {
			body, err := l.Body(name, position, nil)
			if err != nil {
				return err
			}
			if !bytes.Equal(body, bytes.Join(w.Body, nil)) {
				return fmt.Errorf("task %d of %v has the wrong message", position, name)
			}
		}
		scans := []stored.Scan{{Line: stored.Main}, {Line: stored.Shelf}}
		for _, key := range testKeys {
			scans = append(scans, stored.Scan{Line: stored.OfKey, Key: key})
		}
		for _, s := range scans {
			s.Queue = name
			got, err := scanAll(l, s)
			if err != nil {
				return err
			}
			if want := q.line(s.Line, s.Key); !reflect.DeepEqual(want, got) {
				return fmt.Errorf("scan %+v:\nwant %v\n got %v", s, want, got)
			}
		}
	}
	return nil
}

func scanAll(l *Ledger, s stored.Scan) (tasks []stored.Task, err error) {
	for s.Limit = 17; ; s.After = tasks[len(tasks)-1].Position {
		if err := l.Scan(&s); err != nil {
			return nil, err
		}
		if tasks = append(tasks, s.Found...); len(s.Found) < s.Limit {
			return tasks, nil
		}
	}
}

// check opens the ledger on disk, and requires that it holds what the model does.
func (m model) check(t *testing.T, disk *ledgertest.Disk) *Ledger {
	t.Helper()
	l, inventories := open(t, disk)
	require.Equal(t, m.inventories(), inventories)
	require.NoError(t, m.differences(l))
	return l
}

// A workload makes random commits, repeats and strays included, that keep a few dozen tasks in each queue.
type workload struct {
	*rand.Rand
	last int64
}

func newWorkload(seed uint64) *workload { return &workload{Rand: rand.New(rand.NewPCG(seed, 0))} }

func (w *workload) commit(m model) (writes []stored.Write) {
	for range w.IntN(24) {
		if len(writes) > 0 && w.IntN(10) == 0 {
			writes = append(writes, writes[w.IntN(len(writes))])
		} else {
			writes = append(writes, w.write(m))
		}
	}
	return writes
}

func (w *workload) write(m model) stored.Write {
	name := testQueues[w.IntN(len(testQueues))]
	some, held := w.last+1-w.Int64N(min(w.last+1, 4)), 0
	if q := m[name]; q != nil && len(q.tasks) > 0 && w.IntN(6) > 0 {
		// The newer tasks go first, so that old ones are left in sparse segments.
		positions := slices.Sorted(maps.Keys(q.tasks))
		held = len(positions)
		some = positions[max(w.IntN(held), w.IntN(held), w.IntN(held))]
	}
	switch n := w.IntN(20); {
	case n < 1:
		values := [][]byte{nil, {}, noise[:w.IntN(50)]}
		return stored.Write{Op: stored.SetMark, Queue: name, Name: testKeys[w.IntN(3)], Value: values[w.IntN(3)]}
	case n < 2:
		expires := []int64{-1, 1, farFuture, farFuture + w.Int64N(5)}[w.IntN(4)]
		task := stored.Task{Identity: stored.Identity{byte(w.IntN(8)), 1}, Expires: expires}
		return stored.Write{Op: stored.Remember, Queue: name, Task: task}
	case n < 6:
		return stored.Write{Op: stored.Update, Queue: name, Task: stored.Task{Position: some, Progress: w.progress()}}
	case n < 10 || held > 20:
		return remove(name, some)
	}
	w.last++
	write := add(name, w.last, []int{0, 10, 900, 6000}[w.IntN(4)])
	if w.IntN(2) == 0 {
		t := &write.Task
		t.Key, t.Identity[15], t.Expires = testKeys[w.IntN(3)], byte(w.IntN(2)), w.Int64()
		t.Format, t.DeadLetter, t.Progress = w.Uint32(), w.IntN(2) == 0, w.progress()
	}
	return write
}

func (w *workload) progress() stored.Progress {
	p := stored.Progress{Stage: stored.Stage(w.IntN(3)), Attempts: w.IntN(300), Releases: w.IntN(10)}
	if p.Stage != stored.Live {
		p.Cause, p.Since = noise[:1+w.IntN(40)], w.Int64()
	}
	return p
}

func TestLedgerMatchesModel(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		w, m, disk := newWorkload(seed), model{}, ledgertest.NewDisk(smallDisk)
		l := m.check(t, disk)
		var previous []stored.Write
		for range 200 {
			writes := w.commit(m)
			if w.IntN(10) == 0 {
				writes = previous
			}
			m.commit(t, l, writes)
			previous = writes
			switch w.IntN(60) {
			case 0:
				require.NoError(t, l.Close())
				l = m.check(t, disk)
			case 1:
				disk = disk.PowerCut(w.Rand)
				require.NoError(t, l.Close())
				l = m.check(t, disk)
			case 2, 3:
				require.NoError(t, m.differences(l))
			}
		}
		require.NoError(t, m.differences(l))
	})
}
