package main

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A forwarder gives one port to routers that follow each other.
type forwarder struct {
	url         string
	to          atomic.Pointer[testRouter]
	connections atomic.Int32
}

func startForwarder(t *testing.T, to *testRouter) *forwarder {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	f := &forwarder{url: "amqp://" + listener.Addr().String()}
	f.to.Store(to)
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			f.connections.Add(1)
			go f.forward(near)
		}
	}()
	return f
}

func (f *forwarder) forward(near net.Conn) {
	defer near.Close()
	far, err := f.to.Load().router.Dial()
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	_, _ = io.Copy(near, far)
}

func TestWatchKeepsOneConnectionAndOutlastsARestart(t *testing.T) {
	first, second := startRouter(t, "router.id = 'first'"), startRouter(t, "router.id = 'second'")
	port := startForwarder(t, first)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var ids []any
	got := invocation{
		ctx: ctx,
		stdout: writerFunc(func(line []byte) error {
			var routers []map[string]any
			require.NoError(t, json.Unmarshal(line, &routers))
			assert.Equal(t, 1, strings.Count(string(line), "\n"))
			switch ids = append(ids, routers[0]["id"]); len(ids) {
			case 3:
				assert.EqualValues(t, 1, port.connections.Load())
				require.NoError(t, first.router.Shutdown(ctx))
			case 4:
				interrupt()
			}
			return nil
		}),
		stderr: writerFunc(func([]byte) error { port.to.Store(second); return nil }),
	}.run("stat", "--watch", "--json", "--interval=10ms", "--url", port.url)

	assert.Equal(t, exitSuccess, got.status)
	assert.Equal(t, []any{"first", "first", "first", "second"}, ids)
	assert.Regexp(t, "^signalbox: cannot ask .*\n$", got.stderr)
}

func TestWatchAppendsDatedTablesToAPipe(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	tables := 0
	got := <-startRouter(t, "").start(invocation{ctx: ctx, stdout: writerFunc(func([]byte) error {
		if tables++; tables == 2 {
			interrupt()
		}
		return nil
	})}, "stat", "links", "--watch", "--interval=10ms")
	assert.Equal(t, exitSuccess, got.status)
	assert.Regexp(t, `^(\d{4}-\S+\nID +CONNECTION.*\n\n){2}$`, got.stdout)
}

func TestWatchFailsOnAMistake(t *testing.T) {
	r := startRouter(t, "")
	wantOneLine(t, exitFailure, `knows of no router "Z"`, []string{"stat", "--watch", "--router=Z", "--url", r.url})
	wantOneLine(t, exitUsage, "--interval needs --watch", []string{"stat", "--interval=1s", "--url", r.url})
	wantOneLine(t, exitUsage, "--interval must be at least", []string{"stat", "--watch", "--interval=0", "--url", r.url})
}
