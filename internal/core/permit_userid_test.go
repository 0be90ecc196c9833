package core_test

import (
	"slices"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// propertiesWith returns that section, with an encoded user-id, for the address "orders.eu".
func propertiesWith(userID []byte) []byte {
	return coretest.Composite(wire.CodeProperties, nil, userID, wire.AppendString(nil, "orders.eu"))
}

func claiming(user string) []byte { return propertiesWith(wire.AppendBinary(nil, []byte(user))) }

func dataSection(size int) []byte {
	return wire.AppendBinary(wire.AppendDescriptor(nil, wire.CodeData), make([]byte, size))
}

// hiding returns a section whose list or map has no item, and a size that covers the hidden bytes.
func hiding(code wire.Code, format byte, hidden []byte) []byte {
	return slices.Concat(wire.AppendDescriptor(nil, code), []byte{format, byte(1 + len(hidden)), 0}, hidden)
}

const list8, map8 = 0xc0, 0xc1

type userIDCase struct {
	message []byte
	honest  bool
}

// userIDCases are messages from the user "sender".
func userIDCases() map[string]userIDCase {
	own, forged, small, large := claiming("sender"), claiming("writer"), dataSection(1), dataSection(200_000)
	bySymbol := slices.Concat(wire.AppendSymbol([]byte{0}, "amqp:properties:list"), forged[3:])
	asValue := func(v []byte) []byte { return append(wire.AppendDescriptor(nil, wire.CodeValue), v...) }
	asData := wire.AppendBinary(wire.AppendDescriptor(nil, wire.CodeData), forged)
	return map[string]userIDCase{
		"absent":                     {slices.Concat(propertiesWith(nil), small), true},
		"empty":                      {slices.Concat(claiming(""), small), true},
		"its own":                    {slices.Concat(own, small), true},
		"its own, and large":         {slices.Concat(own, large, large), true},
		"another's message as data":  {slices.Concat(own, asData), true},
		"another's within the value": {slices.Concat(own, asValue(forged)), true},
		"a body of any depth":        {slices.Concat(own, asValue(nestedLists(1000))), true},

		"another's":                {slices.Concat(forged, small), false},
		"another's, and large":     {slices.Concat(forged, large), false},
		"another's, by symbol":     {slices.Concat(bySymbol, small), false},
		"its own in another case":  {slices.Concat(claiming("Sender"), small), false},
		"its own and more":         {slices.Concat(claiming("sender\x00"), small), false},
		"a string":                 {slices.Concat(propertiesWith(wire.AppendString(nil, "writer")), small), false},
		"a second section":         {slices.Concat(own, forged, small), false},
		"a second, by symbol":      {slices.Concat(own, small, bySymbol), false},
		"behind a large body":      {slices.Concat(own, large, forged), false},
		"only behind the body":     {slices.Concat(small, forged), false},
		"hidden in a map":          {slices.Concat(own, hiding(wire.CodeApplicationProperties, map8, forged), small), false},
		"hidden in the properties": {slices.Concat(hiding(wire.CodeProperties, list8, forged), small), false},
		"hidden in the footer":     {slices.Concat(own, large, hiding(wire.CodeFooter, map8, forged)), false},
	}
}

func TestUserIDMustBeTheSenders(t *testing.T) {
	r := coretest.New(t, staff())
	c, s := r.As("receiver").Consumer("orders.eu").Credit(plenty), r.As("sender")
	direct, relay := s.Sender("orders.eu"), s.Sender("")
	for name, m := range userIDCases() {
		for _, way := range []struct {
			link      *coretest.Sender
			format    uint32
			pieceSize int
		}{{direct, 0, 100_000}, {direct, 0, 7 + len(m.message)/50}, {direct, 1, 100_000}, {relay, 0, 100_000}} {
			s.Peer.WriteFrames(way.link.Frames(coretest.Message{Raw: m.message, Format: way.format}, way.pieceSize)...)
			if m.honest {
				got := c.WantAny(name)
				require.Equal(t, m.message, got.Bytes, name)
				got.Accept()
			} else {
				way.link.Latest().WantRejected(name, wire.UnauthorizedAccess)
				c.WantIdle(name)
			}
		}
	}
	direct.SendMessage(coretest.Message{Raw: []byte("not AMQP at all"), Format: 1})
	c.WantAny("an opaque message claims nothing")
	s.Sender("$queue").SendMessage(coretest.Message{UserID: "writer"}).WantRejected("the address makes no difference", wire.UnauthorizedAccess)
	r.Connect().Begin().Sender("").SendMessage(coretest.Message{UserID: "sender", To: "$dynamic/R1/0"}).
		WantRejected("it has not authenticated", wire.UnauthorizedAccess)
}

// This is why a section's size alone does not tell where the next one starts.
func TestClientsDecodeAHiddenPropertiesSection(t *testing.T) {
	var m amqp.Message
	require.NoError(t, m.UnmarshalBinary(userIDCases()["hidden in a map"].message))
	assert.Equal(t, "writer", string(m.Properties.UserID))
}

func TestUserIDIsNotCheckedWhereNobodyAuthenticates(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders.eu").Credit(plenty), r.Sender("orders.eu")
	for name, m := range userIDCases() {
		s.SendMessage(coretest.Message{Raw: m.message})
		assert.Equal(t, m.message, c.WantAny(name).Bytes, name)
	}
}

func TestDedupeGoesByTheAuthenticatedUser(t *testing.T) {
	users := coretest.Users(
		coretest.User{Name: "ann", Send: anyAddress}, coretest.User{Name: "bob", Send: anyAddress}, coretest.User{Name: "worker", Receive: anyAddress})
	onOneRouterAndTwo(t, func(t *testing.T, near, far *coretest.Router) {
		member := startReflex(far.World, far.As("worker").Consumer(jobs).Credit(plenty), (*coretest.Received).Accept)
		far.Converge()
		send := func(r *coretest.Router, user, userID, body string) {
			r.As(user).Sender(jobs).SendMessage(coretest.Message{ID: "same", UserID: userID, Body: body}).WantAccepted("it is completed, or a repeat")
		}
		send(near, "ann", "", "ann's")
		send(near, "bob", "", "bob's")
		send(far, "ann", "ann", "ann's again")
		send(far, "bob", "", "bob's again")
		assert.Equal(t, []string{"ann's", "bob's"}, member.bodies)
	}, users, withQueue(dedupeWindow(time.Minute)))
}
