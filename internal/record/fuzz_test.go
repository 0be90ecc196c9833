package record

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Each target checks that a parser does not panic, and that what it accepts can
// be passed on: written again, it reads the same.

// seed adds a record, and what is left of it if either end is cut off.
func seed(f *testing.F, b []byte) {
	f.Helper()
	f.Add(b)
	f.Add(b[:len(b)/2])
	f.Add(b[len(b)/2:])
}

func fuzzRecord[R any, P codec[R]](f *testing.F, minSize int, seeds []R) {
	f.Helper()
	for i := range seeds {
		if b := P(&seeds[i]).Append(nil); len(b) < maxName { // long ones only slow the fuzzer
			seed(f, b)
		}
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		var r R
		if len(b) >= minSize && P(&r).Parse(b) == nil {
			roundTrip[R, P](t, r)
		}
	})
}

func FuzzAdvert(f *testing.F)    { fuzzRecord(f, 0, adverts) }
func FuzzVersions(f *testing.F)  { fuzzRecord(f, 0, versions) }
func FuzzDelta(f *testing.F)     { fuzzRecord(f, 0, deltas) }
func FuzzSnapshot(f *testing.F)  { fuzzRecord(f, 0, snapshots) }
func FuzzDatagram(f *testing.F)  { fuzzRecord(f, 0, datagrams) }
func FuzzBulletin(f *testing.F)  { fuzzRecord(f, 0, bulletins) }
func FuzzParcel(f *testing.F)    { fuzzRecord(f, 0, parcels) }
func FuzzReadiness(f *testing.F) { fuzzRecord(f, 0, readinesses) }
func FuzzPrefix(f *testing.F)    { fuzzRecord(f, PacketPrefixSize, prefixes) }

func FuzzFrameHeader(f *testing.F) {
	for kind := range KindBulletin + 2 {
		f.Add(AppendFrameHeader(nil, kind, MaxFrameSize))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if len(b) < FrameHeaderSize {
			return
		}
		if kind, size, err := ParseFrameHeader(b); err == nil {
			require.LessOrEqual(t, size, MaxFrameSize)
			require.Equal(t, b[:FrameHeaderSize], AppendFrameHeader(nil, kind, size))
		}
	})
}

func FuzzReceiver(f *testing.F) {
	seed(f, []byte(receivers[0].Details()))
	seed(f, []byte(receivers[1].Details()))
	seed(f, []byte(receivers[3].Details()))
	f.Fuzz(func(t *testing.T, b []byte) {
		if c, err := parseReceiver(b); err == nil {
			require.Equal(t, c, ReceiverOf(c.Details()))
		}
	})
}

func FuzzStops(f *testing.F) {
	seed(f, appendStops(items))
	f.Fuzz(func(t *testing.T, b []byte) {
		if _, want, err := cutStops(b); err == nil {
			_, got, err := cutStops(appendStops(want))
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

func FuzzNotes(f *testing.F) {
	seed(f, appendNotes(notes))
	f.Fuzz(func(t *testing.T, b []byte) {
		if want, err := cutNotes(b); err == nil {
			got, err := cutNotes(appendNotes(want))
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}
