package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/signalbox-router/signalbox/internal/soak/audit"
)

// patience is how long a router gets for what takes it a moment on an idle machine.
const patience = 30 * time.Second

// A router is a series of processes with one id.
type router struct {
	name, binary, dir string
	namespace         *namespace
	http              *http.Client
	failed            func(error) // a process has exited unasked
	unloaded          int         // the memory that its routed links are charged, with no message

	mu      sync.Mutex // held through each fault of the process
	process *process
}

type process struct {
	*exec.Cmd
	started  audit.Time
	stopping atomic.Bool
	exited   chan error
}

func (r *router) path(suffix string) string { return filepath.Join(r.dir, r.name+suffix) }

// configure replaces the file at once, since a process may be about to read it.
func (r *router) configure(text string) error {
	if err := os.WriteFile(r.path(".new"), []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(r.path(".new"), r.path(".toml"))
}

func (r *router) launch() error {
	log, err := os.OpenFile(r.path(".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	p := &process{Cmd: exec.Command(r.binary, "run", "-c", r.path(".toml")), started: now(), exited: make(chan error, 1)}
	p.Env = append(os.Environ(), fmt.Sprint("GODEBUG=memprofilerate=", profileRate))
	p.Stdout, p.Stderr = log, log
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	fmt.Fprintf(log, "soak: starting at %v\n", p.started)
	if err := r.namespace.do(p.Start); err != nil {
		return err
	}
	r.process = p
	go func() {
		p.exited <- p.Wait()
		if !p.stopping.Load() {
			r.failed(fmt.Errorf("it ended unasked: %v", p.ProcessState))
		}
	}()
	return nil
}

// start returns once the router is ready.
func (r *router) start() error {
	if err := r.launch(); err != nil {
		return err
	}
	return eventually(patience, func() error {
		_, err := r.get("/readyz")
		return err
	})
}

func (r *router) signal(s syscall.Signal) error { return r.process.Process.Signal(s) }

// stop returns an error unless the process exits with status 0.
func (r *router) stop(s syscall.Signal) error {
	r.process.stopping.Store(true)
	if err := r.signal(s); err != nil {
		return err
	}
	select {
	case err := <-r.process.exited:
		return err
	case <-time.After(drainTimeout + patience):
		return errors.Join(errors.New("it did not exit"), r.signal(syscall.SIGQUIT))
	}
}

func (r *router) get(path string) ([]byte, error) {
	response, err := r.http.Get("http://" + httpAddress + path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %q", path, response.Status, body)
	}
	return body, err
}

// eventually tries until f succeeds or the time is up.
func eventually(limit time.Duration, f func() error) error {
	for deadline := now() + limit; ; time.Sleep(200 * time.Millisecond) {
		if err := f(); err == nil || now() > deadline {
			return err
		}
	}
}
