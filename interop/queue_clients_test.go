package interop

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var programSuffixes = map[*library]string{goAMQP: ".go", proton: ".py", rhea: ".js"}

// startQueueProgram runs the program of docs/queues.md whose first line is a comment with the given file name.
func startQueueProgram(t *testing.T, r *router, name string) *process {
	t.Helper()
	page, err := os.ReadFile("../docs/queues.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```\\w+\r?\n(?://|#) " + regexp.QuoteMeta(name) + "\r?\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, block, "the page has no %s", name)
	source := string(block[1])
	require.Contains(t, source, "5672", "the port must be there to be replaced")
	_, port, err := net.SplitHostPort(r.address)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(source, "5672", port)), 0o600))

	var cmd *exec.Cmd
	switch filepath.Ext(name) {
	case ".py":
		cmd = exec.Command("/usr/bin/python3", "-u", file)
	case ".js":
		cmd = exec.Command("node", file)
		cmd.Env = append(os.Environ(), "NODE_PATH=node_modules")
	default: // killing "go run" would leave the program running
		output, err := exec.Command("go", "build", "-o", file+".exe", file).CombinedOutput()
		require.NoError(t, err, "%s", output)
		cmd = exec.Command(file + ".exe")
	}
	return startProcess(t, cmd)
}

func checkDocumentedWorker(t *testing.T, name string) {
	t.Helper()
	r := startRouter(t, "")
	member := startQueueProgram(t, r, name)
	send := startSignalbox(t, "send", "jobs", "--url", r.url(), "1.png", "2.png", "notes.txt", "3.png", "4.png", "5.png")
	assert.Equal(t, 1, send.wait())
	send.awaitLog(`1 of 6 not accepted: 1 rejected: notes.txt is not an image`)

	member.kill() // whatever was accepted must have been done by now
	printed, _ := member.stdout.read()
	assert.ElementsMatch(t, []string{"resized 1.png", "resized 2.png", "resized 3.png", "resized 4.png", "resized 5.png"},
		strings.Split(strings.TrimSpace(printed), "\n"))
}

func TestDocumentedWorkersRun(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) { checkDocumentedWorker(t, "worker"+programSuffixes[lib]) })
}

func TestDocumentedHandlerRuns(t *testing.T) {
	t.Parallel()
	checkDocumentedWorker(t, "handler.go")
}

func TestDocumentedSendersKeepManyInFlight(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startRouter(t, "")
		sender := startQueueProgram(t, r, "sender"+programSuffixes[lib])

		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		conn, err := amqp.Dial(ctx, r.url(), nil)
		require.NoError(t, err)
		defer conn.Close()
		session, err := conn.NewSession(ctx, nil)
		require.NoError(t, err)
		member, err := session.NewReceiver(ctx, "jobs?queue=default&tasks=10", &amqp.ReceiverOptions{Credit: 10})
		require.NoError(t, err)

		var tasks [10]*amqp.Message
		for i := range tasks {
			tasks[i], err = member.Receive(ctx, nil)
			require.NoError(t, err, "all come before any is settled")
			assert.Equal(t, fmt.Sprintf("%d.png", i), tasks[i].Value)
		}
		require.NoError(t, member.RejectMessage(ctx, tasks[0], &amqp.Error{Condition: "app:bad", Description: "too dark"}))
		for _, task := range tasks[1:] {
			require.NoError(t, member.AcceptMessage(ctx, task))
		}
		assert.Zero(t, sender.wait())
		printed, _ := sender.stdout.read()
		assert.Equal(t, "failed: too dark\n9 of 10 completed\n", printed)
	})
}
