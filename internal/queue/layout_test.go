package queue

import (
	"encoding/hex"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Parts of the samples, each beside its bytes.
var (
	aTerm     = Term{Epoch: 300, Router: 0xaabb, Round: 2}
	aMember   = dq.MemberID{Router: 0xccdd, Link: 7}
	anAttempt = attemptID{link: 7, epoch: 300, number: 9}
	anID      = stored.Identity{0: 0xf0, 15: 0x0f}
	anExtent  = extent{{origin: 0xccdd, index: 5}}

	someSettings = dq.Settings{
		MaxAttempts: 20, RetryDelay: 100, DeadLetter: "dl", DedupeWindow: 5, Quorum: 3,
		Ordered: true, Lanes: 8, PackageMessages: 4, PackageBytes: 6, PackageWait: 7, OnError: dq.Park, MaxParked: 9,
	}
)

const (
	aMoment = 0x0102030405060708

	momentBytes   = " 0102030405060708 "
	termBytes     = " ac02 000000000000aabb 02 "
	memberBytes   = " 000000000000ccdd 07 "
	attemptBytes  = " 07 ac02 09 "
	idBytes       = " f000000000000000000000000000000f "
	extentBytes   = " 01 000000000000ccdd 05 "
	settingsBytes = " 14 64 02646c 05 03 01 08 04 06 07 02 09 "
	acceptedBytes = " 04 00532445 "
	rejectedBytes = " 04 00532545 "
)

// samples pin what routers say to each other, since those of two versions must
// understand each other while a mesh is upgraded. A notice begins with its kind.
var samples = []struct {
	name   string
	record record
	bytes  string
}{
	{"claim", &claim{aTerm, 3, 4, aMoment, someSettings, anExtent}, "01" + termBytes + "03 04" + momentBytes + settingsBytes + extentBytes},
	{"run", &run{true, []int64{aMoment, 1}}, "12 01 02" + momentBytes + "0000000000000001"},
	{"assign", &assign{aMember, 9, 3, true, []int64{aMoment, 1}}, "02" + memberBytes + "09 03 01 02" + momentBytes + "0000000000000001"},
	{"verdict", &verdict{aMoment, discard, nil}, "03" + momentBytes + "01 00"},
	{"verdict with an outcome", &verdict{aMoment, share, wire.Accepted}, "03" + momentBytes + "05" + acceptedBytes},
	{"outdated", &outdated{aTerm}, "04" + termBytes},
	{"report", &report{3, aMoment, anExtent}, "05 03" + momentBytes + extentBytes},
	{"reported", &reported{}, "06"},
	{"offer, waiting", &offer{position: aMoment, key: "k", size: 128, identity: anID, untried: true}, "07" + momentBytes + "016b 8001 06" + idBytes + "00"},
	{"offer, running", &offer{position: aMoment, stage: running, member: aMember, number: 9}, "07" + momentBytes + "00 00 00 01" + memberBytes + "09"},
	{"offer, failed", &offer{position: aMoment, stored: true, stage: failed, cause: "no", since: aMoment}, "07" + momentBytes + "00 00 01 02 026e6f" + momentBytes},
	{"offer, shelved", &offer{position: aMoment, stored: true, stage: shelved, since: aMoment}, "07" + momentBytes + "00 00 01 03 00" + momentBytes},
	{"ended, gone", &ended{position: aMoment, state: wire.Accepted}, "08" + momentBytes + "00" + acceptedBytes},
	{
		"ended, retry", &ended{position: aMoment, next: nextRetry, pause: 100, avoid: aMember, othersAtOnce: true, refused: []dq.MemberID{aMember}},
		"08" + momentBytes + "01 64" + memberBytes + "01 01" + memberBytes,
	},
	{"ended, failed", &ended{position: aMoment, next: nextFailed, cause: "no"}, "08" + momentBytes + "02 026e6f"},
	{"room", &room{7, true, dq.Capacity{Weight: math.MaxUint32, Tasks: 2, Messages: 3}, 4}, "09 07 01 ffffffff0f 02 03 04"},
	{"pin", &pin{3, "k"}, "0a 03 016b"},
	{"tally", &tally{1, 2, 3, 4, aMoment}, "0b 01 02 03 04" + momentBytes},
	{
		"mark", &mark{Mark: dq.Mark{Kind: dq.Blocked, Name: "k", Value: 5, Cause: "no", Since: 1}, task: "t", stamp: aMoment, cleared: true},
		"0c 02 016b" + momentBytes + "01 05 026e6f 0174 0000000000000001",
	},
	{"remembered", &remembered{anExtent[0], anID, 100}, "0d 000000000000ccdd 05" + idBytes + "64"},
	{"result", &result{aMoment, anAttempt, notFinished, nil}, "0e" + momentBytes + attemptBytes + "07 00"},
	{"result, rejected", &result{aMoment, anAttempt, rejected, wire.Rejected(nil)}, "0e" + momentBytes + attemptBytes + "01" + rejectedBytes},
	{"holding", &holding{aMoment, anAttempt, 2}, "0f" + momentBytes + attemptBytes + "02"},
	{"greeted", &greeted{}, "10"},
	{"forget", &forget{aMoment}, "11" + momentBytes},

	{
		"hand-out", &Handout{Position: aMoment, Member: dq.MemberID{Link: 7}, Term: aTerm, Number: 9, Attempt: 2, DeadLetter: true, Key: "k", Lane: 3, Index: 4, Size: 5},
		momentBytes + "07" + termBytes + "09 02 02 016b 03 04 05",
	},
	{"part", &part{}, "00"},
	{"part, scheduling", &part{300, 7, someSettings}, "ac02 07" + settingsBytes},
	{
		"member", &memberSettings{SchedulerWeight: 5, Heartbeat: 1 << 21, Activation: 2 << 21, Weight: 50, AcceptTime: 1, CompleteTime: 2, Tasks: 3, ConfirmStart: true},
		"05 80808001 80808002 32 01 02 03 01",
	},
	{"beat", &beat{aTerm, aMoment, []byte{0xee}}, termBytes + momentBytes + "01ee"},
	{
		"status", &Status{
			Status: dq.Status{Waiting: 1, Running: 2, Pausing: 3, SetAside: 4, Lanes: 5, StopEntries: 6, ParkedKeys: 7, BlockedKeys: 8, HeldKeys: 9, Switch: dq.Active},
			Stored: 10, Failed: 11, StoredBytes: 12, Recovering: true, Partial: true,
			Lanes: []dq.LaneInfo{{Lane: -1, Old: true, Keys: 1, Waiting: 2, Running: 3, Member: aMember, Key: "k"}},
			Keys:  []KeyInfo{{Key: "k", State: "s", Cause: "no", Task: "t", Messages: 2, Since: aMoment}},
			loads: []load{{member: aMember, running: 1, slots: 2, credit: 3, available: true}},
		},
		"01 02 03 04 05 06 07 08 09 0a 0b 0c 02 05" + "01 00 01 01 02 03" + memberBytes + "016b" +
			"01 016b 0173 026e6f 0174 02" + momentBytes + "01" + memberBytes + "01 02 03 01",
	},
}

func unhex(tb testing.TB, text string) []byte {
	tb.Helper()
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(tb, err)
	return b
}

// encodeWhole is encode, with a notice's kind in front.
func encodeWhole(r record) []byte {
	if n, ok := r.(notice); ok {
		return encode([]byte{byte(n.kind())}, n)
	}
	return encode(nil, r)
}

func blankLike(r record) record { return reflect.New(reflect.TypeOf(r).Elem()).Interface().(record) }

func TestLayoutIsPinned(t *testing.T) {
	for _, sample := range samples {
		t.Run(sample.name, func(t *testing.T) {
			require.Equal(t, hex.EncodeToString(unhex(t, sample.bytes)), hex.EncodeToString(encodeWhole(sample.record)))
			b, read := encode(nil, sample.record), blankLike(sample.record)
			require.NoError(t, decode(b, read))
			require.Equal(t, sample.record, read)

			for n := range b {
				assert.Error(t, decode(b[:n], blankLike(read)), "cut to %d bytes", n)
			}
			assert.ErrorContains(t, decode(append(b, 0), blankLike(read)), "1 bytes follow the end")
		})
	}
}

func TestEveryKindOfNoticeHasASample(t *testing.T) {
	sampled := map[kind]notice{}
	for _, sample := range samples {
		if n, ok := sample.record.(notice); ok {
			sampled[n.kind()] = n
		}
	}
	for k := range math.MaxUint8 + 1 {
		require.IsType(t, sampled[kind(k)], new(Pool).blank(kind(k)), "kind %d", k)
	}
}

func TestNoticeThatIsUsedAgainKeepsNothingOfTheLast(t *testing.T) {
	var pool Pool
	for _, first := range samples {
		for _, second := range samples {
			a, isNotice := first.record.(notice)
			if b, ok := second.record.(notice); isNotice && ok && a.kind() == b.kind() {
				require.NoError(t, decode(encode(nil, a), pool.blank(a.kind())))
				read := pool.blank(b.kind())
				require.NoError(t, decode(encode(nil, b), read))
				require.Equal(t, encode(nil, b), encode(nil, read), "%s, and then %s", first.name, second.name)
			}
		}
	}
}

func TestValuesOutOfRangeAreErrors(t *testing.T) {
	withSettings := func(edit func(*dq.Settings)) record {
		p := &part{1, 1, someSettings}
		edit(&p.settings)
		return p
	}
	for name, r := range map[string]record{
		"a negative position":          &forget{-1},
		"a position that overflows":    &forget{math.MaxInt64},
		"a long key":                   &pin{key: strings.Repeat("k", maxText+1)},
		"an unknown ruling":            &verdict{ruling: reviveAll + 1},
		"a refusal without an outcome": &verdict{ruling: refuse},
		"a share without an outcome":   &verdict{ruling: share},
		"a state that is no outcome":   &verdict{ruling: share, state: wire.Received},
		"a stage that is not offered":  &offer{stage: leaving},
		"an unknown sequel":            &ended{next: nextFailed + 1},
		"an unknown ending":            &result{ending: endings},
		"a rejection without a state":  &result{ending: rejected},
		"an acceptance with a state":   &result{ending: accepted, state: wire.Accepted},
		"an unknown mark":              &mark{},
		"too many lanes in a mark":     &mark{Mark: dq.Mark{Kind: dq.LaneCount, Value: dq.MaxLanes + 1}},
		"attempt 0":                    &Handout{Size: 1},
		"an index past the package":    &Handout{Attempt: 1, Index: 2, Size: 2},
		"no heartbeat":                 &memberSettings{Activation: time.Second},
		"too short an activation":      &memberSettings{Heartbeat: time.Second, Activation: time.Second},
		"an unknown switch status":     &Status{Status: dq.Status{Switch: dq.Active + 1}},
		"no retry delay":               withSettings(func(s *dq.Settings) { s.RetryDelay = 0 }),
		"empty packages":               withSettings(func(s *dq.Settings) { s.PackageMessages = 0 }),
		"too many lanes":               withSettings(func(s *dq.Settings) { s.Lanes = dq.MaxLanes + 1 }),
		"an unknown on_error":          withSettings(func(s *dq.Settings) { s.OnError = dq.Skip + 1 }),
	} {
		assert.ErrorContains(t, decode(encode(nil, r), blankLike(r)), "out of range", name)
	}
	assert.ErrorContains(t, decode(unhex(t, "07 00 8080808010 00 00 00"), new(room)), "out of range", "a weight of 33 bits")
	assert.ErrorIs(t, decode(unhex(t, memberBytes+"00 00 00 ffffffffffffffff3f"), new(assign)), errShort, "a list that claims to be vast")
}

// FuzzLayout demands that whatever can be read is written in a form that reads the same.
func FuzzLayout(f *testing.F) {
	for i, sample := range samples {
		f.Add(uint8(i), encode(nil, sample.record))
	}
	f.Fuzz(func(t *testing.T, which uint8, b []byte) {
		first := blankLike(samples[int(which)%len(samples)].record)
		if decode(slices.Clone(b), first) != nil {
			return
		}
		written, second := encode(nil, first), blankLike(first)
		require.NoError(t, decode(written, second))
		require.Equal(t, written, encode(nil, second))
	})
}

func TestKindsOfMarkKeepTheirNumbersInTheLedger(t *testing.T) {
	assert.Equal(t, []dq.MarkKind{1, 2, 3, 4, 9}, []dq.MarkKind{dq.Held, dq.Blocked, dq.Stopped, dq.LaneCount, lastEpoch})
}
