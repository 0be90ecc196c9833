package web

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/access"
)

func TestWhoMayRecord(t *testing.T) {
	const allowed = http.StatusBadRequest // since the request is for 0 seconds
	for _, tt := range []struct {
		users      *access.Users
		user, peer string
		want       int
	}{
		{nil, "", "127.0.0.1:1", allowed},
		{nil, "", "[::1]:1", allowed},
		{nil, "", "192.0.2.1:1", http.StatusForbidden},
		{usersByRight(t), "read", "127.0.0.1:1", http.StatusForbidden},
		{usersByRight(t), "write", "192.0.2.1:1", allowed},
	} {
		r := newRig(t, tt.users)
		for _, name := range []string{"profile", "trace"} {
			response := r.ask("/debug/pprof/"+name+"?seconds=0", as(tt.user), func(r *http.Request) { r.RemoteAddr = tt.peer })
			assert.Equal(t, tt.want, response.Code, "%s for %q at %s", name, tt.user, tt.peer)
		}
	}
}

// A pipedResponse has no buffer between the handler and its caller.
type pipedResponse struct{ net.Conn }

func (pipedResponse) Header() http.Header { return http.Header{} }
func (pipedResponse) WriteHeader(int)     {}

func TestARecordingLastsOnlyWhileItIsTaken(t *testing.T) {
	for name, tt := range map[string]struct {
		caller func(net.Conn)
		want   time.Duration
	}{
		"read":    {func(c net.Conn) { _, _ = io.Copy(io.Discard, c) }, maxRecordingSeconds * time.Second},
		"stalled": {func(net.Conn) {}, maxStall},
		"failed":  {func(c net.Conn) { c.Close() }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				near, far := net.Pipe()
				defer near.Close()
				record := newRig(t, nil).recording(maxRecordingSeconds, func(w io.Writer) error {
					go tt.caller(far)
					go fmt.Fprint(w, "a sample")
					return nil
				}, func() {})
				request := httptest.NewRequest(http.MethodGet, "/", nil)
				request.RemoteAddr = "127.0.0.1:1"
				began := time.Now()
				require.NoError(t, record(pipedResponse{near}, request, caller{}))
				assert.Equal(t, tt.want, time.Since(began))
			})
		})
	}
}
