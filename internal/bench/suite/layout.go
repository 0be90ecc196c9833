package main

import (
	"context"
	"fmt"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// A layout starts routers, and says where to send and to receive, and which processes to watch.
type layout func(context.Context, *fleet) (bench.Server, error)

// measure puts a load on fresh routers, once.
func (l layout) measure(ctx context.Context, f *fleet, load bench.Load) (bench.Result, error) {
	server, err := l(ctx, f)
	if err != nil {
		return bench.Result{}, err
	}
	return bench.Measure(ctx, server, load)
}

// between returns a server whose watched processes are the two routers, the sender's first.
func between(from, to *routerProcess) bench.Server {
	server := bench.Server{SendAt: bench.Endpoint{HostPort: from.address}, PIDs: []int{from.pid()}}
	if to != from {
		server.ReceiveAt, server.PIDs = bench.Endpoint{HostPort: to.address}, append(server.PIDs, to.pid())
	}
	return server
}

var oneRouter = ruled("")

// ruled is one router with the given router.toml.
func ruled(config string) layout {
	return func(ctx context.Context, f *fleet) (bench.Server, error) {
		p, err := f.start(ctx, config)
		if err != nil {
			return bench.Server{}, err
		}
		return between(p, p), nil
	}
}

// securedRouter is one router whose clients use TLS.
func securedRouter(ctx context.Context, f *fleet) (bench.Server, error) {
	client, err := f.certify()
	if err != nil {
		return bench.Server{}, err
	}
	server, err := ruled(fmt.Sprintf("[[listener]]\ntls = \"own\"\n[tls.own]\ncert_file = %q\nkey_file = %q\n", certFile, keyFile))(ctx, f)
	server.SendAt.TLS = client
	return server, err
}

// twoRouters has the senders on one router and the receivers on another, given further keys for [mesh].
func twoRouters(meshKeys string) layout {
	return func(ctx context.Context, f *fleet) (bench.Server, error) {
		a, b, err := f.startChain(ctx, 2, meshKeys)
		if err != nil {
			return bench.Server{}, err
		}
		return between(a, b), awaitRoutes(ctx, a, b, reachable(true))
	}
}

// otherRouter is two routers of which only the one without the receivers is watched.
func otherRouter(ctx context.Context, f *fleet) (bench.Server, error) {
	server, err := twoRouters("")(ctx, f)
	if err == nil {
		server.PIDs = server.PIDs[:1]
	}
	return server, err
}
