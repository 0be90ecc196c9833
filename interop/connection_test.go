package interop

import (
	"io"
	"maps"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWithoutSASL(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		c := lib.connectWith(t, connectOptions{Address: startRouter(t, "").address, NoSASL: true})
		wantDelivery(t, c.sender("plain"), c.receiver("plain", 1))
	})
}

func TestHeartbeatsKeepAnIdleConnection(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startRouter(t, "[[listener]]\nidle_timeout = '1s'")
		c := lib.connectWith(t, connectOptions{Address: r.address, MaxSilence: 1000})
		producer, consumer := c.sender("quiet"), c.receiver("quiet", 1)

		// Two silent connections in a row measure out twice what either side would bear.
		awaitIdleTimeout(t, r)
		awaitIdleTimeout(t, r)
		wantDelivery(t, producer, consumer)
	})
}

// awaitIdleTimeout opens a connection, and says no more until the router has closed it.
func awaitIdleTimeout(t *testing.T, r *router) {
	t.Helper()
	const headerAndOpen = "AMQP\x00\x01\x00\x00" + "\x00\x00\x00\x11\x02\x00\x00\x00" + "\x00\x53\x10\xc0\x04\x01\xa1\x01x"
	conn, err := net.Dial("tcp", r.address)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, headerAndOpen)
	require.NoError(t, err)
	reply, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Contains(t, string(reply), "idle timeout")
}

func TestShutdownGivesEverySendAnOutcome(t *testing.T) {
	const forced = "amqp:connection:forced"
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startRouter(t, "")
		orders := numbered("order", 6)
		consumer := lib.connect(t, r).receiver("orders", 2)
		tap := consumer.receiver("orders?tap=true", len(orders))
		consumer.sync()
		producer := lib.connect(t, r).sender("orders")
		producer.send(orders...)
		consumer.receive(2)
		tap.receive(len(orders)) // the rest are waiting in the router

		r.signal(syscall.SIGTERM)
		want := all(orders[:2], rejected("signalbox:in-doubt"))
		maps.Copy(want, all(orders[2:], rejected("signalbox:undelivered")))
		got := producer.outcomes(len(orders))
		for id, o := range got {
			// go-amqp may act on the close before the outcomes ahead of it. The send then fails with the close's error.
			if lib == goAMQP && o.State == "failed" {
				want[id] = outcome{State: "failed", Error: amqpError{Condition: forced}}
			}
		}
		assert.Equal(t, want, got)
		assert.Equal(t, forced, producer.awaitClose().Condition)
		assert.Equal(t, forced, consumer.awaitClose().Condition)
		assert.Zero(t, r.wait())
	})
}

func TestRestartOnTheSamePort(t *testing.T) {
	t.Parallel()
	first := startRouter(t, "")
	c := goAMQP.connect(t, first)
	first.crash()
	assert.Zero(t, c.awaitClose())

	c = goAMQP.connect(t, startRouter(t, "", "--listen", first.address))
	wantDelivery(t, c.sender("again"), c.receiver("again", 1))
}

func TestHangUpSignalLeavesTheRouterRunning(t *testing.T) {
	t.Parallel()
	r := startRouter(t, "")
	c := goAMQP.connect(t, r)
	r.signal(syscall.SIGHUP)
	wantDelivery(t, c.sender("still"), c.receiver("still", 1))

	r.signal(syscall.SIGINT)
	assert.Zero(t, r.wait())
}
