package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/management"
)

const (
	freePort    = "127.0.0.1:0"
	linkTimeout = 3 * time.Second // the default
	secretFile  = "mesh.key"
	withSecret  = `secret_file = "` + secretFile + `"` + "\n"
)

// A fleet is the routers of one run. They are called A, B and so on, and listen on free loopback ports.
type fleet struct {
	binary, dir string
	routers     []*routerProcess
}

// withFleet calls use with an empty fleet. The routers that it starts must then stop cleanly.
func (s suite) withFleet(use func(*fleet) error) error {
	dir, err := os.MkdirTemp("", "signalbox-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, secretFile), []byte(rand.Text()), 0o600); err != nil {
		return err
	}
	f := &fleet{binary: s.binary, dir: dir}
	err = use(f)
	for _, p := range f.routers {
		err = errors.Join(err, p.stop())
	}
	if err != nil {
		for _, p := range f.routers {
			err = fmt.Errorf("%w\nthe log of router %s ends:\n\t%s", err, p.id, strings.Join(p.lastLines, "\n\t"))
		}
	}
	return err
}

// start runs a router with the given router.toml, and waits until clients can connect.
func (f *fleet) start(ctx context.Context, config string) (*routerProcess, error) {
	id := string(rune('A' + len(f.routers)))
	file := filepath.Join(f.dir, id+".toml")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		return nil, err
	}
	p, err := startRouter(f.binary, id, file)
	if err != nil {
		return nil, err
	}
	f.routers = append(f.routers, p)
	p.address, err = p.awaitAddress(ctx, p.listening)
	return p, err
}

// startInMesh runs a router that makes only the links that meshKeys, the end of its [mesh], names.
func (f *fleet) startInMesh(ctx context.Context, meshKeys string) (*routerProcess, error) {
	p, err := f.start(ctx, fmt.Sprintf("[mesh]\nlisten = %q\ntopology = \"explicit\"\nlink_timeout = %q\n%s", freePort, linkTimeout, meshKeys))
	if err == nil {
		p.meshAddress, err = p.awaitAddress(ctx, p.meshListening)
	}
	return p, err
}

func linkTo(meshAddress string, cost int) string {
	return fmt.Sprintf("[[mesh.link]]\nto = %q\ncost = %d\n", meshAddress, cost)
}

// startChain runs n routers that each link to the one before, and returns its ends. It does not wait for the links.
func (f *fleet) startChain(ctx context.Context, n int, meshKeys string) (first, last *routerProcess, err error) {
	first, err = f.startInMesh(ctx, meshKeys)
	for last = first; err == nil && n > 1; n-- {
		last, err = f.startInMesh(ctx, meshKeys+linkTo(last.meshAddress, 1))
	}
	return first, last, err
}

// awaitRoute waits until the entry for router to in the routing table of from has the wanted attributes.
func awaitRoute(ctx context.Context, from, to *routerProcess, want map[string]any) error {
	return awaitEntity(ctx, from, management.RouteType, func(route client.Entity) bool {
		return route.Get("id") == to.id && hasAttributes(route, want)
	}, fmt.Sprintf("no route to %s with %v", to.id, want))
}

// awaitRoutes waits until the routes both ways between two routers have the wanted attributes.
func awaitRoutes(ctx context.Context, a, b *routerProcess, want map[string]any) error {
	if err := awaitRoute(ctx, a, b, want); err != nil {
		return err
	}
	return awaitRoute(ctx, b, a, want)
}

func reachable(is bool) map[string]any { return map[string]any{"reachable": is} }

// A layout starts routers, and says where to send and to receive, and which processes to watch.
type layout func(context.Context, *fleet) (bench.Server, error)

// withServer calls use with fresh routers.
func (s suite) withServer(ctx context.Context, start layout, use func(bench.Server) error) error {
	return s.withFleet(func(f *fleet) error {
		server, err := start(ctx, f)
		if err != nil {
			return err
		}
		return use(server)
	})
}

// between returns a server whose watched process is the sender's router.
func between(from, to *routerProcess) bench.Server {
	return bench.Server{
		SendAt: bench.Endpoint{HostPort: from.address}, ReceiveAt: bench.Endpoint{HostPort: to.address},
		PIDs: []int{from.cmd.Process.Pid},
	}
}

var (
	oneRouter   = ruled("")
	otherRouter = twoRouters("") // the one that is watched has none of the receivers
)

// ruled is one router with the given address rules.
func ruled(rules string) layout {
	return func(ctx context.Context, f *fleet) (bench.Server, error) {
		p, err := f.start(ctx, rules)
		if err != nil {
			return bench.Server{}, err
		}
		return between(p, p), nil
	}
}

func twoRouters(meshKeys string) layout {
	return func(ctx context.Context, f *fleet) (bench.Server, error) {
		a, b, err := f.startChain(ctx, 2, meshKeys)
		if err != nil {
			return bench.Server{}, err
		}
		return between(a, b), awaitRoutes(ctx, a, b, reachable(true))
	}
}
