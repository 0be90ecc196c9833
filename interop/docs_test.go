package interop

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDocumentedProgramsRun(t *testing.T) {
	page, err := os.ReadFile("../docs/clients.md")
	require.NoError(t, err)
	programs := map[*library]struct {
		language, file string
		run            []string
	}{
		goAMQP: {"go", "hello.go", []string{"go", "run"}},
		proton: {"python", "hello.py", []string{"/usr/bin/python3"}},
		rhea:   {"js", "hello.js", []string{"node"}},
	}
	forEachLibrary(t, func(t *testing.T, lib *library) {
		program := programs[lib]
		block := regexp.MustCompile("(?s)```" + program.language + "\n(.*?)```").FindSubmatch(page)
		require.NotNil(t, block)
		source := string(block[1])
		require.Contains(t, source, "5672", "the port must be there to be replaced")
		_, port, err := net.SplitHostPort(startRouter(t, "").address)
		require.NoError(t, err)
		file := filepath.Join(t.TempDir(), program.file)
		require.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(source, "5672", port)), 0o600))

		cmd := exec.Command(program.run[0], append(program.run[1:], file)...)
		cmd.Env = append(os.Environ(), "NODE_PATH=node_modules")
		p := startProcess(t, cmd)
		assert.Zero(t, p.wait())
		printed, _ := p.stdout.read()
		assert.Equal(t, "hello\n", printed)
	})
}
