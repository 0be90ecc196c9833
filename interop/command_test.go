package interop

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRecvPrintsWhatSendSends(t *testing.T) {
	t.Parallel()
	r := startRouter(t, "")
	recv := startSignalbox(t, "recv", "greetings", "--count", "1", "--url", r.url())
	send := startSignalbox(t, "send", "greetings", "hello", "--url", r.url())

	assert.Zero(t, send.wait(), "the message was accepted")
	assert.Zero(t, recv.wait())
	printed, _ := recv.stdout.read()
	assert.Equal(t, "hello\n", printed)
}
