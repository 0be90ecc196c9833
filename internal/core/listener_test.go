package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func openProperties(t *testing.T, json string) coretest.Option {
	t.Helper()
	properties, err := wire.MapFromJSON(json)
	require.NoError(t, err)
	return func(c *coretest.Config) { c.Properties = properties }
}

func TestOpenHasTheListenersPropertiesAndTheVocabularysWords(t *testing.T) {
	failover := []wire.Server{{Scheme: "amqps", Host: "spare", Port: 5671}}
	r := coretest.New(t, openProperties(t, `{"site": "north", "id": "not the listener's to set"}`), func(c *coretest.Config) {
		c.Failover = failover
		c.Vocabulary = &core.Vocabulary{Product: "other", Capabilities: []string{"extra"}, ConnectionIDProperty: "id"}
	})
	p := r.Connect()

	assert.Equal(t, []string{"ANONYMOUS-RELAY", "extra"}, p.Reply.OfferedCapabilities)
	assert.Equal(t, p.Reply.OfferedCapabilities, p.Reply.DesiredCapabilities)
	property := func(key string) wire.Value {
		value, err := p.Reply.Properties.Lookup(key)
		require.NoError(t, err)
		return value
	}
	assert.EqualValues(t, wire.AppendString(nil, "other"), property("product"))
	assert.EqualValues(t, wire.AppendString(nil, "north"), property("site"))
	assert.Equal(t, failover, property(wire.FailoverProperty).Servers(2))
	id, _ := property("id").Int()
	assert.Positive(t, id)
}

func TestPropertiesThatOutgrowAClientsFramesAreLeftOut(t *testing.T) {
	r := coretest.New(t, openProperties(t, `{"long": "`+strings.Repeat("x", 600)+`"}`))
	p := r.Connect(coretest.MaxFrameSize(512))
	p.WantOpen("the rig has checked the frame's size")
}

func TestSessionsKeepToTheListenersLimits(t *testing.T) {
	r := coretest.New(t, func(c *coretest.Config) { c.MaxSessions, c.SessionWindow = 2, 2 })
	p := r.Connect()
	p.Trust()
	first, _ := p.Begin(), p.Begin()

	assert.EqualValues(t, 1, p.Reply.ChannelMax)
	assert.EqualValues(t, 2, first.Reply.IncomingWindow)
	p.WantOpen("two sessions are allowed")
	p.Begin()
	p.WantClosed("the third is above the channel-max", wire.FramingError)

	consumer, sender := r.Consumer("a"), r.Sender("a")
	consumer.Credit(10)
	for range 5 {
		sender.Send("through")
	}
	assert.Len(t, consumer.Take(), 5, "the window is renewed")
}

func TestHandshakeTimeoutIsTheListeners(t *testing.T) {
	r := coretest.New(t, func(c *coretest.Config) { c.HandshakeTimeout = time.Minute })
	p := r.Dial()
	r.Sleep(time.Minute - time.Nanosecond)
	require.False(t, p.Gone())
	r.Sleep(time.Nanosecond)
	assert.True(t, p.Gone())
}

func TestPasswordsThatNeedTLSAreNotAskedForWithoutIt(t *testing.T) {
	r := coretest.New(t, coretest.Users(coretest.User{Name: "ann", Password: "pw"}), func(c *coretest.Config) { c.PasswordsNeedTLS = true })
	exposed, secured := r.Dial(), r.Arrive(core.Arrival{TLS: true})
	exposed.SendPlain("ann", "pw")
	secured.SendPlain("ann", "pw")

	assert.True(t, exposed.Gone())
	assert.Len(t, r.TakeLogins(), 1, "only the password under TLS is checked")
}
