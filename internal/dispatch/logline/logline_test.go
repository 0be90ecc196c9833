package logline

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func record(level slog.Level, message string, args ...any) slog.Record {
	r := slog.NewRecord(time.Date(2020, 1, 2, 3, 4, 5, 6000, time.UTC), level, message, 0)
	r.Add(args...)
	return r
}

func TestDescribe(t *testing.T) {
	for want, r := range map[Line]slog.Record{
		{"SERVER", "notice", "Listening on localhost:5672"}: record(slog.LevelInfo, "listening",
			"address", "127.0.0.1:5672", "configured", "localhost:5672", "name", "main"),
		{"SERVER", "notice", "Listening on localhost:40000 (main)"}: record(slog.LevelInfo, "listening",
			"address", "127.0.0.1:40000", "configured", "localhost:0", "name", "main"),
		{"SERVER", "notice", "Listening for HTTP on 0.0.0.0:80"}: record(slog.LevelInfo, "listening",
			"address", "0.0.0.0:80", "http", true),
		{"ROUTER_LS", "info", "Computed next hops: {'B': 'B', 'C': 'B'}"}: record(slog.LevelInfo, "routes changed", "next_hops", "B/B C/B"),
		{"ROUTER_LS", "warning", "router left peer=B"}:                    record(slog.LevelWarn, "router left", "peer", "B"),
		{"ROUTER", "error", `it failed cause="no room"`}:                  record(slog.LevelError, "it failed", "cause", "no room"),
	} {
		assert.Equal(t, want, Describe(r))
	}
}

func TestAClientCannotWriteLinesOfItsOwn(t *testing.T) {
	var out strings.Builder
	h := NewHandler(&out).WithAttrs([]slog.Attr{slog.Int("connection", 7)})
	require.NoError(t, h.Handle(t.Context(), record(slog.LevelInfo, "connection opened",
		"remote", "10.0.0.1:9", "listener", ":5672", "container", "a\nb\x1b", "user", "ann", "mechanism", "PLAIN", "tls", "TLS 1.3")))
	assert.Equal(t, "2020-01-02 03:04:05.000006 +0000 SERVER (info) [C7] Accepted connection to :5672 from 10.0.0.1:9\n"+
		"2020-01-02 03:04:05.000006 +0000 ROUTER_CORE (info) [C7] Connection Opened: dir=in host=10.0.0.1:9 vhost= "+
		`encrypted=TLSv1.3 auth=PLAIN user=ann container_id=a\nb\x1b props=`+"\n", out.String())
}
