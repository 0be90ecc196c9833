package router

import (
	"bufio"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBlockedLogHoldsUpNeitherMessagesNorShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, output := io.Pipe()
		defer unread.Close()
		r := newRouterWith(t, withoutListener(), &Options{LogOutput: output})
		c := newClient(t, dialMemory(t, r))
		_, err := c.session.NewSender(c.ctx, "orders.*", nil)
		require.Error(t, err, "a refusal is logged")

		receiver := c.receiver("orders", 1)
		_, err = c.sender("orders").SendWithReceipt(c.ctx, amqp.NewMessage([]byte("one")), nil)
		require.NoError(t, err)
		_, err = receiver.Receive(c.ctx, nil)
		require.NoError(t, err)

		start := time.Now()
		require.NoError(t, r.Close())
		assert.Equal(t, logPatience, time.Since(start))
	})
}

func TestFullLogQueueCountsWhatItLoses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		input, output := io.Pipe()
		var queue logQueue
		log := slog.New(queuedHandler{slog.NewTextHandler(output, nil), &queue}).With("router", "a")
		log.Info("being written")
		synctest.Wait()
		for range maxQueuedRecords + 7 {
			log.Info("queued")
		}
		go func() {
			queue.wait()
			output.Close()
		}()

		var lines []string
		for scanner := bufio.NewScanner(input); scanner.Scan(); {
			lines = append(lines, scanner.Text())
		}
		require.Len(t, lines, 1+maxQueuedRecords+1)
		assert.Contains(t, lines[1], "msg=queued router=a")
		assert.True(t, strings.HasSuffix(lines[len(lines)-1], "count=7"), lines[len(lines)-1])
	})
}
