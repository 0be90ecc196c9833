package web

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
)

func TestBadRequestsAreToldWhy(t *testing.T) {
	r := newRig(t, usersByRight(t))
	for line, want := range map[string]string{
		"/api/v1/address":                             `404 .*"/api/v1/addresses"`,
		"/api/v1/links?cont=1":                        `400 unknown parameter "cont".*"count"`,
		"/api/v1/links?count=0":                       `400 .*from 1 to 1000`,
		"/api/v1/links?count=1001":                    `400 .*from 1 to 1000`,
		"/api/v1/links?count=1&count=2":               `400 .*more than once`,
		"/api/v1/links?after=%zz":                     `400 .*malformed`,
		"/api/v1/addresses?contains=%ff":              `400 .*UTF-8`,
		"/api/v1/why?address=%ff":                     `400 .*UTF-8`,
		"/api/v1/routers?contains=x":                  `400 "contains" selects only`,
		"/api/v1/why":                                 `400 .*"address" is missing`,
		"/api/v1/drain":                               `405 .*only POST`,
		"DELETE /api/v1/links":                        `405 .*only GET`,
		"POST /metrics":                               `405 .*only GET`,
		"POST /api/v1/drain?router=":                  `400 .*"router" is empty`,
		`POST /api/v1/drain {"router":"B"}`:           `400 .*unknown field "router"`,
		`POST /api/v1/queues/lanes {"lanes":"4"}`:     `400 the field "lanes" must be`,
		`POST /api/v1/queues/hold []`:                 `400 .*must be a JSON object`,
		`POST /api/v1/queues/hold {} {}`:              `400 .*goes on after`,
		`POST /api/v1/queues/hold {"key":`:            `400 the body is invalid`,
		"POST /api/v1/reload " + spaces(maxBodyBytes): `413 .*32 KiB`,
		"/debug/pprof/cmdline":                        `404 unknown profile`,
		"/debug/pprof/profile?seconds=301":            `400 .*from 1 to 300`,
	} {
		response := r.ask(line, as("write"))
		var body struct{ Error string }
		assert.NoError(t, json.Unmarshal(response.Body.Bytes(), &body), "%.50s", line)
		assert.Regexp(t, "^"+want, fmt.Sprint(response.Code, " ", body.Error), "%.50s", line)
	}
	assert.Equal(t, http.StatusUnsupportedMediaType, r.ask("POST /api/v1/drain {}", as("write"), header("Content-Type", "text/plain")).Code)
}

func spaces(moreThan int) string { return strings.Repeat(" ", moreThan+1) }

func TestProfilesStayOffTheDefaultMux(t *testing.T) {
	assert.True(t, strings.HasPrefix(newRig(t, nil).ask("/debug/pprof/heap").Body.String(), "\x1f\x8b"), "a profile is gzipped")
	_, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, "/debug/pprof/heap", nil))
	assert.Empty(t, pattern)
}

func TestAStuckCoreFailsHealthAndHoldsUpOnlySoManyRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.lock <- struct{}{}
		assert.Equal(t, http.StatusServiceUnavailable, r.ask("/healthz").Code)

		var stuck sync.WaitGroup
		for range maxRequests {
			stuck.Go(func() { assert.Equal(t, http.StatusOK, r.ask("/api/v1/session").Code) })
		}
		synctest.Wait()
		assert.Contains(t, r.ask("/api/v1/session").Body.String(), "busy with 32 other API requests")

		<-r.lock
		stuck.Wait()
		assert.Equal(t, http.StatusOK, r.ask("/healthz").Code)
	})
}

func TestStreamsAreBounded(t *testing.T) {
	r := newRig(t, nil)
	for range maxStreams - 1 {
		r.streams <- struct{}{}
	}
	for range 2 {
		assert.Contains(t, r.ask("/api/v1/events").Body.String(), "no AMQP here", "the last place is given back")
	}
	r.streams <- struct{}{}
	assert.Contains(t, r.ask("/api/v1/events").Body.String(), "64 event streams")
}

func TestAFloodSharesFreshRoundsThatTakeATenthOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const roundTime, floodTime = 10 * time.Millisecond, time.Second
		var rounds atomic.Int64
		work := newShared(newRig(t, nil).Server, func() time.Time {
			began := time.Now()
			rounds.Add(1)
			time.Sleep(roundTime)
			return began
		})
		var flood sync.WaitGroup
		for i := range 100 {
			flood.Go(func() {
				time.Sleep(floodTime * time.Duration(i) / 100)
				asked := time.Now()
				began, ok := work.get(t.Context())
				assert.True(t, ok)
				assert.False(t, began.Before(asked))
			})
		}
		flood.Wait()
		assert.LessOrEqual(t, rounds.Load(), int64(floodTime/roundTime/10+1))
	})
}

type trackedConn struct {
	net.Conn
	from   string
	closed bool
}

func (c *trackedConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.from)} }

func (c *trackedConn) Close() error {
	c.closed = true
	return nil
}

func TestANewConnectionDisplacesTheLongestQuiet(t *testing.T) {
	set := connSet{limit: 3, running: new(sync.WaitGroup)}
	open := func(states ...http.ConnState) *trackedConn {
		conn := &trackedConn{}
		for _, state := range append([]http.ConnState{http.StateNew}, states...) {
			set.track(conn, state)
		}
		return conn
	}
	stream, silent := open(http.StateActive), open()
	open(http.StateActive, http.StateClosed)
	polling := open(http.StateActive, http.StateIdle)
	require.False(t, stream.closed || silent.closed || polling.closed)

	open(http.StateActive)
	assert.True(t, silent.closed)
	assert.False(t, polling.closed)
	open(http.StateActive)
	assert.True(t, polling.closed)
	assert.False(t, stream.closed)
	assert.False(t, open().closed, "a probe gets in even when all are busy")
	assert.True(t, stream.closed)
}

func TestASourceThatFloodsDisplacesOnlyItself(t *testing.T) {
	for _, state := range []http.ConnState{http.StateIdle, http.StateActive} {
		set := connSet{limit: 3, running: new(sync.WaitGroup)}
		bystander := &trackedConn{from: "192.0.2.1"}
		set.track(bystander, http.StateNew)
		var flood []*trackedConn
		for i := range 10 {
			conn := &trackedConn{from: fmt.Sprint("2001:db8::", i)}
			set.track(conn, http.StateNew)
			set.track(conn, state)
			flood = append(flood, conn)
		}
		assert.False(t, bystander.closed, state)
		for i, conn := range flood {
			assert.Equal(t, i < len(flood)-2, conn.closed, "%v %d", state, i)
		}
	}
}

func TestQueueLabelsAreBounded(t *testing.T) {
	var survey queueSurvey
	add := func(address, name string) {
		q := core.QueueInfo{Address: address, Name: name}
		q.Members = 2
		survey.add(&q)
	}
	add("bad\xff", "q")
	add("long", spaces(maxLabelLength))
	add(overflowLabel, overflowLabel)
	for i := range maxLabelledQueues {
		add("jobs", fmt.Sprint(i))
	}

	const members = 0
	assert.Len(t, survey.byLabels, maxLabelledQueues-3+1)
	assert.InDelta(t, 2, survey.byLabels[queueLabels{"jobs", "0"}][members], 0)
	assert.InDelta(t, 2*(3+3), survey.byLabels[overflow][members], 0, "three unfit names, and three too many")
}
