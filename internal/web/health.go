package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
)

// healthPatience is far longer than anything holds the core's lock.
const healthPatience = 2 * time.Second

func (s *Server) touchCore() struct{} {
	s.config.Host.Do(func(*core.Core, time.Time) {})
	return struct{}{}
}

func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) { s.probe(w, r, "ok") }

// probe answers with a line if the core does.
func (s *Server) probe(w http.ResponseWriter, r *http.Request, line string) {
	ctx, cancel := context.WithTimeout(r.Context(), healthPatience)
	defer cancel()
	if _, ok := s.health.get(ctx); !ok {
		writeLine(w, http.StatusServiceUnavailable, fmt.Sprintf("the router's core has not answered within %v", healthPatience))
		return
	}
	writeLine(w, http.StatusOK, line)
}

func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	if err := s.config.Host.Ready(); err != nil {
		writeLine(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	writeLine(w, http.StatusOK, "ok")
}
