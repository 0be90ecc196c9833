package web

import (
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"strings"

	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/management"
)

// queueArguments are the body of a command for a queue. Management checks their values.
type queueArguments struct {
	Address string `json:"address"`
	Queue   string `json:"queue"`
	Key     string `json:"key"`
	Lanes   *int64 `json:"lanes"` // since 0 is a number of lanes too
	Direct  bool   `json:"direct"`
	Force   bool   `json:"force"`
}

func (s *Server) queueCommand(operation string) handler {
	return func(w http.ResponseWriter, r *http.Request, who caller) error {
		var a queueArguments
		if err := readBody(w, r, &a); err != nil {
			return err
		}
		request := client.Request{
			"operation": operation, "type": management.QueueType,
			"address": a.Address, "queue": a.Queue, "key": a.Key, "direct": a.Direct, "force": a.Force,
		}
		if a.Lanes != nil {
			request["lanes"] = *a.Lanes
		}
		return s.command(w, r, who, request)
	}
}

func (s *Server) routerCommand(operation string) handler {
	return func(w http.ResponseWriter, r *http.Request, who caller) error {
		// Or {"router": "B"} would drain this router instead.
		if err := readBody(w, r, &struct{}{}); err != nil {
			return err
		}
		return s.command(w, r, who, client.Request{"operation": operation, "type": management.RouterType})
	}
}

func (s *Server) command(w http.ResponseWriter, r *http.Request, who caller, request client.Request) error {
	values, err := parameters(r, "router")
	if err != nil {
		return err
	}
	if values.Has("router") && values.Get("router") == "" { // as from a script's unset variable
		return badRequest(`the parameter "router" is empty: give an id, or leave it out to mean this router`)
	}
	reply, err := s.perform(r.Context(), who, values.Get("router"), request)
	if err != nil {
		return err
	}
	s.config.Logger.Info("a command came over HTTP", slog.String("path", r.URL.Path), slog.String("user", who.name), slog.String("peer", r.RemoteAddr))
	writeJSON(w, http.StatusOK, append(reply.AppendJSON(nil), '\n'))
	return nil
}

// readBody reads one JSON object, or none, into a struct. No form of another site can have its content type.
func readBody(w http.ResponseWriter, r *http.Request, into any) error {
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		return refuse(http.StatusUnsupportedMediaType, "a POST needs the header Content-Type: application/json")
	}
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		if _, err = decoder.Token(); err == nil {
			return badRequest("the body goes on after its JSON object")
		}
	}
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case tooLarge:
		return refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d KiB", maxBodyBytes>>10)
	case isMismatch && mismatch.Field == "":
		return badRequest("the body must be a JSON object")
	case isMismatch:
		return badRequest("the field %q must be of type %v", mismatch.Field, mismatch.Type)
	}
	return badRequest("the body is invalid: %s", strings.TrimPrefix(err.Error(), "json: "))
}
