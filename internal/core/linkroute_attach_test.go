package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// wantSpellings checks what the container is asked for, and that each client is answered in its own words.
func (w *routedWorld) wantSpellings(t *testing.T, spellings map[string]string) {
	t.Helper()
	for given, want := range spellings {
		client := w.session().Sender(given)
		offer := w.broker.WantOffer("the route matches")
		assert.Equal(t, want, offer.Asked().Address, given)
		offer.Consume()
		assert.Equal(t, given, client.Address())
	}
}

func TestContainerNeverSeesTheHostPartOfAnAddress(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		w.wantSpellings(t, map[string]string{"amqp://x,secret,y/q.a": "q.a", "amqps://x/q.a?b=c": "q.a?b=c", "amqp:/q.a": "q.a", "/q/a": "/q/a"})
	})
}

func TestPrefixIsRemovedHoweverTheAddressIsSpelled(t *testing.T) {
	routes := routesFor("q", func(r *core.LinkRoute) { r.RemovePrefix, r.AddPrefix = "q.", "our." })
	w := newRoutedWorld(t, nil, coretest.LinkRoutes(routes...))
	w.wantSpellings(t, map[string]string{"amqp://x/q.a": "our.a", "/q.a": "our.a"})
}

func TestRoutedAddressMustBePermittedWithItsOptions(t *testing.T) {
	user := func(addresses ...string) coretest.Option {
		return coretest.Users(coretest.User{Name: "ann", Send: addresses, Receive: addresses}, coretest.User{Name: "anonymous"})
	}
	group := func(addresses ...string) coretest.Option { return enforcing(vhostOf("main", groupOn(t, addresses...))) }
	for name, c := range map[string]struct{ narrow, wide coretest.Option }{
		"by a user":  {user("q.a"), user("q.*")},
		"by a group": {group("q.a"), group("q.a", "q.a?browse")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newRoutedWorld(t, nil, c.wide)
			s := w.near.As("ann").Routed()
			plain, _ := w.consumer(s, "q.a")
			browser, _ := w.consumer(s, "q.a?browse")
			browser.WantAttached("the rights cover its options")

			require.NoError(t, w.near.Reload(c.narrow))
			browser.WantDetached("they no longer do", wire.UnauthorizedAccess)
			plain.WantAttached("it has none")
			s.Sender("q.a?x,secret").WantRefused("only the bare address is permitted", wire.UnauthorizedAccess)
			s.Consumer("q.a?").WantRefused("likewise", wire.UnauthorizedAccess)
		})
	}
}
