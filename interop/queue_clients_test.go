package interop

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/manual"
)

func example(t *testing.T, lib *library, name string) string {
	t.Helper()
	return manual.File(t, fmt.Sprintf(languages[lib].example, name))
}

func checkDocumentedWorker(t *testing.T, lib *library, source string) {
	t.Helper()
	r := startRouter(t, "")
	member := startProgram(t, r, lib, source)
	send := startSignalbox(t, "send", "jobs", "--url", r.url(), "1.png", "2.png", "notes.txt", "3.png", "4.png", "5.png")
	assert.Equal(t, 1, send.wait())
	send.awaitLog(`1 of 6 not accepted: 1 rejected: notes.txt is not an image`)

	member.kill() // whatever was accepted must have been done by now
	printed, _ := member.stdout.read()
	assert.ElementsMatch(t, []string{"resized 1.png", "resized 2.png", "resized 3.png", "resized 4.png", "resized 5.png"},
		strings.Split(strings.TrimSpace(printed), "\n"))
}

func TestDocumentedWorkersRun(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) { checkDocumentedWorker(t, lib, example(t, lib, "worker")) })
}

func TestDocumentedHandlerRuns(t *testing.T) {
	t.Parallel()
	checkDocumentedWorker(t, goAMQP, manual.Read(t, "docs/queues.md").Section(t, "dq/worker").Example(t, "go"))
}

func TestDocumentedSendersKeepManyInFlight(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startRouter(t, "")
		sender := startProgram(t, r, lib, example(t, lib, "sender"))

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
		assert.Equal(t, "failed: too dark\n9 of 10 completed\n", sender.output())
	})
}
