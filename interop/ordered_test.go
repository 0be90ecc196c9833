package interop

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var fullOrderSoak = flag.Bool("soak-queues", false, "run the soak of ordered queues at its full size")

const orderSoakRules = `
[[address]]
prefix = "orders"
[address.queue]
ordered = true
lanes = 4
package_messages = 10
tasks = 8
retry_delay = "1ms"
heartbeat = "200ms"
activation = "1s"
`

func TestOrderSurvivesFailuresKillsAndSwitches(t *testing.T) {
	messages, keys, window, killsEachTime := 3000, 50, 200, 1
	if *fullOrderSoak {
		messages, keys, window, killsEachTime = 200_000, 1000, 1000, 6
	}
	s := startOrderSoak(t)
	kills := slices.Repeat([]func(){s.killWorker}, killsEachTime)
	events := slices.Concat(
		kills, []func(){s.switchTo(64)},
		kills, []func(){s.killSchedulersRouter, s.switchTo(0)},
		kills, []func(){s.switchTo(8)},
		kills,
	)
	feed := s.book.startFeed(s.origin.router, "orders", keys, window)
	for i, event := range events {
		s.book.awaitAccepted((i + 1) * messages / (len(events) + 1))
		event()
	}
	sent := feed.finish(messages)
	s.awaitLanes()
	for _, post := range s.posts {
		post.worker.leave()
	}

	entries := s.book.close()
	audit, err := auditOrder(entries, sent)
	require.NoError(t, err)
	assert.Len(t, audit.keys, keys)
	assert.Positive(t, audit.failures)
	t.Logf("%d messages over %d keys in order, with %d failures, %d workers lost, and %d repeats of messages in doubt",
		sent, keys, audit.failures, len(audit.lost), audit.repeats)

	_, err = auditOrder(withSwap(entries, "k7", 20), sent)
	assert.ErrorContains(t, err, "overtakes message 20", "the audit catches a disorder that is planted in these very entries")
}

// withSwap returns the entries as they would be if a message of a key had changed places with the next.
func withSwap(entries []logEntry, key string, number int) []logEntry {
	entries = slices.Clone(entries)
	for i, e := range entries {
		if e.key == key && (e.number == number || e.number == number+1) {
			entries[i].number = 2*number + 1 - e.number
		}
	}
	return entries
}

// An orderSoak is an ordered queue on three routers, and what may befall it.
// Each event comes while a worker holds a task, so that it always has work in progress to get wrong.
type orderSoak struct {
	t       *testing.T
	book    *logbook
	origin  interior    // the sender's router, which lives throughout
	posts   []*soakPost // the first is the scheduler's
	lanes   int
	started int // workers
	turn    int
}

// A soakPost is a place at a router that is filled again when its worker is killed.
type soakPost struct {
	at              interior
	schedulerWeight int
	worker          *witness
}

func startOrderSoak(t *testing.T) *orderSoak {
	t.Helper()
	a, b, c := startTriangle(t, orderSoakRules)
	s := &orderSoak{t: t, book: newLogbook(t), origin: a, lanes: 4}
	s.posts = []*soakPost{{at: b, schedulerWeight: 9}, {at: c, schedulerWeight: 5}, {at: a, schedulerWeight: 1}}
	for _, post := range s.posts {
		s.fill(post)
	}
	return s
}

func (s *orderSoak) fill(post *soakPost) {
	s.started++
	post.worker = s.book.startWitness(witnessOrders{
		Name: fmt.Sprint("worker-", s.started), URL: post.at.url(),
		Address: fmt.Sprint("orders?scheduler-weight=", post.schedulerWeight), FailEvery: 200,
	})
}

func (s *orderSoak) nextPost() *soakPost {
	s.turn++
	return s.posts[s.turn%len(s.posts)]
}

func (s *orderSoak) killWorker() {
	post := s.nextPost()
	post.worker.hold()
	post.worker.writeOff()
	post.worker.kill()
	s.fill(post)
}

// killSchedulersRouter then starts the router again, whose new worker takes the scheduler back.
func (s *orderSoak) killSchedulersRouter() {
	post := s.posts[0]
	awaitStat(s.origin.router, "queues", queueLeadership{post.worker.name, len(s.posts)})
	orphan := post.worker.hold()
	post.worker.writeOff()
	s.book.await("another worker to do the task of "+post.worker.name, post.at.crash, func(e logEntry) bool {
		return e.deed == deedDid && e.key == orphan.key && e.number == orphan.number
	})
	post.worker.leave()
	s.awaitLanes()

	post.at = startInterior(s.t, "B", forbearing+orderSoakRules, s.origin.meshAddress)
	post.at.awaitLog(`(?s)msg="mesh link up".*msg="mesh link up"`)
	s.fill(post)
}

func (s *orderSoak) switchTo(lanes int) func() {
	return func() {
		s.awaitLanes()
		post := s.nextPost()
		post.worker.hold()
		var result struct {
			Stops int `json:"keys"`
		}
		require.NoError(s.t, json.Unmarshal([]byte(post.at.run("queue", "orders", "lanes", strconv.Itoa(lanes), "--json")), &result))
		assert.Positive(s.t, result.Stops, "at least the key that is in progress gets a stop entry")
		s.lanes = lanes
		post.worker.tell(letGo)
	}
}

// awaitLanes waits until the last switch has ended, and shows that its count has outlived what came since.
func (s *orderSoak) awaitLanes() {
	s.t.Helper()
	awaitStat(s.origin.router, "queues", struct {
		State  string `json:"state"`
		Lanes  int    `json:"lanes"`
		Switch string `json:"switch"`
	}{"serving", s.lanes, "inactive"})
}
