package interop

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// singleWork makes the consumers of "work" compete.
const singleWork = `
[[address]]
prefix = "work"
fanout = "single"
`

func TestPublishAndSubscribe(t *testing.T) {
	forEachPair(t, func(t *testing.T, from, to *library) {
		r := startRouter(t, "")
		news := numbered("news", 50)
		publisher := from.connect(t, r).sender("news/local")
		subscriber := to.connect(t, r)
		first := subscriber.receiver("news/local", len(news))
		second := subscriber.receiver("/news/local", len(news))
		assert.Equal(t, "/news/local", second.address, "the reply has the client's own spelling")

		publisher.send(news...)
		assert.Equal(t, news, first.accept(len(news)))
		assert.Equal(t, news, second.accept(len(news)))
		publisher.wantAccepted(news...)
	})
}

func TestCompetingConsumers(t *testing.T) {
	forEachPair(t, func(t *testing.T, from, to *library) {
		r := startRouter(t, singleWork)
		jobs := numbered("job", 40)
		first := to.connect(t, r).receiver("work", 25)
		second := to.connect(t, r).receiver("work", 15)
		producer := from.connect(t, r).sender("work")

		producer.send(jobs...)
		ofFirst, ofSecond := first.accept(25), second.accept(15)
		assert.ElementsMatch(t, jobs, slices.Concat(ofFirst, ofSecond), "each job goes to one consumer")
		byID := func(a, b message) int { return strings.Compare(a.ID, b.ID) }
		assert.True(t, slices.IsSortedFunc(ofFirst, byID), "in the order sent: %v", ofFirst)
		assert.True(t, slices.IsSortedFunc(ofSecond, byID), "in the order sent: %v", ofSecond)
		producer.wantAccepted(jobs...)
	})
}

func TestRequestAndReply(t *testing.T) {
	forEachPair(t, func(t *testing.T, from, to *library) {
		r := startRouter(t, singleWork)
		server, caller := to.connect(t, r), from.connect(t, r)
		requests, relay := server.receiver("work", 2), server.sender("")
		calls, replies := caller.sender("work"), caller.receiverWith(linkOptions{Dynamic: true}, 2)
		call := func(id string) (reply message) {
			request := message{ID: id, ReplyTo: replies.address, Text: "ping"}
			calls.send(request)
			got := requests.accept(1)[0]
			require.Equal(t, request, got)
			calls.wantAccepted(request)
			reply = message{ID: "re " + id, To: got.ReplyTo, CorrelationID: got.ID, Text: "pong"}
			relay.send(reply)
			return reply
		}

		reply := call("first")
		assert.Equal(t, []message{reply}, replies.accept(1))
		relay.wantAccepted(reply)

		replies.detach()
		call("second")
		assert.Equal(t, rejected("signalbox:undelivered"), relay.outcome().gist(), "a dynamic address goes with its link")
	})
}

func TestTenMebibyteMessage(t *testing.T) {
	data := make([]byte, 10<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	file, hash := filepath.Join(t.TempDir(), "body"), fmt.Sprintf("%x", sha256.Sum256(data))
	require.NoError(t, os.WriteFile(file, data, 0o600))

	forEachPair(t, func(t *testing.T, from, to *library) {
		r := startRouter(t, "")
		consumer := to.connect(t, r).receiver("scans", 2)
		producer := from.connect(t, r).sender("scans")
		large, small := message{ID: "large", DataFile: file}, message{ID: "small", Text: "behind it"}

		producer.send(large, small)
		assert.Equal(t, []message{{ID: "large", DataSHA256: hash}, small}, consumer.accept(2))
		producer.wantAccepted(large, small)
	})
}

// rhea's session has room for 2,048 deliveries, and one that is never settled
// stops it for good. The count is also several times a sender's window.
func TestThousandsOfSends(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startRouter(t, "")
		stream := numbered("tick", 2500)
		consumer := lib.connect(t, r).receiver("ticks", len(stream))
		producer := lib.connect(t, r).sender("ticks")

		producer.send(stream...)
		require.Equal(t, stream, consumer.accept(len(stream)))
		producer.wantAccepted(stream...)
	})
}

func TestThousandsOfSendsToNowhere(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		c := lib.connect(t, startRouter(t, ""))
		relay, consumer := c.sender(""), c.receiver("somewhere", 1)
		lost := numbered("lost", 2500)
		for i := range lost {
			lost[i].To = "nowhere"
		}

		relay.send(lost...)
		require.Equal(t, all(lost, rejected("signalbox:undelivered")), relay.outcomes(len(lost)))

		good := message{ID: "good", To: "somewhere", Text: "still flowing"}
		relay.send(good)
		assert.Equal(t, []message{good}, consumer.accept(1))
		relay.wantAccepted(good)
	})
}
