package router

import (
	"context"
	"log/slog"
	"slices"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"

	managing "github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/ledger"
	"github.com/signalbox-router/signalbox/internal/ledger/ledgertest"
	"github.com/signalbox-router/signalbox/internal/stored/storedtest"
)

// smallDisk is a capacity at which a few hundred tasks take a ledger through all of its upkeep.
const smallDisk = 4 << 20

// storing returns the effective configuration of a router called A with a ledger in dir.
func storing(t *testing.T, dir, rules string) Config {
	t.Helper()
	config, err := ParseConfig("router.toml", []byte(rules), func(c *Config) {
		c.Router.ID, c.Router.DataDir, c.Listeners = "A", dir, onFreePort().Listeners
	})
	require.NoError(t, err)
	config, err = config.Effective()
	require.NoError(t, err)
	return config
}

// A storingRouter is being served until it is stopped, or its test ends.
type storingRouter struct {
	*Router
	t       *testing.T
	address string
	served  <-chan error
}

func startOnDisk(t *testing.T, disk *ledgertest.Disk, rules string) *storingRouter {
	t.Helper()
	return startStoring(t, ledger.Options{FS: disk}, storing(t, "ledger", rules))
}

func startStoring(t *testing.T, disk ledger.Options, config Config) *storingRouter {
	t.Helper()
	r, err := newOn(disk, config, &Options{LogHandler: slog.DiscardHandler})
	require.NoError(t, err)
	served := inBackground(func() error { return r.Serve(context.WithoutCancel(t.Context())) })
	s := &storingRouter{r, t, r.Addrs()[0].String(), served}
	t.Cleanup(s.stop)
	return s
}

func (r *storingRouter) stop() {
	r.t.Helper()
	if r.served != nil {
		require.NoError(r.t, r.Close())
		require.NoError(r.t, await(r.t, r.served))
		r.served = nil
	}
}

func (r *storingRouter) client() *client {
	r.t.Helper()
	return newClient(r.t, dialSocket(r.t, r.Router))
}

func (r *storingRouter) load(h *storedtest.History) *storedtest.Clients {
	r.t.Helper()
	clients, err := h.Connect(patiently(r.t), r.address)
	require.NoError(r.t, err)
	r.t.Cleanup(clients.Close)
	return clients
}

// attributes are some of an entity's. Numbers are int64.
type attributes map[string]any

// awaitEntity waits until the router lists one that has the wanted attributes, and returns it.
func (r *storingRouter) awaitEntity(entityType string, want attributes) (found managing.Entity) {
	r.t.Helper()
	require.NoError(r.t, storedtest.AwaitListing(patiently(r.t), r.address, entityType, func(listing []managing.Entity) bool {
		return slices.ContainsFunc(listing, func(e managing.Entity) bool {
			for name, value := range want {
				if e.Get(name) != value {
					return false
				}
			}
			found = e
			return true
		})
	}), "no %s has %v", entityType, want)
	return found
}

// keyed returns a message whose id and body are text, and whose group-id is key unless that is empty.
func keyed(key, text string) *amqp.Message {
	m := amqp.NewMessage([]byte(text))
	if m.Properties = (&amqp.MessageProperties{MessageID: text}); key != "" {
		m.Properties.GroupID = &key
	}
	return m
}

func (c *client) store(s *amqp.Sender, key string, texts ...string) {
	c.t.Helper()
	for _, text := range texts {
		require.NoError(c.t, s.Send(c.ctx, keyed(key, text), nil), text)
	}
}

func (c *client) wantRejected(s *amqp.Sender, m *amqp.Message, want amqp.ErrCond) {
	c.t.Helper()
	receipt, err := s.SendWithReceipt(c.ctx, m, nil)
	require.NoError(c.t, err)
	state, err := receipt.Wait(c.ctx)
	require.NoError(c.t, err)
	require.IsType(c.t, &amqp.StateRejected{}, state)
	require.Equal(c.t, want, state.(*amqp.StateRejected).Error.Condition)
}

// wantTask leaves it unsettled.
func (c *client) wantTask(member *amqp.Receiver, text string) *amqp.Message {
	c.t.Helper()
	m, err := member.Receive(c.ctx, nil)
	require.NoError(c.t, err, "waiting for %q", text)
	require.Equal(c.t, text, string(m.GetData()))
	return m
}

func (c *client) completeTasks(member *amqp.Receiver, texts ...string) {
	c.t.Helper()
	for _, text := range texts {
		require.NoError(c.t, member.AcceptMessage(c.ctx, c.wantTask(member, text)))
	}
}
