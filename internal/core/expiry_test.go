package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

func TestWaitingMessageExpires(t *testing.T) {
	const life = 5 * time.Second
	for name, message := range map[string]func(now time.Time) coretest.Message{
		"ttl":          func(time.Time) coretest.Message { return coretest.Message{TTL: life} },
		"absolute":     func(now time.Time) coretest.Message { return coretest.Message{Expiry: now.Add(life)} },
		"ttl first":    func(now time.Time) coretest.Message { return coretest.Message{TTL: life, Expiry: now.Add(time.Hour)} },
		"expiry first": func(now time.Time) coretest.Message { return coretest.Message{TTL: time.Hour, Expiry: now.Add(life)} },
	} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t)
			c, s := r.Consumer("orders"), r.Sender("orders")
			r.Sleep(time.Minute)
			s.Send("before")
			sent := s.SendMessage(message(r.Now()))
			s.Send("after")

			r.Sleep(life - instant)
			sent.WantUnsettled("it has not expired")
			r.Sleep(instant)
			sent.WantRejected("it has expired, though it is not first in line", expiredCondition)
			c.Credit(plenty).WantMessages("these do not expire", "before", "after")
		})
	}
}

func TestLingeringMessageExpires(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders"), r.Sender("orders")
	sent := s.SendMessage(coretest.Message{TTL: 2 * time.Second})
	s.SendMessage(coretest.Message{TTL: 2 * time.Second, Presettled: true})
	r.Sleep(time.Second)
	c.Detach()

	r.Sleep(time.Second - instant)
	sent.WantUnsettled("it has not expired")
	r.Sleep(instant)
	sent.WantRejected("its ttl runs from its arrival", expiredCondition)
	assert.EqualValues(t, 1, addressInfo(t, r, "orders").Lost)
}

func TestMessageDoesNotExpireAtItsConsumer(t *testing.T) {
	r := coretest.New(t)
	prompt, late := r.Consumer("orders"), r.Consumer("orders")
	sent := r.Sender("orders").SendMessage(coretest.Message{Body: "one", TTL: time.Second})
	r.Sleep(time.Second - instant)
	m := prompt.Credit(1).WantMessage("it has not expired", "one")

	r.Sleep(time.Hour)
	late.Credit(1).WantIdle("its copy expired")
	sent.WantUnsettled("a consumer has it")
	m.Accept()
	sent.WantAccepted("a consumer accepted")
}

func TestMessageThatArrivesExpiredIsRejected(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders").Credit(plenty), r.Sender("orders")
	s.SendMessage(coretest.Message{Expiry: r.Now()}).WantRejected("its time has come", expiredCondition)
	s.SendMessage(coretest.Message{Body: "just", Expiry: r.Now().Add(time.Millisecond)})
	s.SendMessage(coretest.Message{Body: "far", Expiry: r.Now().AddDate(5000, 0, 0)})
	c.WantMessages("their time has not come", "just", "far")
}
