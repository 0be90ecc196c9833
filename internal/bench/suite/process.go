package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/fault"
)

const (
	startTimeout = 10 * time.Second
	stopTimeout  = 30 * time.Second // longer than the router's drain_timeout
	logLinesKept = 20
)

var listeningLine = regexp.MustCompile(`\bmsg=(listening|"(?:mesh|http) listening") .*?\baddress=(\S+)`)

// A routerProcess is a running `signalbox run`.
type routerProcess struct {
	id                                string
	address, meshAddress, httpAddress string
	broken                            bool // on purpose, so it cannot stop cleanly

	cmd                                     *exec.Cmd
	listening, meshListening, httpListening chan string // each yields the first such address in the log
	logEnded                                chan struct{}
	lastLines                               []string // of the log; to be read only after logEnded
}

func newRouterProcess(cmd *exec.Cmd) *routerProcess {
	return &routerProcess{
		cmd: cmd, logEnded: make(chan struct{}),
		listening: make(chan string, 1), meshListening: make(chan string, 1), httpListening: make(chan string, 1),
	}
}

func startRouter(binary, id, file string, env []string) (*routerProcess, error) {
	p := newRouterProcess(exec.Command(binary, "run", "-c", file, "--id", id, "--listen", freePort))
	p.cmd.Env = append(os.Environ(), env...)
	log, err := p.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.id = id
	go p.readLog(log)
	return p, nil
}

// readLog reads to the end, since a full pipe would hold the router up.
func (p *routerProcess) readLog(log io.Reader) {
	defer close(p.logEnded)
	awaited := map[string]chan string{"listening": p.listening, `"mesh listening"`: p.meshListening, `"http listening"`: p.httpListening}
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		p.lastLines = append(p.lastLines[max(len(p.lastLines)+1-logLinesKept, 0):], strings.TrimSpace(line))
		if match := listeningLine.FindStringSubmatch(line); match != nil && awaited[match[1]] != nil {
			awaited[match[1]] <- match[2]
			delete(awaited, match[1])
		}
	}
}

func (p *routerProcess) awaitAddress(ctx context.Context, logged <-chan string) (string, error) {
	select {
	case address := <-logged:
		return address, nil
	case <-p.logEnded:
		return "", fmt.Errorf("router %s exited before it listened", p.id)
	case <-time.After(startTimeout):
		return "", fmt.Errorf("router %s was not listening after %v", p.id, startTimeout)
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (p *routerProcess) pid() int { return p.cmd.Process.Pid }

// peakMiB returns the most memory that the router has had resident.
func (p *routerProcess) peakMiB() (float64, error) {
	peak, err := bench.PeakMiB(p.pid())
	if err == nil && peak == 0 {
		err = fmt.Errorf("%w: this system keeps no peak of resident memory", errSkipped)
	}
	return peak, err
}

// get asks the router's HTTP server, and appends the answer to body.
func (p *routerProcess) get(ctx context.Context, path string, body *bytes.Buffer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.httpAddress+path, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = body.ReadFrom(response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return err
}

func (p *routerProcess) kill() error {
	p.broken = true
	return p.cmd.Process.Kill()
}

func (p *routerProcess) freeze() error {
	p.broken = true
	err := fault.Freeze(p.cmd.Process)
	if errors.Is(err, errors.ErrUnsupported) {
		err = fmt.Errorf("%w: this system cannot freeze a process", errSkipped)
	}
	return err
}

// stop ends the process, and reports any exit status but 0.
func (p *routerProcess) stop() error {
	grace := stopTimeout
	err := p.cmd.Process.Signal(syscall.SIGTERM)
	forced := p.broken || err != nil && !errors.Is(err, os.ErrProcessDone) // Windows can only kill
	if forced {
		grace = 0
	}
	kill := time.AfterFunc(grace, func() { _ = p.cmd.Process.Kill() }) // Wait tells how it ended
	defer kill.Stop()
	<-p.logEnded
	if err := p.cmd.Wait(); err != nil && !forced {
		return fmt.Errorf("router %s ended with %w", p.id, err)
	}
	return nil
}
