package ledger

import (
	"flag"
	"log/slog"
	"os"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/stored"
)

var writeFixture = flag.Bool("write-fixture", false, "write "+fixtureDir+" anew; never once a release has its format")

// fixtureDir is a ledger of format version 1, which every later release must open.
const fixtureDir = "testdata/v1"

const year2200 = 7_258_118_400_000_000_000

var orders = stored.Queue{Address: "orders", Name: "default"}

// amqpMessage returns a message whose body is a short text, and whose group-id is key unless that is empty.
func amqpMessage(key, text string) []byte {
	const null, str8, list8, vbin8 = 0x40, 0xa1, 0xc0, 0xa0
	var b []byte
	if key != "" {
		fields := append(slices.Repeat([]byte{null}, 10), str8, byte(len(key)))
		b = slices.Concat([]byte{0, 0x53, 0x73, list8, byte(1 + len(fields) + len(key)), 11}, fields, []byte(key))
	}
	return append(append(b, 0, 0x53, 0x75, vbin8, byte(len(text))), text...)
}

func fixtureAdd(q stored.Queue, task stored.Task, text string) stored.Write {
	message := amqpMessage(task.Key, text)
	task.Size = len(message)
	return stored.Write{Op: stored.Add, Queue: q, Task: task, Body: [][]byte{message}}
}

func fixtureFailure(q stored.Queue, position int64, stage stored.Stage) stored.Write {
	rejected := []byte{0, 0x53, 0x25, 0x45}
	progress := stored.Progress{Stage: stage, Attempts: 3, Releases: 1, Cause: rejected, Since: 1_790_000_000_000_000_000}
	return stored.Write{Op: stored.Update, Queue: q, Task: stored.Task{Position: position, Progress: progress}}
}

func fixtureIdentity(id byte) stored.Write {
	return stored.Write{Op: stored.Remember, Queue: orders, Task: stored.Task{Identity: stored.Identity{id}, Expires: year2200 + int64(id)}}
}

// fixtureMark is a hold on a pattern, or the deletion of one.
func fixtureMark(pattern string, set bool) stored.Write {
	w := stored.Write{Op: stored.SetMark, Queue: orders, Name: "1" + pattern}
	if set {
		const held, time = "\x01", "\x18\x00\x00\x00\x00\x00\x00\x00"
		w.Value = append(appendBytes([]byte(held), pattern), time+"\x00\x00\x00\x00"+time...)
	}
	return w
}

// fixtureWrites are those that the fixture's index holds.
func fixtureWrites() []stored.Write {
	return []stored.Write{
		fixtureMark("kept-*", true),
		fixtureMark("lifted-*", true),
		fixtureAdd(jobs, stored.Task{Position: 1}, "done"),
		fixtureAdd(jobs, stored.Task{Position: 2}, "plain"),
		fixtureAdd(jobs, stored.Task{Position: 3}, "shelved"),
		fixtureFailure(jobs, 3, stored.Shelved),
		fixtureAdd(orders, stored.Task{Position: 1, Key: "a"}, "a1, failed"),
		fixtureAdd(orders, stored.Task{Position: 2, Key: "a"}, "a2"),
		fixtureAdd(orders, stored.Task{Position: 3, Key: "ab", Identity: stored.Identity{1}, Expires: year2200}, "ab1"),
		fixtureIdentity(1),
	}
}

// fixtureTail are the writes that only its journal holds.
func fixtureTail() []stored.Write {
	return []stored.Write{
		remove(jobs, 1),
		fixtureAdd(jobs, stored.Task{Position: 4, DeadLetter: true}, "dead letter"),
		fixtureFailure(orders, 1, stored.Failed),
		fixtureAdd(orders, stored.Task{Position: 4, Key: "ab", Identity: stored.Identity{2}}, "ab2"),
		fixtureIdentity(2),
		fixtureAdd(jobs, stored.Task{Position: 5, Format: 0x80013700}, "another format"),
		fixtureMark("lifted-*", false),
		fixtureMark("late-*", true),
	}
}

func TestVersion1StillOpens(t *testing.T) {
	if *writeFixture {
		require.NoError(t, os.RemoveAll(fixtureDir))
		l := openSmall(t, fixtureDir)
		require.NoError(t, l.Commit(fixtureWrites()))
		require.NoError(t, l.journal.beginSegment())
		require.NoError(t, l.checkpoint())
		l.evacuate(1)
		require.NoError(t, l.Commit(fixtureTail()))
		l.space.releaseReserve()
		require.NoError(t, l.release())
	}

	dir, m := copyOf(t, fixtureDir), modelOf(fixtureWrites(), fixtureTail())
	for position := range int64(2) {
		l, inventories, err := Open(dir, testRouter, &Options{FS: smallFS})
		require.NoError(t, err)
		require.Equal(t, m.inventories(), inventories)
		require.NoError(t, m.differences(l))
		m.commit(t, l, adds(10+position, 10+position, 10))
		require.NoError(t, l.Close())
	}
}

func TestFixtureHoldsEveryKindOfRecord(t *testing.T) {
	f := folder{smallFS, copyOf(t, fixtureDir)}
	inJournal := map[op]bool{opQueue: true} // which the decoder takes in, and TestVersion1StillOpens needs
	_, err := replay(f, 2, 2, nil, func(r record) error {
		for _, c := range r.changes {
			inJournal[c.op] = true
		}
		return nil
	})
	require.NoError(t, err)
	for o := opQueue; o <= opMove; o++ {
		require.True(t, inJournal[o], "the journal has no change of the kind %d", o)
	}

	x, err := openIndex(f, indexInspect, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer x.close()
	for _, k := range []kind{kindEnd, kindSegment, kindQueue, kindMark, kindRemembered, kindMain, kindShelf, kindOfKey} {
		keys := 0
		require.NoError(t, x.walk([]byte{byte(k)}, nil, func(_, _ []byte) error { keys++; return nil }))
		require.NotZero(t, keys, "the index has no key of the kind %c", k)
	}
}

// Pebble raises a database to the version that it is asked for, and no earlier release could open it then.
func TestIndexKeepsItsPebbleFormat(t *testing.T) {
	for _, dir := range []string{t.TempDir(), copyOf(t, fixtureDir)} {
		l := openSmall(t, dir)
		require.Equal(t, pebble.FormatMajorVersion(21), l.state.index.db.FormatMajorVersion())
		require.NoError(t, l.Close())
	}
}
