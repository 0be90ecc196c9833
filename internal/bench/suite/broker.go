package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/rabbit"
)

var (
	classicQueue = rabbit.Queue{Name: "classic"}
	quorumQueue  = rabbit.Queue{Name: "quorum", Quorum: true}
)

// A broker is the RabbitMQ node that rows compare with. It takes long to start, so it
// does that once, for the first row that needs it, and then idles between them.
type broker struct {
	home string

	dir   string
	node  *rabbit.Node
	tried bool
	at    bench.Server
	err   error
}

func (b *broker) server(ctx context.Context) (bench.Server, error) {
	if !b.tried {
		b.tried, b.err = true, b.start(ctx)
	}
	return b.at, b.err
}

func (b *broker) start(ctx context.Context) (err error) {
	if b.dir, err = os.MkdirTemp("", "signalbox-bench-"); err != nil {
		return err
	}
	b.node, err = rabbit.New(b.home, b.dir, classicQueue, quorumQueue)
	switch {
	case errors.Is(err, rabbit.ErrNotInstalled):
		return fmt.Errorf("%w: %w; \"scripts/clients.sh install\" does that with micromamba", errSkipped, err)
	case err != nil:
		return err
	}
	b.at.SendAt = bench.Endpoint{HostPort: b.node.HostPort, User: url.UserPassword(rabbit.User, rabbit.Password)}
	return b.node.Start(ctx)
}

func (b *broker) stop() {
	if b.node != nil {
		b.node.Close()
	}
	os.RemoveAll(b.dir)
}

// through sends a load through a queue. A broker takes messages faster than it delivers them, so the end takes longer.
func through(q rabbit.Queue, load bench.Load) bench.Load {
	load.To, load.From, load.Patience = q.Address(), "", time.Minute
	return load
}
