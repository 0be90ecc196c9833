package core_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestSpellingsOfOneAddressMeet(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("/metrics/host").Credit(plenty)
	assert.Equal(t, "/metrics/host", c.Address())
	for _, spelling := range []string{
		"metrics/host", "metrics/host/", "metrics/host.", "amqp:/metrics/host", "amqp://a.example/metrics/host", "metrics/host?lb-mode=none",
	} {
		s := r.Sender(spelling)
		assert.Equal(t, spelling, s.Address(), "the reply has the client's own spelling")
		s.Send(spelling)
		r.Sender("").SendMessage(coretest.Message{Body: "anonymous", To: strings.TrimSuffix(spelling, "?lb-mode=none")})
		c.WantMessages("it is the same address", spelling, "anonymous")
	}
	r.Sender("metrics.host").WantCredit("another separator makes another address", 0)
	r.Sender("Metrics/host").WantCredit("letter case matters", 0)
}

func TestMostSpecificRuleGovernsAnAddress(t *testing.T) {
	r := coretest.New(t,
		coretest.Rule("orders.#", failWithoutConsumer),
		coretest.Rule("orders.*.eu", func(*core.Rule) {}),
		coretest.Rule("orders.new.#", failWithoutConsumer),
	)
	for address, fails := range map[string]bool{
		"orders": true, "orders/old": true, "orders.old.eu": false, "orders/old/eu": false, "orders.new.eu": true, "invoices": false,
	} {
		assert.Equal(t, fails, r.Sender(address).Credit() > 0, address)
	}
}

func TestUnusableAddressesAreRefused(t *testing.T) {
	r := coretest.New(t)
	session := r.Connect().Begin()
	for address, condition := range map[string]wire.Condition{
		"orders.*": wire.NotImplemented, "orders/#": wire.NotImplemented, "orders.>": wire.NotImplemented,
		"/": wire.InvalidField, strings.Repeat("a", 1025): wire.InvalidField,
	} {
		session.Sender(address).WantRefused("it cannot be an address", condition)
		session.Consumer(address).WantRefused("it cannot be an address", condition)
	}
	session.Consumer("").WantRefused("a receiver needs an address", wire.InvalidField)
	session.Consumer(core.ManagementAddress).WantRefused("the router consumes it", wire.NotAllowed)
	session.Consumer(strings.Repeat("a", 1024)).WantAttached("it is as long as an address may be")
}

func TestAddressLastsWhileALinkOrAMessageNeedsIt(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders"), r.Sender("orders")
	s.Send("one")
	s.Detach()
	c.Detach()
	assert.Equal(t, 1, r.Info().Addresses, "a message lingers")
	r.Sleep(coretest.DefaultLinger)
	assert.Zero(t, r.Info().Addresses)
}
