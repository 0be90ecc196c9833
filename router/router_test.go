package router

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNewBindsEachListenerInOrder(t *testing.T) {
	config := onFreePort()
	config.Listeners = append(config.Listeners, ListenerConfig{Listen: "127.0.0.1:0", ConnectionConfig: ConnectionConfig{MaxFrameSize: 512}})
	r := newRouter(t, config)
	addrs := r.Addrs()
	require.Len(t, addrs, 2)
	assert.Equal(t, "127.0.0.1:0", config.Listeners[0].Listen, "the caller's Config is left alone")

	early := dialAddr(t, addrs[0]) // it waits for Serve
	serve(t, r)
	first, second := newClient(t, early), newClient(t, dialAddr(t, addrs[1]))
	wantDelivery(t, first, second)

	_, err := first.session.NewSender(first.ctx, strings.Repeat("a", 600), nil)
	assert.NoError(t, err)
	_, err = second.session.NewSender(second.ctx, strings.Repeat("a", 600), nil)
	assert.ErrorContains(t, err, "512", "each listener has its own settings")
}

func TestNewOnABusyPortLeavesNothingBound(t *testing.T) {
	busy := newRouter(t, onFreePort()).Addrs()[0].String()
	former := newRouter(t, onFreePort())
	free := former.Addrs()[0].String()
	require.NoError(t, former.Shutdown(t.Context()))

	r, err := New(Config{Listeners: []ListenerConfig{{Listen: free}, {Listen: busy}}}, nil)
	assert.Nil(t, r)
	assert.ErrorContains(t, err, "cannot listen on "+busy+": bind: ")

	newRouter(t, Config{Listeners: []ListenerConfig{{Listen: free}}})
}

func TestNewReportsEveryMistakeInTheConfig(t *testing.T) {
	config := onFreePort()
	config.Router.ID = "a/b"
	config.Addresses = []AddressRule{{Prefix: "jobs", NoConsumer: "never"}}
	r, err := New(config, nil)
	assert.Nil(t, r)
	assert.ErrorContains(t, err, `"a/b"`)
	assert.ErrorContains(t, err, `"never"`)
}

func TestID(t *testing.T) {
	r := newRouter(t, onFreePort())
	assert.Regexp(t, fmt.Sprintf(`^.+-%d$`, r.Addrs()[0].(*net.TCPAddr).Port), r.ID(), "the default has the port that was bound")
	assert.NotEmpty(t, newRouter(t, withoutListener()).ID())

	named := withoutListener()
	named.Router.ID = "alder"
	r = newRouter(t, named)
	assert.Equal(t, "alder", r.ID())

	c := newClient(t, dialMemory(t, r))
	dynamic, err := c.session.NewReceiver(c.ctx, "", &amqp.ReceiverOptions{DynamicAddress: true})
	require.NoError(t, err)
	assert.Contains(t, dynamic.Address(), "/alder/", "the core has the same id")
}

func TestDialNeedsNeitherServeNorAListener(t *testing.T) {
	for name, config := range map[string]Config{"not served": onFreePort(), "no listener": withoutListener()} {
		t.Run(name, func(t *testing.T) {
			r := newRouter(t, config)
			assert.Len(t, r.Addrs(), len(config.Listeners))
			wantDelivery(t, newClient(t, dialMemory(t, r)), newClient(t, dialMemory(t, r)))
		})
	}
}

func TestDialHasTheSettingsOfTheFirstListener(t *testing.T) {
	config := onFreePort()
	config.Listeners[0].MaxFrameSize = 512
	c := newClient(t, dialMemory(t, newRouter(t, config)))
	_, err := c.session.NewSender(c.ctx, strings.Repeat("a", 600), nil)
	assert.ErrorContains(t, err, "512")
}

func TestRouterRunsInSyntheticTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const linger = 20 * time.Second // longer than the idle timeout, so heartbeats must work too
		config := withoutListener()
		config.Addresses = []AddressRule{{Prefix: "jobs", Linger: new(linger)}}
		c := newClient(t, dialMemory(t, serve(t, newRouter(t, config))))
		receiver, sender := c.receiver("jobs", manualCredit), c.sender("jobs")
		receipt, err := sender.SendWithReceipt(c.ctx, amqp.NewMessage([]byte("resize")), nil)
		require.NoError(t, err)

		require.NoError(t, receiver.Close(c.ctx))
		left := time.Now()
		state, err := receipt.Wait(c.ctx)
		require.NoError(t, err)
		require.IsType(t, &amqp.StateRejected{}, state)
		assert.EqualValues(t, "signalbox:undelivered", state.(*amqp.StateRejected).Error.Condition)
		assert.Equal(t, linger, time.Since(left))
	})
}

func TestManyRoutersShareNothing(t *testing.T) {
	const routers = 20
	ids := map[string]bool{}
	var results []<-chan error
	for i := range routers {
		r := serve(t, newRouter(t, onFreePort()))
		ids[r.ID()] = true
		from, to := newClient(t, dialSocket(t, r)), newClient(t, dialMemory(t, r))
		receiver, sender := to.receiver("same", 10), from.sender("same")
		own := &sequence{seed: byte(i), count: 20, size: sameSize(100)}
		results = append(results,
			inBackground(func() error { return own.send(from.ctx, sender) }),
			inBackground(func() error { return own.receive(to.ctx, receiver) }))
	}
	for _, result := range results {
		assert.NoError(t, await(t, result))
	}
	assert.Len(t, ids, routers)
}

func TestServeEnds(t *testing.T) {
	ways := map[string]func(*testing.T, *Router, context.CancelFunc){
		"by its context": func(_ *testing.T, _ *Router, cancel context.CancelFunc) { cancel() },
		"by Shutdown": func(t *testing.T, r *Router, _ context.CancelFunc) {
			t.Helper()
			require.NoError(t, r.Shutdown(patiently(t)))
		},
	}
	for name, end := range ways {
		t.Run(name, func(t *testing.T) {
			r := newRouter(t, onFreePort())
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			served := inBackground(func() error { return r.Serve(ctx) })
			bySocket, inMemory := newClient(t, dialSocket(t, r)), newClient(t, dialMemory(t, r))
			assert.ErrorContains(t, r.Serve(ctx), "called twice")

			end(t, r, cancel)
			assert.NoError(t, await(t, served))
			bySocket.wantClosed()
			inMemory.wantClosed()
			wantShutDown(t, r)
		})
	}
}

func wantShutDown(t *testing.T, r *Router) {
	t.Helper()
	_, err := r.Dial()
	assert.ErrorIs(t, err, ErrClosed)
	for _, addr := range r.Addrs() {
		l, err := net.Listen("tcp", addr.String())
		require.NoError(t, err, "the port is free again")
		l.Close()
	}
}
