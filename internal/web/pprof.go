package web

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/netip"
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
	// maxStall bounds each write of a recording, since the runtime keeps all that it records meanwhile.
	maxStall = 5 * time.Second
	// withArguments is the debug level at which stacks show the values of arguments, such as keys.
	withArguments = 2
)

func (s *Server) profiles() http.Handler {
	mux := http.NewServeMux()
	handle := func(path string, h handler) {
		s.handle(mux, http.MethodGet, "/debug/pprof/"+path, s.needing(access.ManageRead, s.inTurn(h)))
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
	return func(w http.ResponseWriter, r *http.Request, who caller) error {
		if err := s.permitRecording(r, who); err != nil {
			return err
		}
		seconds, err := soleNumber(r, "seconds", defaultSeconds, 1, maxRecordingSeconds)
		if err != nil {
			return err
		}
		duration := time.Duration(seconds) * time.Second
		ctx, cancel := s.untilClose(r.Context())
		defer cancel()
		out := recordingWriter{w, time.Now().Add(duration + writeTimeout), cancel}
		if err := out.setDeadline(out.deadline); err != nil {
			return fmt.Errorf("cannot wait for %v: %w", duration, err)
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		if err := start(out); err != nil {
			return refuse(http.StatusConflict, "%v: wait until that recording has ended", err)
		}
		defer stop()
		select {
		case <-time.After(duration):
		case <-ctx.Done():
		}
		return nil
	}
}

// permitRecording asks for the right to write, since a recording slows the router.
// Without users nobody has that, and whoever is on the router's machine may record.
func (s *Server) permitRecording(r *http.Request, who caller) error {
	if !who.users.IsOpen() {
		return s.permit(who, access.ManageWrite)
	}
	if peer, _ := netip.ParseAddrPort(r.RemoteAddr); !peer.Addr().IsLoopback() {
		return refuse(http.StatusForbidden,
			`while the router has no users, it records only for callers on loopback: ask on its machine, or add a [[user]] with manage = "write"`)
	}
	return nil
}

// A recordingWriter ends a recording whose caller does not take it. The runtime ignores the errors of its writes.
type recordingWriter struct {
	response http.ResponseWriter
	deadline time.Time // of the whole response
	end      func()
}

func (w recordingWriter) Write(b []byte) (n int, err error) {
	if err = w.setDeadline(time.Now().Add(maxStall)); err == nil {
		n, err = w.response.Write(b)
	}
	if err == nil {
		err = w.setDeadline(w.deadline) // one that has passed could not be extended for the next write
	}
	if err != nil {
		w.end()
	}
	return n, err
}

func (w recordingWriter) setDeadline(t time.Time) error {
	return http.NewResponseController(w.response).SetWriteDeadline(t)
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
