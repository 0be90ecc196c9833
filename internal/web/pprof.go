package web

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// This file stands in for net/http/pprof, whose mere import would publish the
// profiles on the default mux of a program that embeds the router. It leaves out
// the command line, which may hold that program's secrets.

const (
	maxRecordingSeconds = 300
	// withArguments is the debug level at which stacks show the values of arguments, such as keys.
	withArguments = 2
)

func (s *Server) profiles() http.Handler {
	mux := http.NewServeMux()
	handle := func(path string, h handler) {
		mux.Handle("/debug/pprof/"+path, only(http.MethodGet, s.needing(access.ManageRead, s.inTurn(h))))
	}
	handle("{$}", func(w http.ResponseWriter, _ *http.Request, _ caller) error {
		writeLine(w, http.StatusOK, strings.Join(profileNames(), "\n"))
		return nil
	})
	handle("profile", s.recording(30, pprof.StartCPUProfile, pprof.StopCPUProfile))
	handle("trace", s.recording(1, trace.Start, trace.Stop))
	handle("{name...}", s.serveSnapshot)
	return mux
}

func profileNames() []string {
	names := []string{"profile", "trace"}
	for _, p := range pprof.Profiles() {
		names = append(names, p.Name())
	}
	return names
}

func (s *Server) serveSnapshot(w http.ResponseWriter, r *http.Request, who caller) error {
	name := r.PathValue("name")
	profile := pprof.Lookup(name)
	if profile == nil {
		return refuse(http.StatusNotFound, "unknown profile %s; %s", spell.Quote(name), spell.Hint(name, profileNames()))
	}
	debug, err := soleNumber(r, "debug", 0, 0, withArguments)
	if err == nil && debug == withArguments {
		err = s.permit(who, access.ManageWrite)
	}
	if err != nil {
		return err
	}
	var b bytes.Buffer
	if err := profile.WriteTo(&b, debug); err != nil {
		return refuse(http.StatusInternalServerError, "cannot write the profile: %v", err)
	}
	contentType := "application/octet-stream"
	if debug > 0 {
		contentType = "text/plain; charset=utf-8"
	}
	write(w, http.StatusOK, contentType, b.Bytes())
	return nil
}

// recording serves what the runtime records over some time, for one caller at once.
func (s *Server) recording(defaultSeconds int, start func(io.Writer) error, stop func()) handler {
	return func(w http.ResponseWriter, r *http.Request, _ caller) error {
		seconds, err := soleNumber(r, "seconds", defaultSeconds, 1, maxRecordingSeconds)
		if err != nil {
			return err
		}
		duration := time.Duration(seconds) * time.Second
		if err := http.NewResponseController(w).SetWriteDeadline(time.Now().Add(duration + writeTimeout)); err != nil {
			return fmt.Errorf("cannot wait for %v: %w", duration, err)
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		if err := start(w); err != nil {
			return refuse(http.StatusConflict, "%v: wait until that recording has ended", err)
		}
		defer stop()
		select {
		case <-time.After(duration):
		case <-r.Context().Done():
		case <-s.ctx.Done():
		}
		return nil
	}
}

// soleNumber returns the one parameter that a request may have.
func soleNumber(r *http.Request, name string, fallback, least, most int) (int, error) {
	values, err := parameters(r, name)
	if err != nil || !values.Has(name) {
		return fallback, err
	}
	n, err := strconv.Atoi(values.Get(name))
	if err != nil || n < least || n > most {
		return 0, badRequest("the parameter %q must be an integer from %d to %d", name, least, most)
	}
	return n, nil
}
