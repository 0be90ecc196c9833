package core_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// An offender is a session, about to break a rule, with an unsettled delivery in each direction.
type offender struct {
	*coretest.Session
	sender   *coretest.Sender
	consumer *coretest.Consumer

	sibling   *coretest.Session // on its connection
	bystander *coretest.Session // on another

	outgoing, incoming *coretest.Sent
}

const offenderWindow = 2

func newOffender(t *testing.T) *offender {
	t.Helper()
	r := coretest.New(t, coretest.LinkCapacity(offenderWindow), coretest.MaxMessageSize(1000))
	o := &offender{Session: r.Connect().Begin(), bystander: r.Connect().Begin()}
	o.sibling = o.Peer.Begin()
	o.bystander.Consumer("out").Credit(10)
	o.sender, o.consumer = o.Sender("out"), o.Consumer("in").Credit(10)
	o.outgoing, o.incoming = o.sender.Send("outgoing"), o.bystander.Sender("in").Send("incoming")
	return o
}

func (o *offender) wantBothInDoubt() {
	o.outgoing.WantRejected("the router ended its link while a consumer had it", "signalbox:in-doubt")
	o.incoming.WantRejected("its consumer is gone", "signalbox:in-doubt")
}

// nestedLists returns a null inside the given number of lists.
func nestedLists(depth int) wire.Value {
	v := wire.AppendNull(nil)
	for range depth {
		b, start := wire.BeginList(nil)
		v = wire.EndCompound(append(b, v...), start)
	}
	return v
}

func TestMalformedFrameClosesOnlyItsConnection(t *testing.T) {
	frame := func(p wire.Performative) string { return string(coretest.Frame{Body: p}.Bytes()) }
	composite := func(code wire.Code, fields ...[]byte) string { return frame(coretest.Composite(code, fields...)) }
	zero, seven, yes, text := wire.AppendUint(nil, 0), wire.AppendUint(nil, 7), wire.AppendBool(nil, true), wire.AppendString(nil, "x")
	numberKeys := wire.Rejected(&wire.Error{Condition: "x", Info: wire.Value("\xc1\x04\x02\x53\x01\x40")})
	for name, c := range map[string]struct {
		bytes string
		want  wire.Condition
	}{
		"a size below the header's":    {"\x00\x00\x00\x07\x02\x00\x00\x00", wire.FramingError},
		"a size above max-frame-size":  {"\x00\x02\x00\x01\x02\x00\x00\x00", wire.FramingError},
		"an offset within the header":  {"\x00\x00\x00\x08\x01\x00\x00\x00", wire.FramingError},
		"an offset beyond the frame":   {"\x00\x00\x00\x08\x03\x00\x00\x00", wire.FramingError},
		"a SASL frame":                 {"\x00\x00\x00\x08\x02\x01\x00\x00", wire.FramingError},
		"a second protocol header":     {wire.HeaderAMQP, wire.FramingError},
		"no descriptor":                {frame(coretest.Raw{0x45}), wire.DecodeError},
		"an unknown descriptor":        {composite(0x19), wire.DecodeError},
		"a list longer than its frame": {frame(coretest.Raw("\x00\x53\x13\xc0\x09\x01\x43")), wire.DecodeError},
		"fewer fields than counted":    {frame(coretest.Raw("\x00\x53\x14\xd0\x00\x00\x00\x05\xff\xff\xff\xff\x43")), wire.DecodeError},
		"fields that are no list":      {frame(coretest.Raw("\x00\x53\x15\xa1\x00")), wire.DecodeError},
		"a transfer without a handle":  {composite(wire.CodeTransfer), wire.DecodeError},
		"a field of the wrong type":    {composite(wire.CodeFlow, zero, text), wire.DecodeError},
		"a state that is none":         {composite(wire.CodeDisposition, yes, zero, nil, yes, text), wire.DecodeError},
		"an error that is none":        {composite(wire.CodeDetach, zero, yes, text), wire.DecodeError},
		"an end with a bad error":      {composite(wire.CodeEnd, text), wire.DecodeError},
		"a close with a bad error":     {composite(wire.CodeClose, text), wire.DecodeError},
		"a begin without windows":      {composite(wire.CodeBegin), wire.DecodeError},
		"a settle mode out of range":   {composite(wire.CodeAttach, text, seven, yes, seven), wire.DecodeError},
		"a name that is not UTF-8":     {composite(wire.CodeAttach, []byte("\xa1\x01\xff"), seven, yes), wire.DecodeError},
		"an error's info with a number for a key": {
			frame(&wire.Disposition{Role: wire.Receiver, Settled: true, State: numberKeys}), wire.DecodeError,
		},
		"a second open":             {frame(&wire.Open{}), wire.IllegalState},
		"a begin on a busy channel": {frame(&wire.Begin{}), wire.IllegalState},
		"a begin that answers none": {string(coretest.Frame{Channel: 9, Body: &wire.Begin{RemoteChannel: wire.Some(9)}}.Bytes()), wire.IllegalState},
		"a channel out of range":    {string(coretest.Frame{Channel: 4096, Body: &wire.Flow{}}.Bytes()), wire.FramingError},
		"a channel with no session": {string(coretest.Frame{Channel: 9, Body: &wire.Flow{}}.Bytes()), wire.IllegalState},
		"a handle that is in use":   {frame(&wire.Attach{Name: "other"}), wire.HandleInUse},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffender(t)
			o.Peer.WriteBytes([]byte(c.bytes))
			require.NotEmpty(t, o.Peer.WantClosed(name, c.want).Description)
			o.wantBothInDoubt()
			wantRoundTrip(o.bystander, "other connections go on")
		})
	}
}

func TestUnattachedHandleEndsOnlyItsSession(t *testing.T) {
	for name, frame := range map[string]coretest.Frame{
		"transfer": {Body: &wire.Transfer{Handle: 7, DeliveryID: wire.Some(1)}, Payload: make([]byte, 10_000)},
		"flow":     {Body: &wire.Flow{Handle: wire.Some(7)}},
		"detach":   {Body: &wire.Detach{Handle: 7}},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffender(t)
			o.Peer.WriteFrames(frame)
			o.WantEnded("no link has the handle", wire.UnattachedHandle)
			o.wantBothInDoubt()

			o.Peer.Watch()
			o.Peer.WriteFrames(frame)
			o.Consumer("in")
			o.End()
			o.Peer.WantSilence("frames are discarded up to the client's end")
			wantRoundTrip(o.sibling, "other sessions go on")
			wantRoundTrip(o.Peer.Begin(), "the channel is free again")
		})
	}
}

func TestSendersViolationEndsOnlyItsLink(t *testing.T) {
	for name, c := range map[string]struct {
		offend func(o *offender) *coretest.Sent // returns the delivery at fault
		want   wire.Condition
	}{
		"a message without credit": {func(o *offender) *coretest.Sent {
			o.sender.Send("the last that is allowed")
			o.Peer.WriteFrames(o.sender.Frames(coretest.Message{}, 100)...)
			return o.sender.Latest()
		}, wire.TransferLimitExceeded},
		"an oversize message": {func(o *offender) *coretest.Sent {
			return o.sender.SendMessage(coretest.Message{Size: 300_000})
		}, wire.MessageSizeExceeded},
		"a new delivery within another": {func(o *offender) *coretest.Sent {
			o.Peer.WriteFrames(o.sender.Frames(coretest.Message{Size: 100}, 10)[0])
			o.Write(&wire.Transfer{Handle: o.sender.Handle(), DeliveryID: wire.Some(9)})
			return o.sender.Latest()
		}, wire.InvalidField},
		"no delivery id": {func(o *offender) *coretest.Sent {
			o.Write(&wire.Transfer{Handle: o.sender.Handle(), Settled: true})
			return nil
		}, wire.InvalidField},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffender(t)
			atFault := c.offend(o)
			o.sender.WantDetached(name, c.want)
			if atFault != nil {
				atFault.WantRejected(name, c.want)
			}
			o.outgoing.WantRejected("the router ended its link while a consumer had it", "signalbox:in-doubt")

			o.Peer.WriteFrames(o.sender.Frames(coretest.Message{Body: "crossed the detach"}, 5)...)
			o.sender.Detach()
			o.consumer.WantMessage("the session's other link is untouched", "incoming").Accept()
			o.incoming.WantAccepted("the consumer accepted")
			wantRoundTrip(o.Session, "the session goes on")
		})
	}
}

func TestTransferFromAReceiverEndsOnlyItsLink(t *testing.T) {
	o := newOffender(t)
	o.Peer.WriteFrames(coretest.Frame{Body: &wire.Transfer{Handle: o.consumer.Handle(), DeliveryID: wire.Some(1)}, Payload: []byte("x")})
	o.consumer.WantDetached("a receiver may not send", wire.IllegalState)
	o.incoming.WantRejected("its consumer is gone", "signalbox:in-doubt")
	o.outgoing.WantUnsettled("the session's other link is untouched")
	wantRoundTrip(o.Session, "the session goes on")
}

func TestMalformedMessageIsRejectedAndItsLinkLives(t *testing.T) {
	r := coretest.New(t, coretest.LinkCapacity(1))
	c, s := r.Consumer("orders").Credit(1), r.Sender("orders")
	for name, raw := range map[string]string{
		"a truncated descriptor":      "\x00\x80\x00",
		"a truncated header":          "\x00\x53\x70\xc0\x09\x01",
		"a ttl that is a string":      "\x00\x53\x70\xc0\x05\x03\x40\x40\xa1\x00",
		"annotations that are no map": "\x00\x53\x72\x45",
		"a truncated annotation":      "\x00\x53\x72\xc1\x03\x02\xa3\x09",
		"properties that are no list": "\x00\x53\x73\xa1\x00",
	} {
		s.SendMessage(coretest.Message{Raw: []byte(raw)}).WantRejected(name, wire.DecodeError)
	}
	s.Send("good")
	c.WantMessages("only the good one was passed on", "good")
}

func TestStrayDispositionsAreIgnored(t *testing.T) {
	o := newOffender(t)
	o.Peer.Watch()
	o.Write(
		&wire.Disposition{Role: wire.Receiver, First: 1, Last: 100, Settled: true, State: wire.Accepted},
		&wire.Disposition{Role: wire.Receiver, First: 1, Last: 100, State: wire.Accepted},
		&wire.Disposition{Role: wire.Receiver, First: math.MaxUint32 - 9, Last: math.MaxUint32, State: wire.Accepted},
		&wire.Disposition{Role: wire.Receiver, State: wire.Received},
		&wire.Disposition{Role: wire.Sender, Settled: true, State: wire.Accepted},
	)
	o.Peer.WantSilence("none of them settles a delivery")
	o.incoming.WantUnsettled("none of them is its outcome")

	m := o.consumer.WantAny("it has credit")
	m.Release()
	m.Accept()
	o.incoming.WantReleased("the first outcome stands")
}

func TestLongErrorsAreCutToFitSmallFrames(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders").Credit(1)
	sent := r.Connect(coretest.MaxFrameSize(512)).Begin().Sender("orders").Send("one")
	c.WantAny("it has credit").Reject("app:failed", strings.Repeat("é", 5000))
	require.Contains(t, sent.WantRejected("the consumer rejected", "app:failed").Description, "ééé")
}

func TestAttachThatCannotBeAnsweredClosesTheConnection(t *testing.T) {
	p := coretest.New(t).Connect(coretest.MaxFrameSize(512))
	p.Begin().Consumer("orders", coretest.LinkName(strings.Repeat("n", 600)))
	p.WantClosed("the reply must echo the name", wire.FrameSizeTooSmall)
}

// askWithoutReading sends requests until the router stops reading them, and returns how many it wrote.
func askWithoutReading(t *testing.T, s *coretest.Session) (requests int) {
	t.Helper()
	const batch, enough = 1000, 100_000 // each answer takes about 30 bytes
	echo := s.Flow()
	echo.Echo = true
	s.Peer.StopReading()
	for ; !s.Peer.Paused(); requests += batch {
		require.Less(t, requests, enough, "the router must not gather answers without bound")
		s.Peer.WriteBytes([]byte(strings.Repeat(string(coretest.Frame{Body: echo}.Bytes()), batch)))
	}
	return requests
}

func TestClientThatNeverReadsIsNotReadEither(t *testing.T) {
	r := coretest.New(t)
	s := r.Connect().Begin()
	s.Peer.Watch()
	requests := askWithoutReading(t, s)
	wantRoundTrip(r.Connect().Begin(), "other connections go on")

	s.Peer.ResumeReading()
	require.Len(t, s.Peer.TakeFrames(), requests, "every request is answered in the end")
	wantRoundTrip(s, "it reads again")
}

func TestClientThatNeverReadsIsCutOffAtTheIdleTimeout(t *testing.T) {
	r := coretest.New(t, coretest.IdleTimeout(16*time.Second))
	s := r.Connect().Begin()
	askWithoutReading(t, s)
	for range 18 {
		require.False(t, s.Peer.Released())
		s.Peer.Write(0, nil)
		r.Sleep(time.Second)
	}
	r.WantEmpty("the idle timeout and the grace for closing have passed")
}

func TestLongOutcomesDoNotPileUpForASenderThatNeverReads(t *testing.T) {
	const messages, length = 1000, 60_000
	r := coretest.New(t)
	c, s := r.Consumer("orders").Credit(messages), r.Sender("orders", coretest.SettleModes(wire.SendMixed, wire.SettleSecond))
	sent := sendSequence(s, messages)
	s.Peer.StopReading()
	long := wire.Rejected(&wire.Error{Condition: "app:failed", Description: strings.Repeat("x", length)})
	c.Session.Write(&wire.Disposition{Role: wire.Receiver, Last: messages - 1, Settled: true, State: long})
	s.Peer.ResumeReading()

	total := 0
	for _, m := range sent {
		total += len(m.WantRejected("the consumer rejected them all", "app:failed").Description)
	}
	require.Equal(t, long, sent[0].Outcome, "outcomes are unchanged until far too many wait")
	require.Less(t, total, 5<<20, "one frame from a consumer must not cost the router 60 MB")
}
