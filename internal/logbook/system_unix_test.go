//go:build unix

package logbook

import (
	"log/slog"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSyslogGetsEachLevelAsItsSeverity(t *testing.T) {
	daemon, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer daemon.Close()
	sink, err := dialSyslog("udp", daemon.LocalAddr().String())
	require.NoError(t, err)
	defer sink.Close()

	for level, priority := range map[slog.Level]string{slog.LevelError: "27", slog.LevelWarn: "28", slog.LevelInfo: "30", slog.LevelDebug: "31"} {
		require.NoError(t, sink.WriteLine(level, []byte("hello\n")))
		packet := make([]byte, 1024)
		n, _, err := daemon.ReadFrom(packet)
		require.NoError(t, err)
		assert.Regexp(t, "^<"+priority+">.*: hello\n$", string(packet[:n]))
	}
}
