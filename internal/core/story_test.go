package core_test

import (
	"log/slog"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The conditions are spelled out, since clients depend on the spelling.
const (
	undeliveredCondition wire.Condition = "signalbox:undelivered"
	inDoubtCondition     wire.Condition = "signalbox:in-doubt"
	expiredCondition     wire.Condition = "signalbox:expired"
	stalledCondition     wire.Condition = "signalbox:stalled"
)

const (
	// instant is the least time that can pass.
	instant = time.Nanosecond

	// plenty is credit that no story uses up.
	plenty = 1 << 20

	kib = 1 << 10
	mib = 1 << 20
)

// everywhere changes the rule of every address.
func everywhere(edit func(*core.Rule)) coretest.Option { return coretest.Rule("#", edit) }

func withMode(mode fanout.Mode) coretest.Option {
	return everywhere(func(r *core.Rule) { r.Mode = mode })
}

func withBias(bias fanout.Bias) coretest.Option { return withMode(singleMode(bias)) }

func failWithoutConsumer(r *core.Rule) { r.FailWithoutConsumer = true }

// sendEach sends an unsettled message for each body.
func sendEach(s *coretest.Sender, bodies ...string) (sent []*coretest.Sent) {
	for _, body := range bodies {
		sent = append(sent, s.Send(body))
	}
	return sent
}

func presettled(body string) coretest.Message { return coretest.Message{Body: body, Presettled: true} }

// numbers returns the bodies from first to last.
func numbers(first, last int) (bodies []string) {
	for n := first; n <= last; n++ {
		bodies = append(bodies, strconv.Itoa(n))
	}
	return bodies
}

// sendNumbered sends messages like m, whose bodies are the numbers from first to last.
func sendNumbered(s *coretest.Sender, m coretest.Message, first, last int) (sent []*coretest.Sent) {
	for _, m.Body = range numbers(first, last) {
		sent = append(sent, s.SendMessage(m))
	}
	return sent
}

// acceptEach accepts the messages that want an outcome, and returns the bodies of all.
func acceptEach(messages []*coretest.Received) []string {
	for _, m := range messages {
		if !m.Presettled {
			m.Accept()
		}
	}
	return coretest.Bodies(messages)
}

var wholeListing = core.Page{Limit: 1 << 20}

func addressInfo(t *testing.T, r *coretest.Router, name string) core.AddressInfo {
	t.Helper()
	rows := r.Core.Addresses(wholeListing, nil)
	i := slices.IndexFunc(rows, func(a core.AddressInfo) bool { return a.Name == name })
	require.GreaterOrEqual(t, i, 0, "%q should be listed", name)
	return rows[i]
}

func linkInfo(t *testing.T, r *coretest.Router, l *coretest.Link) core.LinkInfo {
	t.Helper()
	r.Core.Advance(r.Now())
	rows := r.Core.Links(wholeListing, nil)
	i := slices.IndexFunc(rows, func(info core.LinkInfo) bool { return info.LinkName == l.Request.Name })
	require.GreaterOrEqual(t, i, 0, "%q should be listed", l.Request.Name)
	return rows[i]
}

// reportedLosses returns the count of each report of lost messages since the last call.
func reportedLosses(r *coretest.Router) (counts []int) {
	for _, record := range r.TakeLog() {
		record.Attrs(func(a slog.Attr) bool {
			if record.Message == "pre-settled messages were lost" && a.Key == "count" {
				counts = append(counts, int(a.Value.Int64()))
			}
			return true
		})
	}
	return counts
}

// A memoryWatch fails the test as soon as a router is over its memory limit.
type memoryWatch struct {
	t      *testing.T
	router *coretest.Router
}

func (w memoryWatch) Deadline() (time.Time, bool) { return time.Time{}, false }

func (w memoryWatch) Step() (moved bool) {
	if info := w.router.Core.Router(); info.MemoryUsed > info.MemoryLimit || info.MemoryUsed < 0 {
		require.FailNow(w.t, "the router is outside its memory limit", "it uses %d of %d bytes", info.MemoryUsed, info.MemoryLimit)
	}
	return false
}

// newLimitedRouter returns a router that must never be over the given memory limit.
func newLimitedRouter(t *testing.T, limit int, options ...coretest.Option) *coretest.Router {
	t.Helper()
	r := coretest.New(t, append([]coretest.Option{coretest.MemoryLimit(limit)}, options...)...)
	r.Add(memoryWatch{t, r})
	return r
}
