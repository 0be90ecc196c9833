package record

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/mesh"
)

// A codec is a pointer to a record that is all of its input.
type codec[R any] interface {
	*R
	Append(b []byte) []byte
	Parse(b []byte) error
}

var (
	longestName = strings.Repeat("n", maxName)

	receivers = []Receiver{
		{},
		{Role: RoleConsumer, Name: "a", Group: "g", Container: "c", Attached: 300, FirstCredit: 10, Drops: true, StallTimeout: time.Second},
		{
			Role: RoleMember, Name: longestName, Group: longestName, Container: longestName,
			Attached: maxNumber, FirstCredit: math.MaxInt32, StallTimeout: 10 * 365 * 24 * time.Hour,
			Queue: longestName, Data: strings.Repeat("d", MaxReceiverData),
		},
		{Role: RoleQueue, Queue: "q", Data: "\xff"},
		{Role: RoleCreator},
	}
	entry        = mesh.Entry{Link: 7, Address: "orders", Details: receivers[1].Details()}
	largestEntry = mesh.Entry{Link: maxNumber, Address: longestName, Details: (receivers[2].Details() + strings.Repeat("+", maxDetails))[:maxDetails]}

	adverts = []Advert{
		{},
		{Advert: mesh.Advert{Node: 1, Seq: 2, Edge: true, Links: []mesh.Link{{To: 3, Cost: 4}}}, ID: "R1", Started: 300, Directory: 5, Protocol: 6, Additions: "+"},
		{Advert: mesh.Advert{Node: math.MaxUint64, Seq: maxNumber, Draining: true, Links: []mesh.Link{{To: 1, Cost: 1}, {To: 1 << 63, Cost: math.MaxInt32}}}},
	}
	versions = []Versions{nil, {{1, 2, 3}, {4, 0, 300}}, {{math.MaxUint64, maxNumber, maxNumber}}}
	deltas   = []Delta{
		{},
		{Node: 1, From: 2, Changes: []mesh.Change{{Entry: entry}, {Entry: mesh.Entry{Link: 6}, Removed: true}}},
		{Node: 1, From: maxNumber, Changes: []mesh.Change{{Entry: largestEntry}}},
	}
	snapshots = []Snapshot{{}, {Node: 1, Version: 2, More: true, Entries: []mesh.Entry{entry}}, {Entries: []mesh.Entry{largestEntry, entry}}}
	datagrams = []Datagram{{Payload: []byte{}}, {From: 1, To: 2, Hops: 3, Payload: []byte("ping")}}
	parcels   = []Parcel{
		{},
		{Flow: 1, Size: 300, Presettled: true, Targets: []Target{{7, false}, {8, true}}},
		{Flow: 1, Taps: true, Format: 2, TTL: time.Second, Anonymous: 3, Mode: fanout.Mode{Fanout: fanout.Group, Bias: fanout.Sorted}},
		{Flow: maxNumber, Size: MaxPayloadSize, Format: math.MaxUint32, Targets: []Target{{AnyTarget, false}, {maxNumber >> 1, true}}},
		{TTL: time.Millisecond},
		{Anonymous: 1},
		{Mode: fanout.Mode{Bias: fanout.Spread}},
		{Flow: 1, Size: 2, TTL: time.Millisecond, Task: []byte("task")},
		{Task: make([]byte, MaxTaskSize)},
		{Relayed: true, SenderSettled: true, State: []byte("state"), Targets: []Target{{7, false}}},
		{HasTrace: true, KeepsTrace: true},
	}
	bulletins = []Bulletin{{payloads: []byte{}}, bulletinOf(1, 300, []byte("beat"), nil), bulletinOf(1, maxNumber, make([]byte, MaxBulletinPayload))}
	prefixes  = []Prefix{{StopsSize: 1}, {2, 3, 4, 5, true}, {MaxStopsSize, MaxPayloadSize, math.MaxUint64, math.MaxUint16, false}}
	items     = []Item{
		{Label: []byte{}},
		{ItemParcel, false, 1, 2, 3, 300, []byte("label")},
		{ItemNotes, true, maxNumber, maxNumber, maxNumber, maxNumber, []byte{0}},
	}
	readinesses = []Readiness{{}, {1500 * time.Microsecond, true}}
	notes       = []Note{{Data: []byte{}}, {NoteOpen, 1, 2, []byte("orders")}, {NoteResult, maxNumber, maxNumber, []byte{byte(FateGone)}}}
)

func bulletinOf(node mesh.Node, seq uint64, payloads ...[]byte) Bulletin {
	b := Bulletin{Node: node, Seq: seq}
	for _, payload := range payloads {
		b.Add(payload)
	}
	return b
}

func roundTrip[R any, P codec[R]](t *testing.T, records ...R) {
	t.Helper()
	for _, want := range records {
		var got R
		encoded := P(&want).Append([]byte("ahead"))
		require.NoError(t, P(&got).Parse(encoded[len("ahead"):]))
		require.Equal(t, want, got)
	}
}

func TestRoundTrips(t *testing.T) {
	roundTrip(t, adverts...)
	roundTrip(t, versions...)
	roundTrip(t, deltas...)
	roundTrip(t, snapshots...)
	roundTrip(t, datagrams...)
	roundTrip(t, Datagram{Hops: math.MaxUint16, Payload: make([]byte, MaxDatagramSize)})
	roundTrip(t, bulletins...)
	roundTrip(t, parcels...)
	roundTrip(t, prefixes...)
	for _, want := range receivers {
		assert.Equal(t, want, ReceiverOf(want.Details()))
	}
}

func appendStops(items []Item) (stops []byte) {
	for i := range items {
		stops = items[i].AppendStop(stops, mesh.Node(i))
	}
	return stops
}

func cutStops(stops []byte) (nodes []mesh.Node, items []Item, err error) {
	for len(stops) > 0 {
		to, item, rest, err := CutStop(stops)
		if err != nil {
			return nil, nil, err
		}
		var it Item
		if err := it.Parse(item); err != nil {
			return nil, nil, err
		}
		nodes, items, stops = append(nodes, to), append(items, it), rest
	}
	return nodes, items, nil
}

func appendNotes(notes []Note) (label []byte) {
	for i := range notes {
		label = notes[i].Append(label)
	}
	return label
}

func cutNotes(label []byte) (notes []Note, err error) {
	for len(label) > 0 {
		var n Note
		if label, err = n.Cut(label); err != nil {
			return nil, err
		}
		notes = append(notes, n)
	}
	return notes, nil
}

func TestStopsAndNotesFollowEachOther(t *testing.T) {
	nodes, gotItems, err := cutStops(appendStops(items))
	require.NoError(t, err)
	assert.Equal(t, []mesh.Node{0, 1, 2}, nodes)
	assert.Equal(t, items, gotItems)

	gotNotes, err := cutNotes(appendNotes(notes))
	require.NoError(t, err)
	assert.Equal(t, notes, gotNotes)
}

func TestShortTimeDoesNotBecomeNone(t *testing.T) {
	var got Parcel
	require.NoError(t, got.Parse((&Parcel{TTL: time.Nanosecond}).Append(nil)))
	assert.Equal(t, time.Millisecond, got.TTL)
}

// A router that wrote what its neighbours cannot read would lose every link, again after each redial.
func TestTimesOutOfRangeCanBeRead(t *testing.T) {
	c := Receiver{Attached: -1, StallTimeout: math.MaxInt64}
	got, err := parseReceiver([]byte(c.Details()))
	require.NoError(t, err)
	assert.Equal(t, Receiver{StallTimeout: maxDuration}, got)
}

func TestLargestDeltaAndSnapshotFitAFrame(t *testing.T) {
	d := Delta{From: maxNumber, Changes: slices.Repeat([]mesh.Change{{Entry: largestEntry}}, MaxEntriesPerRecord)}
	assert.LessOrEqual(t, len(d.Append(nil)), MaxFrameSize)
	s := Snapshot{Version: maxNumber, Entries: slices.Repeat([]mesh.Entry{largestEntry}, MaxEntriesPerRecord)}
	assert.LessOrEqual(t, len(s.Append(nil)), MaxFrameSize)
}

func TestFullestBulletinFitsAFrame(t *testing.T) {
	b := Bulletin{Seq: maxNumber}
	for !b.IsFull() {
		b.Add(nil)
	}
	b.Add(make([]byte, MaxBulletinPayload))
	assert.LessOrEqual(t, len(b.Append(nil)), MaxFrameSize)
}

// reparse returns the error of reading what a record encodes to.
func reparse[R any, P codec[R]](r R) error { return P(new(R)).Parse(P(&r).Append(nil)) }

func TestFaultsAreNamed(t *testing.T) {
	header := func(kind Kind, size int) error {
		_, _, err := ParseFrameHeader(AppendFrameHeader(nil, kind, size))
		return err
	}
	links := func(links ...mesh.Link) error { return reparse(Advert{Advert: mesh.Advert{Links: links}}) }
	details := func(details string) error { return reparse(Snapshot{Entries: []mesh.Entry{{Details: details}}}) }
	stops := func(b []byte) error { _, _, err := cutStops(b); return err }
	label := func(b []byte) error { _, err := cutNotes(b); return err }
	for i, fault := range []struct {
		err  error
		want string
	}{
		{header(0, 0), "unknown kind 0"},
		{header(KindBulletin+1, 0), "unknown kind 12"},
		{header(KindData, MaxFrameSize+1), "1048577 bytes"},
		{new(Advert).Parse(nil), "ends too soon"},
		{links(mesh.Link{To: 1}), "cost nothing"},
		{links(mesh.Link{To: 1, Cost: 1}, mesh.Link{To: 1, Cost: 1}), "out of order"},
		{reparse(Advert{ID: longestName + "x"}), "2049 is above 2048"},
		{reparse(Versions{{Advert: maxNumber + 1}}), "out of range"},
		{new(Versions).Parse(slices.Repeat([]byte{0xff}, 30)), "out of range"},
		{details(""), "ends too soon"},
		{details(entry.Details + strings.Repeat("x", maxDetails)), "is above 12256"},
		{reparse(Datagram{Payload: make([]byte, MaxDatagramSize+1)}), "left over"},
		{details((&Receiver{Role: RoleQueue, Data: longestName + "x"}).Details()), "2049 is above 2048"},
		{reparse(bulletinOf(1, 1, make([]byte, MaxBulletinPayload+1))), "262145 is above 262144"},
		{reparse(Bulletin{payloads: []byte{1}}), "ends too soon"},
		{reparse(Parcel{Task: make([]byte, MaxTaskSize+1)}), "a task has 8193 bytes"},
		{new(Parcel).Parse([]byte{1, 1, flagTask}), "a task has 0 bytes"},
		{reparse(Prefix{}), "stops of 0 bytes"},
		{reparse(Prefix{StopsSize: MaxStopsSize + 1}), "stops of 8388609 bytes"},
		{reparse(Prefix{StopsSize: 1, PayloadSize: MaxPayloadSize + 1}), "a payload of"},
		{reparse(Parcel{Mode: fanout.Mode{Fanout: fanout.Group + 1}}), "is above"},
		{reparse(Parcel{Mode: fanout.Mode{Bias: fanout.Sorted + 1}}), "is above"},
		{stops(appendStops(items)[:10]), "ends too soon"},
		{stops(appendStops([]Item{{Kind: ItemNotes + 1}})), "unknown kind"},
		{label(appendNotes(notes[1:2])[:6]), "ends too soon"},
		{label(appendNotes([]Note{{Kind: 200}})), "unknown kind 200"},
	} {
		assert.ErrorContains(t, fault.err, fault.want, "row %d", i)
	}
}

func TestEveryKindHasAName(t *testing.T) {
	for kind := KindHeartbeat; kind <= KindBulletin; kind++ {
		assert.NotContains(t, kind.String(), "kind")
	}
	assert.Equal(t, "goodbye", KindGoodbye.String())
}

func TestRecordsOfAMessageAllocateNothing(t *testing.T) {
	var (
		prefix Prefix
		item   Item
		parcel Parcel
		note   Note
		b      []byte
		errs   [5]error
	)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		b = prefixes[1].Append(b[:0])
		errs[0] = prefix.Parse(b)
		b = items[1].AppendStop(b[:0], 1)
		var stop []byte
		_, stop, _, errs[1] = CutStop(b)
		errs[2] = item.Parse(stop)
		b = parcels[1].Append(b[:0])
		errs[3] = parcel.Parse(b)
		b = notes[1].Append(b[:0])
		_, errs[4] = note.Cut(b)
	}))
	assert.Zero(t, errs)
}
