package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var listeningLine = regexp.MustCompile(`SERVER \(notice\) Listening on (127\.0\.0\.1:\d+)`)

// readUntil returns a log up to its first line that matches, and what the line matches.
func readUntil(t *testing.T, log *bufio.Reader, line *regexp.Regexp) (text string, match []string) {
	t.Helper()
	for match == nil {
		next, err := log.ReadString('\n')
		require.NoError(t, err, text+next)
		text, match = text+next, line.FindStringSubmatch(next)
	}
	return text, match
}

func TestIsQdrouterd(t *testing.T) {
	for line, want := range map[string]bool{
		"/usr/sbin/qdrouterd":       true,
		"qdrouterd -v":              true,
		"signalbox -c a.conf -I py": true,
		"signalbox -d --config=a":   true,
		"signalbox":                 false,
		"signalbox -v":              false,
		"signalbox run -c a.conf":   false,
		"signalbox -c a.toml run":   false,
	} {
		words := strings.Fields(line)
		assert.Equal(t, want, isQdrouterd(words[0], words[1:]), line)
	}
}

func TestQdrouterdHasOneStatusForEveryFailure(t *testing.T) {
	bad := dispatchFile(t, "listener {|role: edge|}")
	for says, tt := range map[string]struct {
		args   []string
		status int
	}{
		"1.19.0\n":               {[]string{"-v"}, exitSuccess},
		"--pidfile file":         {[]string{"-h"}, exitSuccess},
		"unknown flag: --nope\n": {[]string{"--nope"}, exitFailure},
		"\nUsage:":               {[]string{"extra"}, exitFailure},
		"Cannot load configuration file " + bad + ":\n" + bad + ":1: ": {[]string{"-c", bad}, exitFailure},
	} {
		var output strings.Builder
		cmd := newQdrouterdCommand()
		cmd.SetOut(&output)
		cmd.SetErr(&output)
		assert.Equal(t, tt.status, executeQdrouterd(t.Context(), cmd, tt.args), tt.args)
		assert.Contains(t, output.String(), says)
	}
}

func TestQdrouterdRunsAsTheContainerImageDoes(t *testing.T) {
	passwords := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(passwords, "guest"), []byte("sesame"), 0o600))
	t.Setenv("QDROUTERD_AUTO_CREATE_SASLDB_SOURCE", passwords)
	t.Setenv("APPLICATION_NAME", "shop")
	t.Setenv("QDROUTERD_CONF", "router {\nid: ${APPLICATION_NAME}-1\n"+noCyrus+"\n}\nlistener {\nhost: 127.0.0.1\nport: 0\nauthenticatePeer: yes\n}")

	// The router waits only so long for its log, so the pipe must outlast the command.
	pipe, stderr := io.Pipe()
	patience, giveUp := context.WithTimeout(t.Context(), time.Minute)
	defer giveUp()
	context.AfterFunc(patience, func() { stderr.Close() })
	ctx, stop := context.WithCancel(patience)
	defer stop()
	cmd, status := newQdrouterdCommand(), make(chan int, 1)
	cmd.SetErr(stderr)
	go func() { status <- executeQdrouterd(ctx, cmd, []string{"-I", "python"}) }()
	log := bufio.NewReader(pipe)
	start, listening := readUntil(t, log, listeningLine)
	assert.Regexp(t, `(?s)Container Name: shop-1\n.*Router started in Standalone mode\n.*Version: 1\.19\.0\n.*\(notice\) Operational, `, start)

	_, err := amqp.Dial(ctx, "amqp://"+listening[1], &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	require.Error(t, err, "the listener authenticates its peers")
	conn, err := amqp.Dial(ctx, "amqp://"+listening[1], &amqp.ConnOptions{SASLType: amqp.SASLTypePlain("guest@shop", "sesame")})
	require.NoError(t, err)
	assert.Equal(t, "qpid-dispatch-router", conn.Properties()["product"])
	readUntil(t, log, regexp.MustCompile(`Connection Opened: dir=in .* auth=PLAIN user=guest@shop `))

	stop()
	readUntil(t, log, regexp.MustCompile(`\(notice\) Shut Down`))
	pipe.Close()
	assert.Equal(t, exitSuccess, <-status)
	<-conn.Done()
}
