package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
)

const (
	startTimeout = 10 * time.Second
	stopTimeout  = 30 * time.Second // longer than the router's drain_timeout
	logLinesKept = 20

	baseConfig = "[[listener]]\nlisten = \"127.0.0.1:0\"\n\n"
)

var listening = regexp.MustCompile(`\bmsg=listening\b.*\baddress=(\S+)`)

// withRouter calls use with a fresh router on a free loopback port, whose file ends with config.
// The router must then stop cleanly. Calls can be nested, for several routers.
func (s suite) withRouter(ctx context.Context, config string, use func(bench.Server) error) error {
	dir, err := os.MkdirTemp("", "signalbox-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "router.toml")
	if err := os.WriteFile(file, []byte(baseConfig+config), 0o600); err != nil {
		return err
	}
	router, err := startRouter(s.binary, file)
	if err != nil {
		return err
	}

	select {
	case address := <-router.address:
		err = use(bench.Server{SendAt: bench.Endpoint{HostPort: address}, PIDs: []int{router.cmd.Process.Pid}})
	case <-router.logEnded:
		err = errors.New("the router exited before it listened")
	case <-time.After(startTimeout):
		err = fmt.Errorf("the router was not listening after %v", startTimeout)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err := errors.Join(err, router.stop()); err != nil {
		return fmt.Errorf("%w\nthe router's log ends:\n\t%s", err, strings.Join(router.lastLines, "\n\t"))
	}
	return nil
}

// A routerProcess is a running `signalbox run`.
type routerProcess struct {
	cmd       *exec.Cmd
	address   chan string // yields the first listener's
	logEnded  chan struct{}
	lastLines []string // of the log; to be read only after logEnded
}

func startRouter(binary, file string) (*routerProcess, error) {
	p := &routerProcess{
		cmd:      exec.Command(binary, "run", "-c", file),
		address:  make(chan string, 1),
		logEnded: make(chan struct{}),
	}
	log, err := p.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go p.readLog(log)
	return p, nil
}

// readLog reads to the end, since a full pipe would hold the router up.
func (p *routerProcess) readLog(log io.Reader) {
	defer close(p.logEnded)
	found := false
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		p.lastLines = append(p.lastLines[max(len(p.lastLines)+1-logLinesKept, 0):], strings.TrimSpace(line))
		if found {
			continue
		}
		if match := listening.FindStringSubmatch(line); match != nil {
			p.address <- match[1]
			found = true
		}
	}
}

// stop ends the process, and reports any exit status but 0.
func (p *routerProcess) stop() error {
	grace := stopTimeout
	err := p.cmd.Process.Signal(syscall.SIGTERM)
	unsupported := err != nil && !errors.Is(err, os.ErrProcessDone) // Windows can only kill
	if unsupported {
		grace = 0
	}
	kill := time.AfterFunc(grace, func() { _ = p.cmd.Process.Kill() }) // Wait tells how it ended
	defer kill.Stop()
	<-p.logEnded
	if err := p.cmd.Wait(); err != nil && !unsupported {
		return fmt.Errorf("the router ended with %w", err)
	}
	return nil
}
