package interop

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/manual"
)

// A language is what a library's programs are written in.
type language struct {
	name    string // after a block's fence
	example string // the path of a program in examples/, with %s for its name
}

var languages = map[*library]language{
	goAMQP: {"go", "examples/go/%s/main.go"},
	proton: {"python", "examples/python/%s.py"},
	rhea:   {"js", "examples/javascript/%s.js"},
}

// startProgram runs a program of the manual's against r, in place of the default port.
func startProgram(t *testing.T, r *router, lib *library, source string) *process {
	t.Helper()
	require.Contains(t, source, "5672", "the port must be there to be replaced")
	_, port, err := net.SplitHostPort(r.address)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "program"+filepath.Ext(languages[lib].example))
	require.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(source, "5672", port)), 0o600))

	var cmd *exec.Cmd
	switch lib {
	case proton:
		cmd = exec.Command("/usr/bin/python3", "-u", file)
	case rhea:
		cmd = exec.Command("node", file)
		cmd.Env = append(os.Environ(), "NODE_PATH=node_modules")
	default: // killing "go run" would leave the program running
		output, err := exec.Command("go", "build", "-o", file+".exe", file).CombinedOutput()
		require.NoError(t, err, "%s", output)
		cmd = exec.Command(file + ".exe")
	}
	return startProcess(t, cmd)
}

// output waits for the process to succeed, and returns its standard output.
func (p *process) output() string {
	p.t.Helper()
	assert.Zero(p.t, p.wait(), "the exit status of %s", p.cmd)
	printed, _ := p.stdout.read()
	return printed
}

func TestDocumentedProgramsRun(t *testing.T) {
	headings := map[*library]string{goAMQP: "go-amqp", proton: "Qpid Proton", rhea: "rhea"}
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startRouter(t, "")
		source := manual.Read(t, "docs/clients.md").Section(t, headings[lib]).Example(t, languages[lib].name)
		assert.Equal(t, "hello\n", startProgram(t, r, lib, source).output())

		if lib == proton {
			source = manual.Read(t, "docs/management.md").Section(t, "Management").Example(t, "python")
			assert.Regexp(t, `\['\$dynamic/\S+', 1]`, startProgram(t, r, lib, source).output(), "its own reply address")
		}
	})
}
