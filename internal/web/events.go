package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/signalbox-router/signalbox/internal/client"
)

const (
	// streamBeat is the longest silence on a stream, which proxies would take for its end.
	streamBeat = 15 * time.Second
	// streamPatience is how long a reader may leave a stream unread, once its socket is full.
	streamPatience = 30 * time.Second
)

// serveEvents sends those of $events until the caller leaves or loses the right to them.
func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request, who caller) error {
	select {
	case s.streams <- struct{}{}:
		defer func() { <-s.streams }()
	default:
		return refuse(http.StatusServiceUnavailable, "the router has %d event streams open, which is the limit", maxStreams)
	}
	ctx, cancel := s.untilClose(r.Context())
	defer cancel()
	conn, err := dial(ctx, s.config.Host, who)
	if err != nil {
		return err
	}
	defer conn.Close()
	feed, err := conn.Events(ctx)
	if err != nil {
		return err
	}

	// Whoever has the response's header gets every later event.
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	for chunk := "retry: 1000\n\n"; r.Method != http.MethodHead && who.mayStillRead(s.config.Host.Users()) && send(w, chunk); {
		var ok bool
		if chunk, ok = nextChunk(ctx, feed); !ok {
			break
		}
	}
	return nil
}

// nextChunk returns an event, or a comment if none comes in time. It reports false once the feed has ended.
func nextChunk(ctx context.Context, feed *client.EventFeed) (string, bool) {
	ctx, cancel := context.WithTimeout(ctx, streamBeat)
	defer cancel()
	event, err := feed.Next(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return ":\n\n", true
	}
	return fmt.Sprintf("data: %s\n\n", event), err == nil
}

func send(w http.ResponseWriter, chunk string) bool {
	control := http.NewResponseController(w)
	if control.SetWriteDeadline(time.Now().Add(streamPatience)) != nil {
		return false
	}
	_, err := fmt.Fprint(w, chunk)
	return err == nil && control.Flush() == nil
}
