package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func runCheck(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	status = execute(t.Context(), append([]string{"check"}, args...), strings.NewReader(""), &out, &errOut)
	return status, out.String(), errOut.String()
}

func TestCheckPrintsTheNormalForm(t *testing.T) {
	const want = `[router]
id = "a"
memory_limit = "64MiB"
max_message_size = "8MiB"
max_connections = 65535
max_links = 1000000
drain_timeout = "25s"
vocabulary = "signalbox"

[log]
level = "info"
format = "text"

[[listener]]
listen = "127.0.0.1:5673"
link_capacity = 1000
max_frame_size = "128KiB"
idle_timeout = "16s"
auth = ["anonymous"]
websocket = false

[[address]]
pattern = "#"
fanout = "single"
bias = "default"
lb_mode_by_subject = {}
no_consumer = "wait"
linger = "2m"
undelivered = "reject"
slow_consumer = "wait"
max_behind = 1000
settlement = "outcome"
selectors = "refuse"
header_priority = false
available = true
send_phase = 0
receive_phase = 0
fallback = false
stall_timeout = 0
client_options = ["accept-time", "activation", "complete-time", "confirm-start", "fallback", "group", "heartbeat", "lb-mode", "name", "queue", "scheduler-weight", "tap", "tasks", "undelivered", "waypoint", "weight"]
`
	const typed = `[address]
pattern = "#"
Fanout = "SINGLE"
linger = "120 s"
[listener]
listen = 5673
[router]
id = "a"
memory-limit = "64 mib"
`
	for _, text := range []string{typed, want} {
		status, stdout, stderr := runCheck(t, fileWith(t, text))
		assert.Equal(t, 0, status)
		assert.Equal(t, want, stdout)
		assert.Empty(t, stderr)
	}
}

func TestCheckListsEveryMistake(t *testing.T) {
	path := fileWith(t, "[log]\nlevel = 'inof'\nformat = json\n[routr]\n")
	status, stdout, stderr := runCheck(t, path)
	assert.Equal(t, 2, status)
	assert.Empty(t, stdout)
	assert.Equal(t, `signalbox: invalid configuration:
FILE:2: log.level: unknown value "inof"; did you mean "info"?
FILE:3: log.format: the value needs quotes: write format = "json"
FILE:4: routr: unknown table; did you mean "router"?
`, strings.ReplaceAll(stderr, path, "FILE"))
}

func TestCheckWithoutAFile(t *testing.T) {
	folder := t.TempDir()
	for want, args := range map[string][]string{
		"check needs one file": nil,
		"is a folder":          {folder},
		"absent.toml":          {filepath.Join(folder, "absent.toml")},
	} {
		status, stdout, stderr := runCheck(t, args...)
		assert.Equal(t, 2, status)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, want)
	}
}
