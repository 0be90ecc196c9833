package main

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/router"
)

func runConfigFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "router.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func effectiveConfig(flags runFlags) (router.Config, error) {
	loaded, err := flags.load()
	if err != nil {
		return router.Config{}, err
	}
	return loaded.Config.Effective()
}

func TestRunServesHTTPByDefaultOnlyWithoutAFileOrAListener(t *testing.T) {
	file := runConfigFile(t, "")
	for want, all := range map[string][]runFlags{
		"127.0.0.1:8672": {{}, {id: "a"}},
		"127.0.0.1:7004": {{http: "7004"}, {http: "7004", listen: "7003"}, {http: "7004", file: file}},
		"":               {{listen: "7003"}, {file: file}},
	} {
		for _, flags := range all {
			config, err := effectiveConfig(flags)
			require.NoError(t, err)
			assert.Equal(t, want, cmp.Or(config.HTTP, &router.HTTPConfig{}).Listen, "%+v", flags)
		}
	}
}

func TestRunFlagsOverrideTheFile(t *testing.T) {
	file := runConfigFile(t, `
		router.id = "from-file"
		listener = [{ listen = "127.0.0.1:7001", link_capacity = 5 }, { listen = "127.0.0.1:7002" }]
	`)
	noListener := runConfigFile(t, "listener = []")
	tests := []struct {
		name   string
		flags  runFlags
		id     string // a regular expression
		listen []string
	}{
		{"nothing", runFlags{}, `-5672$`, []string{"127.0.0.1:5672"}},
		{"the default id follows --listen", runFlags{listen: "7003"}, `-7003$`, []string{"127.0.0.1:7003"}},
		{"the file alone", runFlags{file: file}, `^from-file$`, []string{"127.0.0.1:7001", "127.0.0.1:7002"}},
		{"--id", runFlags{file: file, id: "flag"}, `^flag$`, []string{"127.0.0.1:7001", "127.0.0.1:7002"}},
		{"--listen moves the first listener", runFlags{file: file, listen: "7003"}, `^from-file$`, []string{"127.0.0.1:7003", "127.0.0.1:7002"}},
		{"--listen adds the only one", runFlags{file: noListener, listen: "7003"}, `-7003$`, []string{"127.0.0.1:7003"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			config, err := effectiveConfig(tt.flags)
			require.NoError(t, err)
			assert.Regexp(t, tt.id, config.Router.ID)
			var listen []string
			for _, l := range config.Listeners {
				listen = append(listen, l.Listen)
			}
			assert.Equal(t, tt.listen, listen)
			if tt.flags.file == file {
				assert.Equal(t, 5, config.Listeners[0].LinkCapacity, "what no flag names is kept")
			}
		})
	}
}

func TestRunServesUntilItIsAskedToStop(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	args := []string{"run", "-c", runConfigFile(t, `router.id = "from-file"`), "--id", "alder", "--listen", "127.0.0.1:0"}
	log, stderr := io.Pipe()
	var stdout strings.Builder
	status := make(chan int, 1)
	go func() {
		defer stderr.Close()
		status <- execute(ctx, args, strings.NewReader(""), &stdout, stderr)
	}()

	line, err := bufio.NewReader(log).ReadString('\n')
	require.NoError(t, err)
	log.Close() // later records must not wait for a reader
	listening := regexp.MustCompile(`msg=listening address=(127\.0\.0\.1:\d+) router=alder\n`).FindStringSubmatch(line)
	require.NotNil(t, listening, line)
	conn, err := amqp.Dial(ctx, "amqp://"+listening[1], nil)
	require.NoError(t, err)

	stop()
	assert.Equal(t, exitSuccess, <-status)
	assert.Empty(t, stdout.String())
	<-conn.Done()
	assert.ErrorContains(t, conn.Err(), "amqp:connection:forced")
}

func TestRunErrors(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer busy.Close()
	misspelled := runConfigFile(t, "[router]\nmemory_limt = '1GiB'\n")
	tests := []struct {
		name   string
		args   []string
		status int
		says   []string
	}{
		{"missing file", []string{"-c", filepath.Join(t.TempDir(), "absent.toml")}, exitUsage, []string{"absent.toml"}},
		{"invalid file", []string{"-c", misspelled}, exitUsage, []string{"router.toml:2", `"memory_limit"`}},
		{"invalid id", []string{"--id", "a/b"}, exitUsage, []string{`"a/b"`}},
		{"invalid port", []string{"--listen", "127.0.0.1:99999"}, exitUsage, []string{"99999"}},
		{"file without -c", []string{misspelled}, exitUsage, []string{"signalbox run --help"}},
		{"busy port", []string{"--listen", busy.Addr().String()}, exitFailure, []string{"cannot listen on " + busy.Addr().String()}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			// A router that started after all would take a free port, and end at once.
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			args := append([]string{"run", "--listen", "127.0.0.1:0"}, tt.args...)
			var stdout, stderr strings.Builder
			assert.Equal(t, tt.status, execute(ctx, args, strings.NewReader(""), &stdout, &stderr))
			for _, words := range tt.says {
				assert.Contains(t, stderr.String(), words)
			}
			assert.Empty(t, stdout.String())
		})
	}
}
