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
)

const (
	freePort    = "127.0.0.1:0"
	linkTimeout = 3 * time.Second // the default
	secretFile  = "mesh.key"
	withSecret  = `secret_file = "` + secretFile + `"` + "\n"
)

// A fleet is the processes of one run. Its routers are called A, B and so on, and listen on free loopback ports.
type fleet struct {
	binary, dir string
	routers     []*routerProcess
	stopRelay   func() error // nil: it has none

	// For the routers that are still to start.
	servesHTTP bool
	env        []string
}

// withFleet calls use with an empty fleet. The routers that it starts must then stop cleanly.
func withFleet[T any](s suite, use func(*fleet) (T, error)) (result T, _ error) {
	dir, err := os.MkdirTemp("", "signalbox-bench-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	f := &fleet{binary: s.binary, dir: dir}
	if err := f.write(secretFile, []byte(rand.Text())); err != nil {
		return result, err
	}
	result, err = use(f)
	return result, f.stop(err)
}

// stop ends the processes. It adds the routers' logs to any error, its own or the given one.
func (f *fleet) stop(err error) error {
	if f.stopRelay != nil {
		err = errors.Join(err, f.stopRelay())
	}
	for _, p := range f.routers {
		err = errors.Join(err, p.stop())
	}
	if err != nil && !errors.Is(err, errSkipped) {
		for _, p := range f.routers {
			err = fmt.Errorf("%w\nthe log of router %s ends:\n\t%s", err, p.id, strings.Join(p.lastLines, "\n\t"))
		}
	}
	return err
}

// start runs a router with the given router.toml, and waits until clients can connect.
func (f *fleet) start(ctx context.Context, config string) (*routerProcess, error) {
	id := string(rune('A' + len(f.routers)))
	if f.servesHTTP {
		config += fmt.Sprintf("\n[http]\nlisten = %q\n", freePort)
	}
	if err := f.write(id+".toml", []byte(config)); err != nil {
		return nil, err
	}
	p, err := startRouter(f.binary, id, filepath.Join(f.dir, id+".toml"), f.env)
	if err != nil {
		return nil, err
	}
	f.routers = append(f.routers, p)
	if p.address, err = p.awaitAddress(ctx, p.listening); err == nil && f.servesHTTP {
		p.httpAddress, err = p.awaitAddress(ctx, p.httpListening)
	}
	return p, err
}

// write puts a file where the routers' configurations can name it.
func (f *fleet) write(name string, data []byte) error {
	return os.WriteFile(filepath.Join(f.dir, name), data, 0o600)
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

// startTriangle runs three routers, and waits until each is linked to both others.
func (f *fleet) startTriangle(ctx context.Context) (a, b, c *routerProcess, err error) {
	if a, b, err = f.startChain(ctx, 2, ""); err != nil {
		return nil, nil, nil, err
	}
	if c, err = f.startInMesh(ctx, linkTo(a.meshAddress, 1)+linkTo(b.meshAddress, 1)); err != nil {
		return nil, nil, nil, err
	}
	for _, ends := range [][2]*routerProcess{{a, b}, {b, c}, {c, a}} {
		if err := awaitRoutes(ctx, ends[0], ends[1], attributes{"reachable": true, "neighbour": true}); err != nil {
			return nil, nil, nil, err
		}
	}
	return a, b, c, nil
}
