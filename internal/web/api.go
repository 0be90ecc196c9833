package web

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/spell"
)

const apiPrefix = "/api/v1/"

// The rows of a page.
const (
	defaultCount = 500
	maxCount     = 1000
)

// listings are the entity types by their paths, which are called as the views of "signalbox stat" are.
var listings = map[string]string{
	"router":      management.RouterType,
	"routers":     management.RouteType,
	"neighbours":  management.NeighbourType,
	"addresses":   management.AddressType,
	"connections": management.ConnectionType,
	"links":       management.LinkType,
	"queues":      management.QueueType,
	"members":     management.MemberType,
	"tasks":       management.TaskType,
	"lanes":       management.LaneType,
	"keys":        management.KeyType,
}

func (s *Server) api() http.Handler {
	mux := http.NewServeMux()
	var paths []string
	handle := func(method, path string, right access.Manage, h handler) {
		s.handle(mux, method, apiPrefix+path, s.needing(right, h))
		paths = append(paths, apiPrefix+path)
	}
	handle(http.MethodGet, "session", access.ManageNone, s.inTurn(s.serveSession))
	for _, path := range slices.Sorted(maps.Keys(listings)) {
		handle(http.MethodGet, path, access.ManageRead, s.inTurn(s.listing(listings[path])))
	}
	handle(http.MethodGet, "why", access.ManageRead, s.inTurn(s.serveWhy))
	handle(http.MethodGet, "events", access.ManageRead, s.serveEvents)
	for _, operation := range []string{"lanes", "clear-stops", "hold", "resume", "retry", "skip"} {
		handle(http.MethodPost, "queues/"+operation, access.ManageWrite, s.inTurn(s.queueCommand(strings.ToUpper(operation))))
	}
	for _, operation := range []string{"reload", "drain"} {
		handle(http.MethodPost, operation, access.ManageWrite, s.inTurn(s.routerCommand(strings.ToUpper(operation))))
	}
	mux.Handle("/", s.needing(access.ManageRead, func(_ http.ResponseWriter, r *http.Request, _ caller) error {
		return refuse(http.StatusNotFound, "unknown path %s; %s", spell.Quote(r.URL.Path), spell.Hint(r.URL.Path, paths))
	}))
	return mux
}

// inTurn bounds the requests that are worked on at once.
func (s *Server) inTurn(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request, who caller) error {
		select {
		case s.requests <- struct{}{}:
			defer func() { <-s.requests }()
			return next(w, r, who)
		case <-time.After(patience):
		case <-r.Context().Done():
		}
		return refuse(http.StatusServiceUnavailable, "the router is busy with %d other API requests, which is the limit: try again", maxRequests)
	}
}

// parameters returns those of the URL, which must be among the known ones.
func parameters(r *http.Request, known ...string) (url.Values, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest("the query is malformed: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case !slices.Contains(known, name):
			return nil, badRequest("unknown parameter %s; %s", spell.Quote(name), spell.Hint(name, known))
		case len(values[name]) > 1:
			return nil, badRequest("the parameter %q is given more than once", name)
		case !utf8.ValidString(values.Get(name)):
			return nil, badRequest("the parameter %q is not valid UTF-8", name)
		}
	}
	return values, nil
}

// A sessionReply tells callers who they are.
type sessionReply struct {
	Router string  `json:"router"`
	User   *string `json:"user"`
	Manage string  `json:"manage"`
}

func (s *Server) serveSession(w http.ResponseWriter, r *http.Request, who caller) error {
	values, err := parameters(r, "login")
	switch login := values.Get("login"); {
	case err != nil:
		return err
	case login == "true" && !who.isKnown: // only a challenge makes a browser ask for a password
		return s.askToLogIn(who, access.ManageRead)
	case login != "" && login != "true" && login != "false":
		return badRequest(`the parameter "login" must be true or false`)
	}
	reply := sessionReply{Router: s.routerID(), Manage: who.manage().String()}
	if who.isKnown {
		reply.User = &who.name
	}
	return respond(w, reply)
}

func (s *Server) routerID() (id string) {
	s.config.Host.Do(func(c *core.Core, _ time.Time) { id = c.Router().ID })
	return id
}

// pageBuffers spares the collector, whose work would delay messages.
var pageBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (s *Server) listing(entityType string) handler {
	return func(w http.ResponseWriter, r *http.Request, who caller) error {
		values, err := parameters(r, "router", "after", "count", "address", "queue", "contains")
		if err != nil {
			return err
		}
		count := defaultCount
		if values.Has("count") {
			if count, err = strconv.Atoi(values.Get("count")); err != nil || count < 1 || count > maxCount {
				return badRequest(`the parameter "count" must be an integer from 1 to %d`, maxCount)
			}
		}
		request := client.Request{"operation": "QUERY", "entityType": entityType, "count": count}
		for _, name := range []string{"after", "address", "queue", "contains"} {
			if value := values.Get(name); value != "" {
				request[name] = value
			}
		}
		buffer := pageBuffers.Get().(*[]byte)
		defer pageBuffers.Put(buffer)
		err = s.query(r.Context(), who, values.Get("router"), request, func(reply client.Reply) (err error) {
			*buffer, err = reply.AppendPage((*buffer)[:0], count)
			return err
		})
		if err != nil {
			return err
		}
		*buffer = append(*buffer, '\n')
		writeJSON(w, http.StatusOK, *buffer)
		return nil
	}
}

// query is [Server.perform] with a short cut to this router's own management. That leaves little
// garbage, and works even when the router has no memory left for messages. Use must not keep the reply.
func (s *Server) query(ctx context.Context, who caller, router string, request client.Request, use func(client.Reply) error) error {
	if router != "" && router != s.routerID() {
		reply, err := s.perform(ctx, who, router, request)
		if err != nil {
			return err
		}
		return use(reply)
	}
	message, err := request.Encode()
	if err != nil {
		return err
	}
	s.querying.Lock()
	defer s.querying.Unlock()
	answer, fault := management.Handle(core.Request{Message: message, From: who.requester()}, management.Node{Do: s.config.Host.Do})
	if fault != nil {
		return badRequest("%s", fault.Description)
	}
	defer answer.Release()
	reply, err := client.ParseReply(answer.Message)
	if err != nil {
		return err
	}
	return use(reply)
}

// perform has a request answered by the router with the given id, or by this one if that is empty.
func (s *Server) perform(ctx context.Context, who caller, router string, request client.Request) (reply client.Reply, err error) {
	err = s.sessions.use(ctx, who, func(local *client.Manager) (err error) {
		if router == "" {
			reply, err = local.Perform(ctx, request)
			return err
		}
		mesh, err := local.Mesh(ctx)
		if err == nil {
			reply, err = mesh.Perform(ctx, router, request)
		}
		return err
	})
	return reply, err
}

func (s *Server) serveWhy(w http.ResponseWriter, r *http.Request, who caller) error {
	values, err := parameters(r, "address", "router")
	if err != nil {
		return err
	}
	address, router := values.Get("address"), values.Get("router")
	if address == "" {
		return badRequest(`the parameter "address" is missing`)
	}
	if router == "" {
		router = s.routerID()
	}
	ctx := r.Context()
	var explanation client.Explanation
	err = s.sessions.use(ctx, who, func(local *client.Manager) error {
		mesh, err := local.Mesh(ctx)
		if err != nil {
			return err
		}
		return mesh.AskWithStatus(ctx, router, func(at *client.Manager) (err error) {
			explanation, err = mesh.Explain(ctx, at, address)
			return err
		})
	})
	if err != nil {
		return err
	}
	return respond(w, explanation)
}
