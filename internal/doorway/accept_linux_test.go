package doorway

import (
	"net"
	"os"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// leaveDescriptors lets this process open only n more, until the function that it returns is called.
func leaveDescriptors(t *testing.T, n int) (restore func()) {
	t.Helper()
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 128, Max: limit.Max}))
	var files []*os.File
	restore = sync.OnceFunc(func() {
		assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
		for _, f := range files {
			f.Close()
		}
	})
	t.Cleanup(restore)
	for f, err := os.Open(os.DevNull); err == nil; f, err = os.Open(os.DevNull) {
		files = append(files, f)
	}
	for _, f := range files[:n] {
		f.Close()
	}
	return restore
}

func TestOutOfDescriptorsClientsAreClosedUntilThereAreMore(t *testing.T) {
	l := listen(t)
	first, waiting := dial(t, l), []net.Conn{dial(t, l), dial(t, l), dial(t, l)}
	restore := leaveDescriptors(t, 2) // the spare, and the first client's
	var logged journal
	var accepting sync.WaitGroup
	accepting.Go(func() {
		Accept(l, logged.logger(), func(conn net.Conn) {
			t.Cleanup(func() { conn.Close() })
			_, _ = conn.Write([]byte("served"))
		})
	})
	defer accepting.Wait()
	defer l.Close()

	wantText(t, first, "served")
	for _, conn := range waiting {
		_, err := conn.Read(make([]byte, 1))
		require.EqualError(t, err, "EOF")
	}
	assert.Contains(t, logged.String(), "out of file descriptors; raise their limit")
	restore()
	wantText(t, dial(t, l), "served")
}
