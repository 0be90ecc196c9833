package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A library is an AMQP 1.0 client that the router is tested against.
type library struct {
	name    string
	missing func() error
	start   func(t *testing.T, report func(event)) driver
}

var (
	goAMQP = &library{name: "go-amqp", missing: func() error { return nil }, start: startGoDriver}
	proton = scriptLibrary("proton", "install Debian's python3-qpid-proton",
		[]string{"/usr/bin/python3", "-c", "import proton"}, "drivers/proton_driver.py")
	rhea = scriptLibrary("rhea", "install Node.js and npm, then run 'npm ci' in interop/",
		[]string{"node", "-e", "require('rhea')"}, "drivers/rhea_driver.js")

	libraries = []*library{goAMQP, proton, rhea}
)

// need ends a test that cannot run for want of the library.
func (l *library) need(t *testing.T) {
	t.Helper()
	requireInstalled(t, l.missing())
}

// requireInstalled ends a test if looking for a program that it needs has failed.
func requireInstalled(t *testing.T, err error) {
	t.Helper()
	switch {
	case err == nil:
	case os.Getenv("CI") != "":
		t.Fatalf("%v; nothing may be skipped when CI is set", err)
	default:
		t.Skip(err)
	}
}

// forEachLibrary runs a scenario with each library.
func forEachLibrary(t *testing.T, scenario func(t *testing.T, lib *library)) {
	t.Helper()
	t.Parallel()
	for _, lib := range libraries {
		t.Run(lib.name, func(t *testing.T) {
			t.Parallel()
			lib.need(t)
			scenario(t, lib)
		})
	}
}

// forEachPair runs a scenario with each library sending to each, itself included.
func forEachPair(t *testing.T, scenario func(t *testing.T, from, to *library)) {
	t.Helper()
	forEachLibrary(t, func(t *testing.T, from *library) {
		t.Helper()
		for _, to := range libraries {
			t.Run("to "+to.name, func(t *testing.T) {
				to.need(t)
				scenario(t, from, to)
			})
		}
	})
}

// scriptLibrary returns a library whose driver is a script. The probe is a
// command that succeeds if the library is there; its program also runs the script.
func scriptLibrary(name, remedy string, probe []string, script string) *library {
	return &library{
		name: name,
		missing: sync.OnceValue(func() error {
			if err := exec.Command(probe[0], probe[1:]...).Run(); err != nil {
				return fmt.Errorf("the client %s is missing (%w): %s", name, err, remedy)
			}
			return nil
		}),
		start: func(t *testing.T, report func(event)) driver {
			t.Helper()
			return startScriptDriver(t, exec.Command(probe[0], script), report)
		},
	}
}

// A scriptDriver is a process that reads commands and writes events, one a line.
type scriptDriver struct {
	*process
	commands *json.Encoder
}

func startScriptDriver(t *testing.T, cmd *exec.Cmd, report func(event)) driver {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	cmd.Stdout = &eventWriter{t: t, report: report}
	d := &scriptDriver{startProcess(t, cmd), json.NewEncoder(stdin)}
	go func() {
		<-d.exited
		report(event{Kind: onClosed, Error: amqpError{Description: "the driver exited"}})
	}()
	return d
}

func (d *scriptDriver) do(c command) { require.NoError(d.t, d.commands.Encode(c)) }

func (d *scriptDriver) vanish() { d.kill() }

// An eventWriter reports each line that is written to it as an event.
type eventWriter struct {
	t       *testing.T
	report  func(event)
	partial []byte
}

func (w *eventWriter) Write(b []byte) (int, error) {
	w.partial = append(w.partial, b...)
	for {
		line, rest, whole := bytes.Cut(w.partial, []byte("\n"))
		if !whole {
			return len(b), nil
		}
		var e event
		if err := json.Unmarshal(line, &e); err != nil {
			w.t.Errorf("the driver wrote %q: %v", line, err)
		}
		w.report(e)
		w.partial = rest
	}
}
