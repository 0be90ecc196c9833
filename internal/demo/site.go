package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/amqpfix"
	"github.com/signalbox-router/signalbox/router"
)

//go:embed rules.toml
var rules []byte

const (
	anyPort    = "127.0.0.1:0"
	retryDelay = time.Second
)

// A site is a router and its clients, which start and stop together, and can start again.
type site struct {
	id          string
	port        int
	consolePort *int // nil without a console
	join        string
	clients     []client

	router  *router.Router // nil until the first start
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// A client uses a site's router until ctx ends or its connection fails.
type client func(ctx context.Context, s *site) error

func (s *site) start() error {
	config, err := s.config()
	if err != nil {
		return err
	}
	r, err := router.New(config, &router.Options{LogOutput: io.Discard})
	if err != nil {
		return fmt.Errorf("starting the router %s: %w", s.id, err)
	}
	s.router = r
	s.life, s.end = context.WithCancel(context.Background())
	s.running.Go(func() { _ = r.Serve(context.Background()) }) // only a second call fails
	for _, run := range s.clients {
		s.running.Go(func() {
			// Failures are part of the show. Like any client, these just try again.
			for ok := true; ok; ok = pause(s.life, retryDelay) {
				_ = run(s.life, s)
			}
		})
	}
	return nil
}

// stop ends the router before its clients, which thus have no chance to leave in good order.
func (s *site) stop() {
	if s.router != nil {
		s.router.Close()
		s.end()
		s.running.Wait()
	}
}

func (s *site) config() (router.Config, error) {
	return router.ParseConfig("rules.toml", rules, func(c *router.Config) {
		c.Router.ID = s.id
		c.Listeners = []router.ListenerConfig{{Listen: preferPort(s.port), Auth: []router.AuthMethod{router.AuthAnonymous}}}
		c.Mesh = &router.MeshConfig{Listen: anyPort}
		if s.join != "" {
			c.Mesh.Join = []string{s.join}
		}
		if s.consolePort != nil {
			c.HTTP = &router.HTTPConfig{Listen: preferPort(*s.consolePort)}
		}
	})
}

// preferPort returns the port's address on loopback if that is free, and otherwise anyPort.
func preferPort(port int) string {
	address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	l, err := net.Listen("tcp", address)
	if err != nil {
		return anyPort
	}
	l.Close()
	return address
}

func (s *site) url() string { return "amqp://" + s.router.Addrs()[0].String() }

func (s *site) connect(ctx context.Context, container string) (*amqp.Conn, error) {
	socket, err := s.router.Dial()
	if err != nil {
		return nil, err
	}
	return amqp.NewConn(ctx, socket, &amqp.ConnOptions{ContainerID: container})
}

// inSession gives use a connection of its own.
func (s *site) inSession(ctx context.Context, container string, use func(*amqp.Conn, *amqp.Session) error) error {
	conn, err := s.connect(ctx, container)
	if err != nil {
		return err
	}
	defer conn.Close()
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		return err
	}
	return use(conn, session)
}

// withSender gives use a link on a connection of its own.
func (s *site) withSender(ctx context.Context, container, address string, use func(*amqp.Sender) error) error {
	return s.inSession(ctx, container, func(conn *amqp.Conn, session *amqp.Session) error {
		sender, err := session.NewSender(ctx, address, nil)
		if err != nil {
			return err
		}
		defer amqpfix.CloseWith(conn, sender)()
		return use(sender)
	})
}

var errTryAgain = errors.New("the queue is changing its scheduler")

// manage has the router's $management carry out a request, and outlasts an election.
func (s *site) manage(ctx context.Context, request map[string]any) error {
	for {
		if err := s.request(ctx, request); !errors.Is(err, errTryAgain) || !pause(ctx, retryDelay) {
			return err
		}
	}
}

func (s *site) request(ctx context.Context, request map[string]any) error {
	return s.inSession(ctx, "operator", func(conn *amqp.Conn, session *amqp.Session) error {
		replies, err := session.NewReceiver(ctx, "", &amqp.ReceiverOptions{DynamicAddress: true})
		if err != nil {
			return err
		}
		requests, err := session.NewSender(ctx, "$management", nil)
		if err != nil {
			return err
		}
		defer amqpfix.CloseWith(conn, requests)()
		message := &amqp.Message{Properties: &amqp.MessageProperties{ReplyTo: new(replies.Address())}, ApplicationProperties: request, Value: map[string]any{}}
		if err := requests.Send(ctx, message, nil); err != nil {
			return err
		}
		reply, err := replies.Receive(ctx, nil)
		if err != nil {
			return err
		}
		switch reply.ApplicationProperties["statusCode"] {
		case int32(http.StatusOK):
			return nil
		case int32(http.StatusServiceUnavailable):
			return errTryAgain
		}
		return fmt.Errorf("%v", reply.ApplicationProperties["statusDescription"])
	})
}
