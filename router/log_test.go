package router

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	debugRecord = "connection opened"
	infoRecord  = "listening"
	warnRecord  = "ended a client's link"

	hostileContainer = "evil\n\x1b[2J"
)

// logEachLevel runs a router that has cause to log the three records, and returns its address.
func logEachLevel(t *testing.T, log LogConfig, options *Options) string {
	t.Helper()
	config := onFreePort()
	config.Router.ID, config.Log = "alder", log
	r, ctx := newRouterWith(t, config, options), patiently(t)
	served := inBackground(func() error { return r.Serve(ctx) })

	conn, err := amqp.NewConn(ctx, dialSocket(t, r), &amqp.ConnOptions{ContainerID: hostileContainer})
	require.NoError(t, err)
	session, err := conn.NewSession(ctx, nil)
	require.NoError(t, err)
	_, err = session.NewSender(ctx, "orders.*", nil)
	require.Error(t, err)

	require.NoError(t, r.Shutdown(ctx))
	require.NoError(t, await(t, served))
	awaitLog(r)
	return r.Addrs()[0].String()
}

func recordsIn(log string) (found []string) {
	for _, record := range []string{debugRecord, infoRecord, warnRecord} {
		if strings.Contains(log, record) {
			found = append(found, record)
		}
	}
	return found
}

func TestLogAsText(t *testing.T) {
	var log strings.Builder
	address := logEachLevel(t, LogConfig{}, &Options{LogOutput: &log})
	assert.Contains(t, log.String(), fmt.Sprintf(" level=INFO msg=listening address=%s router=alder\n", address))
	assert.Contains(t, log.String(), `container="evil\n\x1b[2J" user=anonymous condition=amqp:not-implemented`, "a client's text is escaped")
}

func TestLogAsJSON(t *testing.T) {
	var log strings.Builder
	address := logEachLevel(t, LogConfig{Format: LogJSON}, &Options{LogOutput: &log})
	type record struct{ Level, Msg, Address, Container string }
	var records []record
	for line := range strings.Lines(log.String()) {
		var r record
		require.NoError(t, json.Unmarshal([]byte(line), &r), line)
		records = append(records, r)
	}
	assert.Contains(t, records, record{Level: "INFO", Msg: infoRecord, Address: address})
	assert.Contains(t, records, record{Level: "WARN", Msg: warnRecord, Container: hostileContainer})
}

func TestLogLevels(t *testing.T) {
	for level, want := range map[LogLevel][]string{
		LogDebug: {debugRecord, infoRecord, warnRecord},
		"":       {infoRecord, warnRecord},
		LogWarn:  {warnRecord},
		LogError: nil,
	} {
		var log strings.Builder
		logEachLevel(t, LogConfig{Level: level}, &Options{LogOutput: &log})
		assert.Equal(t, want, recordsIn(log.String()), "level %q", level)
	}
}

func TestLogHandlerGetsWhatBothLevelsAdmit(t *testing.T) {
	tests := []struct {
		configured LogLevel
		handlers   slog.Level
		want       []string
	}{
		{LogDebug, slog.LevelDebug, []string{debugRecord, infoRecord, warnRecord}},
		{LogWarn, slog.LevelDebug, []string{warnRecord}},
		{LogDebug, slog.LevelWarn, []string{warnRecord}},
	}
	for _, tt := range tests {
		var handled, output strings.Builder
		handler := slog.NewTextHandler(&handled, &slog.HandlerOptions{Level: tt.handlers})
		logEachLevel(t, LogConfig{Level: tt.configured}, &Options{LogHandler: handler, LogOutput: &output})
		assert.Equal(t, tt.want, recordsIn(handled.String()), "%+v", tt)
		assert.Empty(t, output.String(), "the handler gets the log instead")
	}
}

func TestLogGoesToStandardErrorByDefault(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	defer file.Close()
	defer swap(&os.Stderr, swap(&os.Stderr, file))

	logEachLevel(t, LogConfig{}, nil)
	log, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.Equal(t, []string{infoRecord, warnRecord}, recordsIn(string(log)))
}

func swap[T any](variable *T, value T) (former T) {
	former, *variable = *variable, value
	return former
}
