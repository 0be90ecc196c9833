package ledger

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/ledger/ledgertest"
)

func FuzzChanges(f *testing.F) {
	w, m := newWorkload(1), model{}
	for range 20 {
		writes := w.commit(m)
		m.apply(writes)
		changes := []change{{op: opMove, queue: jobs, sum: 7}}
		var bodySize int64
		for i := range writes {
			c, err := newChange(&writes[i])
			require.NoError(f, err)
			changes, bodySize = append(changes, c), bodySize+c.bodySize()
		}
		f.Add(appendChanges(nil, changes), bodySize)
	}
	f.Fuzz(func(t *testing.T, b []byte, bodySize int64) {
		changes, err := decodeChanges(nil, b, bodySize)
		if err != nil {
			return
		}
		again, err := decodeChanges(nil, appendChanges(nil, changes), bodySize)
		require.NoError(t, err)
		require.Equal(t, changes, again)
	})
}

// roundTrip requires that what decode accepts is unchanged by encoding and decoding it.
func roundTrip[T any](t *testing.T, b []byte, decode func([]byte) (T, error), encode func(*T, []byte) []byte) {
	t.Helper()
	if value, err := decode(b); err == nil {
		again, err := decode(encode(&value, nil))
		require.NoError(t, err)
		require.Equal(t, value, again)
	}
}

func FuzzIndexValues(f *testing.F) {
	for _, w := range fixtureWrites() {
		f.Add((&entry{w.Task, place{3, 36}, 7}).appendTo(nil))
	}
	f.Add((&totals{jobs, 3, 1, 500, 9, 2}).appendTo(nil))
	f.Add((&usage{size: 900, tasks: 2, live: 300}).appendTo(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		roundTrip(t, b, func(b []byte) (entry, error) { return decodeEntry(1, b) }, (*entry).appendTo)
		roundTrip(t, b, decodeTotals, (*totals).appendTo)
		roundTrip(t, b, decodeUsage, (*usage).appendTo)
	})
}

func FuzzSegment(f *testing.F) {
	l, _ := open(f, ledgertest.NewDisk(smallDisk))
	require.NoError(f, l.Commit(fixtureWrites()))
	require.NoError(f, l.Commit(removes(1, 2)))
	content, err := l.folder.read(segmentName(1))
	require.NoError(f, err)
	require.NoError(f, l.Close())
	f.Add(content)
	f.Add(content[:len(content)-3])

	f.Fuzz(func(t *testing.T, b []byte) {
		s := &segment{segmentHeader: segmentHeader{number: 1}, file: vfs.NewMemFile(b)}
		if err := s.readHeader(); err != nil {
			require.ErrorIs(t, err, ErrDamaged)
			return
		}
		reached := int64(segmentHeaderSize)
		end, err := s.readToTear(func(r record) error {
			require.Less(t, reached, r.bodies.offset)
			reached = r.end.offset
			return nil
		})
		if err != nil {
			require.ErrorIs(t, err, ErrDamaged)
			return
		}
		require.Equal(t, reached, end)
		require.LessOrEqual(t, end, int64(len(b)))
	})
}

func FuzzFormat(f *testing.F) {
	f.Add(formatText(testRouter))
	f.Add(formatText("other"))
	f.Add("signalbox ledger 2\n")
	f.Fuzz(func(t *testing.T, text string) {
		require.Equal(t, text == formatText(testRouter), checkFormat(text, testRouter) == nil)
	})
}
