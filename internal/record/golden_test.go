package record

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/mesh"
)

// Routers of different releases must agree on these bytes, which a round trip does not show.
// Add to this file, and change nothing in it.

func TestEncodingOfVersion1(t *testing.T) {
	const details = "00 0161 0167 0163 ac02 0a 01 e807"
	request := Parcel{Flow: 1, Size: 2, User: "u", FromLoopback: true, Denied: 96, Targets: []Target{{Link: AnyTarget}}}
	grant := (&TunnelNote{Tunnel: 5, FromClient: true, Verb: TunnelGrant, Lane: OrderedLane, Number: 9}).Note()
	run := (&Run{1, Target{7, true}, false, AppendMessage(AppendMessage(nil, []byte("a")), []byte("bc"))}).Note()
	for _, row := range []struct {
		name string
		got  []byte
		want string
	}{
		{"frame header", AppendFrameHeader(nil, KindAdvert, 258), "03 000102"},
		{"advert", adverts[1].Append(nil), "0000000000000001 02 05 01 00 025231 ac02 06 012b 0000000000000003 04"},
		{"versions", versions[1].Append(nil), "0000000000000001 02 03 0000000000000004 00 ac02"},
		{"delta", deltas[1].Append(nil), "0000000000000001 02 00 07 066f7264657273 0d" + details + " 01 06"},
		{"snapshot", snapshots[1].Append(nil), "0000000000000001 02 01 07 066f7264657273 0d" + details},
		{"datagram", datagrams[1].Append(nil), "0000000000000001 0000000000000002 03 70696e67"},
		{"bulletin", bulletins[1].Append(nil), "0000000000000001 ac02 0462656174 00"},
		{"tap", []byte((&Receiver{Role: RoleTap, Queue: "left out"}).Details()), "01 00 00 00 00 00 00 00"},
		{"member", []byte((&Receiver{Role: RoleMember}).Details()), "03 00 00 00 00 00 00 00 00 00"},
		{"queue", []byte(receivers[3].Details()), "04 00 00 00 00 00 00 00 0171 01ff"},
		{"link route", (&Route{Container: 300, Inbound: true}).Append(nil), "ac02 00 01"},
		{"packet prefix", prefixes[1].Append(nil), "00000002 00000003 0000000000000004 0005 01"},
		{"stop", items[1].AppendStop(nil, 9), "0000000000000009 0b 03 01 02 03 ac02 6c6162656c"},
		{"express stop", (&Item{Kind: ItemGap, Express: true, Round: 1}).AppendStop(nil, 9), "0000000000000009 05 82 00 00 01 00"},
		{"parcel", parcels[1].Append(nil), "01 ac02 01 0e 11"},
		{"parcel with extras", parcels[2].Append(nil), "01 00 06 02 e807 03 02 07"},
		{"parcel of a task", parcels[7].Append(nil), "01 02 0c 00 01 00 00 00 7461736b"},
		{"relayed parcel", parcels[9].Append(nil), "00 00 c0 01 05 7374617465 0e"},
		{"traced parcel", parcels[10].Append(nil), "00 00 80 06 00"},
		{"parcel of a request", request.Append(nil), "01 02 30 00 60 0175 00"},
		{"note", notes[1].Append(nil), "00 01 02 066f7264657273"},
		{"result", (&Note{NoteResult, 1, 0, []byte{byte(FateGone)}}).Append(nil), "09 01 00 0106"},
		{"run", run.Append(nil), "0f 01 1e 07 000161 00026263"},
		{"readiness", readinesses[1].Append(nil), "dc0b 01"},
		{"queue label", AppendQueueLabel(nil, "a", "q", []byte("!")), "0161 0171 21"},
		{"tunnel note", grant.Append(nil), "0c 5b 09 00"},
		{"signal", (&Signal{SignalTransfer, SignalFirst | SignalLast, 2, 7, []byte("t"), nil, []byte("b")}).Append(nil), "01 06 02 07 0174 00 0162"},
	} {
		assert.Equal(t, strings.ReplaceAll(row.want, " ", ""), hex.EncodeToString(row.got), row.name)
	}
}

func wantNumberedFrom[N ~uint8](t *testing.T, first int, constants ...N) {
	t.Helper()
	for i, n := range constants {
		assert.Equal(t, first+i, int(n), "%T", n)
	}
}

func TestNumbersOfVersion1(t *testing.T) {
	wantNumberedFrom(t, 1, KindHeartbeat, KindData, KindAdvert, KindOffer, KindRequest, KindDelta, KindSnapshot, KindDatagram,
		KindGoodbye, KindExpress, KindBulletin)
	wantNumberedFrom(t, 0, RoleConsumer, RoleTap, RoleCreator, RoleMember, RoleQueue, RoleRoute)
	wantNumberedFrom(t, 0, ItemAck, ItemProbe, ItemGap, ItemParcel, ItemNotes)
	wantNumberedFrom(t, 0, NoteOpen, NoteClose, NoteWant, NotePoll, NoteRecall, NoteStalled, NoteGiveUp, NoteGrant, NoteReady,
		NoteResult, NoteParcel, NoteQueue, NoteLink, NoteUpdate, NoteSettle, NoteRun)
	wantNumberedFrom(t, 0, FateAccepted, FateSettled, FateUndelivered, FateRefused, FateInDoubt, FateReturned, FateGone,
		FateNoOutcome, FateUnsettled)
	wantNumberedFrom(t, 0, TunnelOpen, TunnelSignals, TunnelGrant, TunnelClose)
	wantNumberedFrom(t, 0, SignalAttach, SignalTransfer, SignalUpdate, SignalAdvance, SignalDetach, SignalOutcome, SignalCredit)
	assert.Equal(t, []SignalFlags{1, 2, 4, 8, 16, 32, 64},
		[]SignalFlags{SignalSettled, SignalFirst, SignalLast, SignalAborted, SignalDrain, SignalClosed, SignalLost})
	wantNumberedFrom(t, 1, fanout.Single, fanout.Group)
	wantNumberedFrom(t, 1, fanout.Closest, fanout.Spread, fanout.Balanced, fanout.Latency, fanout.Weighted, fanout.RoundRobin, fanout.Sorted)
}

func TestAdditionsOfALaterVersionAreKept(t *testing.T) {
	longer, unknown := entry, mesh.Entry{Link: 8, Address: "orders", Details: "\x7fanything"}
	longer.Details += "more"
	roundTrip(t, Snapshot{Entries: []mesh.Entry{longer, unknown}})
	require.Equal(t, receivers[1], ReceiverOf(longer.Details), "its known fields are read")
	assert.False(t, IsOfLink(unknown.Details) || IsOfQueue(unknown.Details) || IsOfRoute(unknown.Details))
}
