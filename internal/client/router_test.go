package client_test

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/router"
)

func connect(t *testing.T) (conn *client.Conn, routerID string) {
	t.Helper()
	r, err := router.New(router.Config{Listeners: []router.ListenerConfig{{Listen: "127.0.0.1:0"}}}, &router.Options{LogOutput: io.Discard})
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- r.Serve(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-served) })
	conn, err = client.Dial(t.Context(), client.Server{HostPort: r.Addrs()[0].String()}, client.DialOptions{Purpose: "test"})
	require.NoError(t, err)
	context.AfterFunc(t.Context(), conn.Close)
	return conn, r.ID()
}

func TestTheDeadlineOfAnAttachDoesNotOutliveIt(t *testing.T) {
	conn, _ := connect(t)
	tally, err := conn.Send(t.Context(), client.LocalManagement, func(yield func([]byte, error) bool) {
		yield(nil, conn.Socket().SetWriteDeadline(time.Unix(1, 0)))
	}, client.SendOptions{})
	require.NoError(t, err)
	assert.Equal(t, client.Tally{Sent: 1, Succeeded: 1}, tally)
}

func TestManagementByRouterID(t *testing.T) {
	conn, id := connect(t)
	manager, err := conn.Manage(t.Context(), "_topo/0/"+id+"/$management")
	require.NoError(t, err)
	var ids []any
	for e, err := range manager.Query(t.Context(), "signalbox.router") {
		require.NoError(t, err)
		ids = append(ids, e.Get("id"))
	}
	assert.Equal(t, []any{id}, ids)
}

// Asking once the connection has ended is how a reply that go-amqp has dropped looks.
func TestAForcedCloseAnswersOnlyADrain(t *testing.T) {
	conn, _ := connect(t)
	manager, err := conn.Manage(t.Context(), client.LocalManagement)
	require.NoError(t, err)
	_, err = manager.Drain(t.Context())
	require.NoError(t, err)
	<-conn.Done()

	result, err := manager.Drain(t.Context())
	require.NoError(t, err)
	assert.Contains(t, result.Summary, "has drained")
	reply, err := manager.Perform(t.Context(), client.Request{"operation": "DRAIN", "type": "signalbox.router"})
	require.NoError(t, err)
	assert.JSONEq(t, `{"summary": "the router has drained, and is stopping"}`, string(reply.AppendJSON(nil)))
	_, err = manager.Perform(t.Context(), client.Request{"operation": "RELOAD", "type": "signalbox.router"})
	assert.Error(t, err)
}
