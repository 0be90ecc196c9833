package roster

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A pair is two transports, a and b, whose datagrams arrive at once unless they are to be lost.
type pair struct {
	t    *testing.T
	a, b *transport
	lose func(datagram) bool
}

func newPair(t *testing.T) *pair {
	p := &pair{t: t, lose: func(datagram) bool { return false }}
	p.a = newTransport(func(_ string, payload []byte) { p.carry("a", p.b, payload) })
	p.b = newTransport(func(_ string, payload []byte) { p.carry("b", p.a, payload) })
	return p
}

func (p *pair) carry(from string, to *transport, payload []byte) {
	assert.Less(p.t, len(payload), 64<<10)
	if d, ok := parseDatagram(payload); assert.True(p.t, ok) && !p.lose(d) {
		to.receive(from, d)
	}
}

// request dials b from a and writes body.
func (p *pair) request(body []byte) net.Conn {
	conn, err := p.a.DialAddressTimeout(memberlist.Address{Name: "b"}, time.Second)
	require.NoError(p.t, err)
	_, err = conn.Write(body)
	require.NoError(p.t, err)
	return conn
}

// Routers of different releases must agree on these bytes.
func TestEncodingOfDatagrams(t *testing.T) {
	assert.Equal(t, "\x01ping", string(datagram{kind: kindPacket, body: []byte("ping")}.encode()))
	const place = "\x00\x00\x00\x00\x00\x00\x00\x07\x00\x00\x00\x01"
	assert.Equal(t, "\x02"+place+"push", string(datagram{kind: kindRequest, stream: 7, number: 1, body: []byte("push")}.encode()))
	assert.Equal(t, "\x03"+place, string(datagram{kind: kindReply, stream: 7, number: 1}.encode()))
}

func TestStreamCarriesLargeRequestAndReply(t *testing.T) {
	p := newPair(t)
	want := make([]byte, 10*maxPieceSize+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	client := p.request(want)

	server := <-p.b.incoming
	_, err := io.CopyN(server, server, int64(len(want)))
	require.NoError(t, err)
	require.NoError(t, server.Close())

	got, err := io.ReadAll(client)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	require.NoError(t, client.Close())
	assert.Empty(t, p.a.dialled)
	assert.Empty(t, p.b.accepted)
	assert.Zero(t, p.a.buffered+p.b.buffered)
}

func TestGapFailsTheStream(t *testing.T) {
	p := newPair(t)
	p.lose = func(d datagram) bool { return d.number == 1 }
	client := p.request(make([]byte, 2*maxPieceSize))
	require.NoError(t, client.Close())
	_, err := io.ReadAll(<-p.b.incoming)
	assert.EqualError(t, err, "piece 2 of the stream arrived in place of piece 1")
	assert.Zero(t, p.b.buffered)
}

func TestStreamWithoutFirstPieceTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		p.lose = func(d datagram) bool { return d.number == 0 }
		client := p.request(make([]byte, 2*maxPieceSize))
		assert.Empty(t, p.b.accepted)

		start := time.Now()
		time.AfterFunc(time.Second, func() { assert.NoError(t, client.SetDeadline(start.Add(3*time.Second))) })
		_, err := client.Read(make([]byte, 1))
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.Equal(t, 3*time.Second, time.Since(start), "a deadline applies to a read in progress")
		_, err = client.Write([]byte("x"))
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	})
}

func TestStreamsAreBounded(t *testing.T) {
	p := newPair(t)
	var last net.Conn
	for range maxStreams {
		last = p.request([]byte("x"))
		<-p.b.incoming
	}
	_, err := p.a.DialAddressTimeout(memberlist.Address{Name: "b"}, time.Second)
	assert.EqualError(t, err, "128 streams are already open")

	require.NoError(t, last.Close())
	p.request([]byte("x"))
	assert.Empty(t, p.b.incoming, "b has closed none of its streams")
}

func TestUnreadBytesAreBounded(t *testing.T) {
	p := newPair(t)
	p.request(make([]byte, maxBuffered))
	p.request([]byte("x"))
	first, second := <-p.b.incoming, <-p.b.incoming
	_, err := second.Read(make([]byte, 1))
	assert.ErrorContains(t, err, "unread bytes")
	_, err = io.CopyN(io.Discard, first, maxBuffered)
	assert.NoError(t, err, "the stream that fitted is unharmed")
	assert.Zero(t, p.b.buffered)
}

func TestPacketsBeyondTheQueueAreDropped(t *testing.T) {
	p := newPair(t)
	for range maxQueuedPackets + 1 {
		_, err := p.a.WriteToAddress([]byte("x"), memberlist.Address{Name: "b"})
		require.NoError(t, err)
	}
	assert.Len(t, p.b.packets, maxQueuedPackets)
}

// FuzzDeliver delivers a series of datagrams, so that it reaches streams in every state.
func FuzzDeliver(f *testing.F) {
	separator := []byte("||")
	f.Add(bytes.Join([][]byte{
		datagram{kind: kindPacket, body: []byte("ping")}.encode(),
		datagram{kind: kindRequest, stream: 1, body: []byte("push")}.encode(),
		datagram{kind: kindRequest, stream: 1, number: 1}.encode(),
		datagram{kind: kindRequest, stream: 2, body: []byte("push")}.encode(),
		datagram{kind: kindRequest, stream: 2, number: 5, body: []byte("gap")}.encode(),
		datagram{kind: kindReply, stream: 1, body: []byte("stray")}.encode(),
	}, separator))
	f.Fuzz(func(t *testing.T, series []byte) {
		tr := newTransport(func(string, []byte) { t.Error("Deliver must not send") })
		r := &Roster{view: newView(sampleMember), transport: tr}
		for payload := range bytes.SplitSeq(series, separator) {
			if d, ok := parseDatagram(payload); ok {
				require.Equal(t, payload, d.encode())
			}
			r.Deliver("b", payload)
		}
		unread := 0
		for _, s := range tr.accepted {
			unread += s.unread.Len()
		}
		require.Equal(t, unread, tr.buffered)
		require.LessOrEqual(t, len(tr.accepted), maxStreams)
		require.NoError(t, tr.Shutdown())
		require.Zero(t, tr.buffered)
	})
}
