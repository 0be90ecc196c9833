package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// attachBatch is how many attaches are sent at a time.
// Two batches are small enough for the socket buffers, so that neither end blocks.
const attachBatch = 100

// An Idle describes receivers that have credit and get nothing. Each link has an address of its own.
type Idle struct {
	Prefix      string // of the addresses
	Connections int
	Links       int           // on each connection
	Hold        time.Duration // how long they are held before memory is read
	Patience    time.Duration // the longest wait for an answer
}

// MeasureIdle returns by how many KiB per link the server's resident memory grows.
// A server reuses what it has freed, so it should be a fresh process.
// If it receives at another router than it sends at, both must learn of the addresses.
func MeasureIdle(ctx context.Context, server Server, idle Idle) (float64, error) {
	if len(server.PIDs) == 0 || !UsageKnown() {
		return 0, errors.New("measuring memory needs the server's process id and /proc")
	}
	before, err := readUsage(server.PIDs)
	if err != nil {
		return 0, err
	}
	conns, err := idle.connect(ctx, server.receiveAt())
	defer hangUpAll(conns)
	if err == nil && server.receiveAt() != server.SendAt {
		err = idle.awaitRoutable(ctx, server.SendAt, idle.total()-1)
	}
	if err != nil {
		return 0, cmp.Or(context.Cause(ctx), err)
	}
	if err := sleep(ctx, idle.Hold); err != nil {
		return 0, err
	}
	after, err := readUsage(server.PIDs)
	if err != nil {
		return 0, err
	}
	for i, c := range conns {
		if err := idle.checkAndClose(c); err != nil {
			return 0, cmp.Or(context.Cause(ctx), fmt.Errorf("connection %d did not last: %w", i, err))
		}
	}
	return float64(after.residentKiB-before.residentKiB) / float64(idle.total()), nil
}

// MeasureRoutable returns the time from the first receiver's attach until a sender to the last one has credit.
func MeasureRoutable(ctx context.Context, server Server, idle Idle) (time.Duration, error) {
	start := time.Now()
	conns, err := idle.connect(ctx, server.receiveAt())
	defer hangUpAll(conns)
	if err == nil {
		err = idle.awaitRoutable(ctx, server.SendAt, idle.total()-1)
	}
	took := time.Since(start)
	// The last address stands for all, which a sample must bear out.
	const samples = 100
	for i := 0; err == nil && i < samples; i++ {
		err = idle.awaitRoutable(ctx, server.SendAt, i*idle.total()/samples)
	}
	return took, cmp.Or(context.Cause(ctx), err)
}

func (idle Idle) total() int { return idle.Connections * idle.Links }

func (idle Idle) address(i int) string { return fmt.Sprintf("%s.%d", idle.Prefix, i) }

// awaitRoutable waits until a sender to one of the addresses is given credit.
func (idle Idle) awaitRoutable(ctx context.Context, at Endpoint, i int) error {
	c, _, err := dialLink(ctx, at, link{name: "probe", address: idle.address(i)}, idle.Patience)
	if err != nil {
		return err
	}
	defer c.hangUp()
	c.setDeadline(time.Now().Add(idle.Patience))
	for {
		flow, err := c.await(codeFlow)
		if err != nil {
			return fmt.Errorf("a sender to %q got no credit: %w", idle.address(i), err)
		}
		if flow.number(6, 0) > 0 {
			return nil
		}
	}
}

func hangUpAll(conns []*conn) {
	for _, c := range conns {
		c.hangUp()
	}
}

// connect returns the connections that it made, even with an error.
func (idle Idle) connect(ctx context.Context, at Endpoint) (conns []*conn, err error) {
	for i := range idle.Connections {
		c, err := dial(ctx, at, fmt.Sprint("idle-", i), idle.Patience)
		if err != nil {
			return conns, err
		}
		conns = append(conns, c)
		if err := idle.attach(c, i); err != nil {
			return conns, fmt.Errorf("attaching on connection %d: %w", i, err)
		}
		c.setDeadline(time.Time{})
	}
	return conns, nil
}

// attach attaches a connection's links, and gives them credit. It stays
// a batch ahead of the answers, so that the server need not wait for it.
func (idle Idle) attach(c *conn, connection int) error {
	const answerSize = 256 // about
	c.reserve(min(idle.Links, attachBatch) * answerSize)
	var frames []byte
	for sent, answered := 0, 0; answered < idle.Links; {
		c.setDeadline(time.Now().Add(idle.Patience))
		for ; sent < min(answered+2*attachBatch, idle.Links); sent++ {
			address := idle.address(connection*idle.Links + sent)
			frames = link{name: address, handle: uint32(sent), address: address, receive: true}.appendAttach(frames)
		}
		if err := c.write(frames); err != nil {
			return err
		}
		frames = frames[:0]
		for end := min(answered+attachBatch, idle.Links); answered < end; answered++ {
			deliveryCount, err := c.awaitAttach()
			if err != nil {
				return err
			}
			frames = c.appendFlow(frames, uint32(answered), deliveryCount, DefaultLoad().Credit)
		}
	}
	return c.write(frames)
}

// checkAndClose fails if the server has dropped c or any of its links, which would flatter the figure.
func (idle Idle) checkAndClose(c *conn) error {
	if err := c.sayGoodbye(idle.Patience); err != nil {
		return err
	}
	if _, err := c.await(codeClose); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}
