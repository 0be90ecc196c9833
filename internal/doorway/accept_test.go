package doorway

import (
	"net"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// A failingListener fails until a time, and is closed from then on.
type failingListener struct {
	net.Listener
	until time.Time
	calls int
}

func (l *failingListener) Addr() net.Addr { return &net.TCPAddr{} }

func (l *failingListener) Accept() (net.Conn, error) {
	if l.calls++; time.Now().Before(l.until) {
		return nil, syscall.EMFILE
	}
	return nil, net.ErrClosed
}

func TestLastingFailureNeitherSpinsNorFloodsTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged journal
		l := &failingListener{until: time.Now().Add(rationPeriod)}
		Accept(l, logged.logger(), nil)
		assert.LessOrEqual(t, l.calls, int(rationPeriod/retryPause)+2)
		assert.Equal(t, linesPerPeriod, strings.Count(logged.String(), "cannot accept"))
	})
}
