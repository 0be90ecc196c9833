package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// An Abuse is a crowd of clients that misbehave. It starts them, and returns once they are at work.
type Abuse func(*Crowd) error

// A Crowd is the clients of one abuse. They last until its context is done.
type Crowd struct {
	ctx     context.Context
	at      Endpoint
	running sync.WaitGroup
	deeds   atomic.Int64 // frames and connections that they have managed
}

const (
	crowdPatience = 30 * time.Second
	mebibyte      = 1 << 20
)

// MeasureAbused is [Measure] while others abuse the server.
func MeasureAbused(ctx context.Context, server Server, load Load, abuse Abuse) (Result, error) {
	crowdCtx, disperse := context.WithCancel(ctx)
	crowd := &Crowd{ctx: crowdCtx, at: server.SendAt}
	defer crowd.running.Wait()
	defer disperse()
	if err := abuse(crowd); err != nil {
		return Result{}, fmt.Errorf("starting the abuse: %w", err)
	}
	result, err := Measure(ctx, server, load)
	if err == nil && crowd.deeds.Load() == 0 {
		err = errors.New("the abuse never got under way")
	}
	return result, err
}

// StalledConsumer has 20 senders of 1 MiB send to a consumer that gives no credit.
func StalledConsumer(c *Crowd) error {
	if _, err := c.consume(0, "stalled"); err != nil {
		return err
	}
	return c.senders(20, func(int) string { return "stalled" }, c.flood(mebibyte))
}

// HalfSent has 1,000 senders stop after 1 MiB of a message. They share the given number of addresses.
func HalfSent(addresses int) Abuse {
	return func(c *Crowd) error {
		names := make([]string, addresses)
		for i := range names {
			names[i] = "half-sent." + strconv.Itoa(i)
		}
		if _, err := c.consume(1000, names...); err != nil {
			return err
		}
		return c.senders(1000, func(i int) string { return names[i%addresses] }, func(s *conn, _ uint32) {
			_ = c.send(s, 0, mebibyte, false) // the server may well detach it
		})
	}
}

// NeverReads has a consumer with endless credit read nothing, while it is sent to and keeps asking for answers.
func NeverReads(c *Crowd) error {
	deaf, err := c.consume(wideWindow, "unread")
	if err != nil {
		return err
	}
	c.running.Go(func() {
		echo := described(codeFlow, uint4(0), uint4(wideWindow), uint4(0), uint4(wideWindow), null, null, null, null, null, boolean(true))
		for deaf.send(frameAMQP, echo) == nil {
			c.deeds.Add(1)
		}
	})
	return c.senders(20, func(int) string { return "unread" }, c.flood(64<<10))
}

// ConnectSendClose has clients come, leave a message of 256 KiB for a consumer that gives no credit, and go.
func ConnectSendClose(c *Crowd) error {
	_, err := c.consume(0, "left")
	c.repeat(8, func() {
		s, _, err := dialLink(c.ctx, c.at, link{name: "visitor", address: "left"}, crowdPatience)
		if err != nil {
			return
		}
		defer s.hangUp()
		s.setDeadline(time.Now().Add(10 * time.Millisecond))
		if _, err := s.await(codeFlow); err == nil && c.send(s, 0, 256<<10, true) == nil {
			_ = s.sayGoodbye(crowdPatience) // it goes either way
		}
	})
	return err
}

// UnfinishedHandshakes has 5,000 clients stop within an open frame of 64 KiB.
func UnfinishedHandshakes(c *Crowd) error {
	start := append([]byte(protocolAMQP), appendFrame(nil, frameAMQP, make([]byte, 64<<10-headerSize))[:60<<10]...)
	for range 5000 {
		socket, err := (&net.Dialer{Timeout: crowdPatience}).DialContext(c.ctx, "tcp", c.at.HostPort)
		if err != nil {
			return err
		}
		context.AfterFunc(c.ctx, func() { socket.Close() })
		if _, err := socket.Write(start); err == nil {
			c.deeds.Add(1)
		}
	}
	return nil
}

// Guessing has 100 clients try one wrong password after another for the endpoint's user.
func Guessing(c *Crowd) error {
	c.repeat(100, func() {
		at := c.at
		at.User = url.UserPassword(at.User.Username(), strconv.FormatInt(c.deeds.Add(1), 10))
		if guesser, err := dial(c.ctx, at, "guesser", crowdPatience); err == nil {
			guesser.hangUp()
		}
	})
	return nil
}

// repeat has some clients do a thing again and again, short of running the machine out of ports.
func (c *Crowd) repeat(clients int, do func()) {
	for range clients {
		c.running.Go(func() {
			for i := 0; i < 20_000/clients && c.ctx.Err() == nil; i++ {
				do()
			}
		})
	}
}

// consume attaches a receiver to each address, and then reads no more.
func (c *Crowd) consume(credit int, addresses ...string) (*conn, error) {
	consumer, err := dial(c.ctx, c.at, "consumer", crowdPatience)
	if err != nil {
		return nil, err
	}
	c.running.Go(consumer.background.Wait)
	for i, address := range addresses {
		l := link{name: address, handle: uint32(i), address: address, receive: true}
		err := consumer.write(consumer.appendFlow(l.appendAttach(nil), l.handle, 0, credit))
		if _, attachErr := consumer.awaitAttach(); cmp.Or(err, attachErr) != nil {
			return nil, cmp.Or(err, attachErr)
		}
	}
	consumer.setDeadline(time.Time{})
	return consumer, nil
}

// senders gives each its credit before any begins, so that together they hold far more than the server has room for.
func (c *Crowd) senders(n int, address func(int) string, send func(s *conn, credit uint32)) error {
	begin := make(chan struct{})
	defer close(begin)
	for i := range n {
		s, _, err := dialLink(c.ctx, c.at, link{name: "sender", address: address(i)}, crowdPatience)
		if err != nil {
			return err
		}
		c.running.Go(s.background.Wait)
		flow, err := s.await(codeFlow)
		if err != nil {
			return err
		}
		credit := flow.number(6, 0)
		c.running.Go(func() {
			<-begin
			send(s, credit)
		})
	}
	return nil
}

// flood has a sender use all its credit for messages of one size.
func (c *Crowd) flood(size int) func(s *conn, credit uint32) {
	return func(s *conn, credit uint32) {
		for id := range credit {
			if c.send(s, id, size, true) != nil {
				return
			}
		}
	}
}

// send sends that many bytes of a message, and its end if it is to be whole.
func (c *Crowd) send(s *conn, id uint32, size int, whole bool) error {
	const frameSize = 64 << 10
	const dataSection = "\x00\x53\x75\xb0"
	payload, frame := make([]byte, frameSize), []byte(nil)
	be.PutUint32(payload[copy(payload, dataSection):], uint32(size-len(dataSection)-4))
	for ; size > 0; size -= frameSize {
		frame = appendTransfer(frame[:0], id, false, size > frameSize || !whole, payload)
		if err := s.write(frame); err != nil {
			return err
		}
		c.deeds.Add(1)
	}
	return nil
}
