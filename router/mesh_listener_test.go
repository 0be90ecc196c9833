package router

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// configOf is for a router with no mesh port. The text follows "[mesh]"; the first listener is for clients.
func (m *testMesh) configOf(id, format string, args ...any) Config {
	m.t.Helper()
	text := fmt.Sprintf("router.id = %q\n[[listener]]\nlisten = 0\nauth = ['anonymous']\n[mesh]\n", id) + steady + explicit + fmt.Sprintf(format, args...)
	config, err := ParseConfig(filepath.Join(m.folder, "r.toml"), []byte(text))
	require.NoError(m.t, err)
	return config
}

func (m *testMesh) run(id, format string, args ...any) *meshRouter {
	m.t.Helper()
	r := &meshRouter{m: m}
	r.Router = newRouterWith(m.t, m.configOf(id, format, args...), &Options{LogOutput: r})
	return r.serve()
}

func (r *meshRouter) rerun(format string, args ...any) {
	r.m.t.Helper()
	require.NoError(r.m.t, r.Reload(r.m.configOf(r.id, format, args...)))
}

// door returns the address of the second listener.
func (r *meshRouter) door() net.Addr { return r.Addrs()[1] }

func (r *meshRouter) meshConnections() (links []core.ConnectionInfo) {
	r.engine.inspect(func(c *core.Core) {
		for id := range c.ConnectionIDs() {
			if info, ok := c.Connection(id); ok && (info.Kind == core.OfInteriors || info.Kind == core.OfEdge) {
				links = append(links, info)
			}
		}
	})
	return links
}

// awaitRefusal waits until the router's first link has failed with the given words.
func (r *meshRouter) awaitRefusal(words string) {
	r.m.t.Helper()
	r.m.await(r.id+" is refused: "+words, func() bool {
		status := r.MeshLinks()[0]
		return !status.Connected && isRefusal(status.Err) && strings.Contains(status.Err.Error(), words)
	})
}

const (
	forRouters = "[[listener]]\nlisten = 0\nrole = 'mesh'\n"
	forEdges   = "[[listener]]\nlisten = 0\nrole = 'edge'\n"
	asEdge     = "role = 'edge'\n"
	linkTo     = "[[mesh.link]]\nto = '%s'\n"
	openLinkTo = linkTo + "auth = ['anonymous']\n"
)

func TestRoutersLinkAtListenersAtTheHigherCost(t *testing.T) {
	m := newTestMesh(t)
	a := m.run("A", forRouters+"cost = 5")
	b, c := m.run("B", openLinkTo+"cost = 2\nname = 'up'", a.door()), m.run("C", openLinkTo+"cost = 7", a.door())
	b.awaitRoute("C", "A", 5+7)
	c.awaitRoute("B", "A", 7+5)
	b.wantDeliveryAt(c)
	b.awaitLog(`next_hops="A/A C/A"`)

	m.await("B knows that its link is up", func() bool { return b.MeshLinks()[0].Connected })
	to := a.door().String()
	assert.Equal(t, []ConnectorStatus{{Name: "up", To: to, Servers: []string{to}, Server: to, Connected: true, Container: "A"}}, b.MeshLinks())
	links := b.meshConnections()
	require.Len(t, links, 1)
	assert.Equal(t, []any{true, to, "A", core.Anonymous}, []any{links[0].Dialled, links[0].Remote, links[0].Container, links[0].Mechanism})
}

func TestMeshListenerRefusesTheLinksOfClients(t *testing.T) {
	a := newTestMesh(t).run("A", forRouters)
	c := newClient(t, dialAddr(t, a.door()))
	defer c.conn.Close()
	_, err := c.session.NewReceiver(c.ctx, "orders", nil)
	var refusal *amqp.Error
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, amqp.ErrCondNotAllowed, refusal.Condition)
}

func TestEdgeListenerServesEdgesAndClients(t *testing.T) {
	m := newTestMesh(t)
	a := m.run("A", forEdges)
	e := m.run("E", asEdge+openLinkTo, a.door())
	from, to := newClient(t, dialAddr(t, a.door())), e.client()
	defer from.conn.Close()
	defer to.conn.Close()
	wantDelivery(t, from, to)

	links := a.meshConnections()
	require.Len(t, links, 1)
	assert.Equal(t, []any{core.OfEdge, false, "E", "anonymous"}, []any{links[0].Kind, links[0].Dialled, links[0].Container, links[0].User})
}

// routerUser returns a table for the user "b", whose password is "right".
func routerUser(t *testing.T, rights string) string {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	require.NoError(t, err)
	return fmt.Sprintf("\n[[user]]\nname = 'b'\npassword_hash = '%s'\n%s\n", hash, rights)
}

const (
	usesAll = "send = ['#']\nreceive = ['#']\n"
	doesAll = usesAll + "manage = 'write'\n"
	asUserB = "user = 'b'\npassword = 'right'\n"
)

func TestListenersTellRoutersWhyTheyAreRefused(t *testing.T) {
	const vhost = "[policy]\ndefault_vhost = 'v'\n[[vhost]]\nname = 'v'\n[vhost.group.all]\nusers = ['*']\nhosts = ['*']\nreceive = ['*']\n"
	for name, c := range map[string]struct{ listener, role, login, want string }{
		"a listener for clients":  {"[[listener]]\nlisten = 0", "", "auth = ['anonymous']", "this listener is for AMQP clients"},
		"an interior among edges": {forEdges, "", "auth = ['anonymous']", "the dialling router is an interior one"},
		"no login":                {forRouters, "", "", "give the [[mesh.link]] an auth"},
		"no password":             {forRouters + routerUser(t, doesAll), "", "auth = ['anonymous']", `offers the SASL mechanisms "PLAIN"`},
		"a wrong password":        {forRouters + routerUser(t, doesAll), "", "user = 'b'\npassword = 'wrong'", "refused the login"},
		"a restricted user":       {forEdges + routerUser(t, "send = ['#']\nreceive = ['*']"), asEdge, asUserB, `needs send = ["#"] and receive = ["#"]`},
		"a user who cannot write": {forRouters + routerUser(t, usesAll), "", asUserB, `needs manage = "write"`},
		"a trusted edge likewise": {"trust_edges = true\n" + forEdges + routerUser(t, usesAll), asEdge, asUserB, `needs manage = "write"`},
		"a user below another": {
			forRouters + routerUser(t, doesAll) + "[[user]]\nname = 'admin'\nmanage = 'configure'", "", asUserB, `needs manage = "configure"`,
		},
		"a restricted group": {forEdges + vhost + "send = ['a*']", asEdge, "auth = ['anonymous']", "its policy does not allow every source and target"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newTestMesh(t)
			a := m.run("A", "%s", c.listener)
			m.run("B", c.role+linkTo+c.login, a.door()).awaitRefusal(c.want)
			assert.Empty(t, a.meshConnections())
		})
	}
	t.Run("but not a user who may configure", func(t *testing.T) {
		m := newTestMesh(t)
		a := m.run("A", "%s", forRouters+routerUser(t, usesAll+"manage = 'configure'"))
		m.run("B", linkTo+asUserB, a.door()).awaitRoute("A", "A", 1)
	})
	t.Run("but not an unrestricted group", func(t *testing.T) {
		m := newTestMesh(t)
		a := m.run("A", forEdges+vhost+"send = ['*']")
		m.run("E", asEdge+openLinkTo, a.door()).awaitRoute("A", "A", 1)
	})
}

func TestLoginAtAMeshPortIsExplained(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "")
	m.run("B", openLinkTo, a.MeshAddr()).awaitRefusal("takes no login")
	m.run("C", linkTo+asUserB, a.MeshAddr()).awaitRefusal("takes no login")
}

func tlsTable(files certtest.Files) string {
	return fmt.Sprintf("\n[tls.t]\ncert_file = %q\nkey_file = %q\nca_file = %q\n", files.Cert, files.Key, files.CA)
}

func TestRouterLogsInByItsCertificate(t *testing.T) {
	m, authority := newTestMesh(t), certtest.NewAuthority(t)
	a := m.run("A", forRouters+"tls = 't'\nauth = ['external']\n%s", tlsTable(authority.IssueServer()))
	b := m.run("B", linkTo+"tls = 't'\n%s", a.door(), tlsTable(authority.IssueClient("router-b")))
	b.wantDeliveryAt(a)
	in, out := a.meshConnections()[0], b.meshConnections()[0]
	assert.Equal(t, []any{core.External, "router-b", true}, []any{in.Mechanism, in.User, in.TLS})
	assert.Equal(t, []any{core.External, true}, []any{out.Mechanism, out.TLS})

	stranger := tlsTable(certtest.NewAuthority(t).IssueClient("router-c"))
	m.run("C", linkTo+"tls = 't'\n%s", a.door(), stranger).awaitRefusal("certificate")
}

func TestReloadClosesALinkThatItsListenerNoLongerAdmits(t *testing.T) {
	user := routerUser(t, doesAll)
	for name, next := range map[string]string{
		"the listener is gone":     user,
		"the role has changed":     forEdges + user,
		"the password has changed": forRouters + routerUser(t, doesAll), // by its salt
		"the rights have shrunk":   forRouters + user[:len(user)-len(doesAll)-1] + usesAll,
	} {
		t.Run(name, func(t *testing.T) {
			m := newTestMesh(t)
			require.NoError(t, os.WriteFile(filepath.Join(m.folder, "b.password"), []byte("right\n"), 0o600))
			a := m.run("A", forRouters+"%s", user)
			b := m.run("B", linkTo+"user = 'b'\npassword_file = 'b.password'", a.door())
			a.awaitRoute("B", "B", 1)
			link := a.meshConnections()[0].ID
			isUp := func() bool {
				return slices.ContainsFunc(a.meshConnections(), func(c core.ConnectionInfo) bool { return c.ID == link })
			}

			a.rerun(forRouters+"%s", user)
			assert.True(t, isUp(), "nothing has changed")
			a.rerun("%s", next)
			assert.False(t, isUp())
			b.awaitLog("the peer closed it")
		})
	}
}

func TestUpdatesGiveAnEdgeAnUplinkAndTakeItAway(t *testing.T) {
	m := newTestMesh(t)
	a, e := m.run("A", ""), m.run("E", asEdge)
	e.wantDeliveryAt(e)

	a.rerun(forEdges)
	e.rerun(asEdge+openLinkTo, a.door())
	e.wantDeliveryAt(a)

	e.rerun(asEdge)
	a.awaitNoRoute("E")
	assert.Empty(t, e.MeshLinks())
}

func TestEdgeShowsWhichLinkStandsBy(t *testing.T) {
	m := newTestMesh(t)
	a, b := m.run("A", forEdges), m.run("B", forEdges)
	e := m.run("E", asEdge+openLinkTo, a.door())
	e.awaitRoute("A", "A", 1)
	e.rerun(asEdge+openLinkTo+openLinkTo, a.door(), b.door())
	standby := func() (byPeer []string) {
		for _, link := range e.meshConnections() {
			byPeer = append(byPeer, fmt.Sprint(link.Container, " ", link.Standby))
		}
		return byPeer
	}
	m.await("both are up", func() bool { return len(standby()) == 2 })
	assert.Equal(t, []string{"A false", "B true"}, standby())

	a.stop()
	e.awaitRoute("B", "B", 1)
	assert.Equal(t, []string{"B false"}, standby())
}

func TestConfigOfLinksAtListeners(t *testing.T) {
	c := effectiveConfig(t, "[[mesh.link]]\nname = 'a'\nto = 'localhost'\n"+asUserB+"[[mesh.link]]\nname = 'b'\nto = 5672\nauth = ['anonymous']")
	assert.Equal(t, []MeshLinkConfig{
		{Name: "a", To: "localhost:5672", LoginConfig: LoginConfig{Auth: []AuthMethod{AuthPlain}, User: "b", Password: "right"}},
		{Name: "b", To: "127.0.0.1:5672", LoginConfig: LoginConfig{Auth: []AuthMethod{AuthAnonymous}}},
	}, c.Mesh.Links)
	text, err := c.TOML()
	require.NoError(t, err)
	assert.NotContains(t, string(text), "right")

	const exposed = "[[listener]]\nlisten = ':1'\nrole = 'edge'\nauth = ['anonymous']\n"
	for text, want := range map[string]string{
		forRouters:                                                             "needs a [mesh] table",
		"[mesh]\njoin = 1\n" + asEdge + forEdges:                               "an edge only dials out",
		"[mesh]\n" + exposed:                                                   "could then link as a router",
		"[mesh]\n" + forEdges + "multi_tenant = true":                          "cannot be kept to one tenant",
		"[[mesh.link]]\nto = 'b.example'\nauth = ['anonymous']":                "whoever answers at b.example:5672 would be a fully trusted router",
		"[[mesh.link]]\nto = 1\nname = 'a'\n[[mesh.link]]\nto = 2\nname = 'a'": "name",
	} {
		_, err := ParseConfig("r.toml", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
	effectiveConfig(t, "[mesh]\ninsecure = true\n"+exposed+"[[mesh.link]]\nto = 'b.example'\nauth = ['anonymous']")
}

func TestLinkFailsOverToTheListenersThatItsPeerNames(t *testing.T) {
	m := newTestMesh(t)
	standby := m.run("S", forRouters)
	b := m.run("B", forRouters)
	a := m.run("A", forRouters+"failover = ['amqp://%s', 'ws://127.0.0.1:1', 'amqp://%s']", b.door(), standby.door())
	b.rerun(forRouters+openLinkTo, a.door())
	b.awaitRoute("A", "A", 1)
	b.rerun(forRouters+openLinkTo, a.door())
	servers := []string{a.door().String(), b.door().String(), standby.door().String()}
	assert.Equal(t, servers, b.MeshLinks()[0].Servers, "it cannot dial a WebSocket, and a reload forgets nothing")

	a.rerun(forEdges) // it holds on to its port
	b.awaitRoute("S", "S", 1)
	m.await("B knows that its link is up", func() bool { return b.MeshLinks()[0].Container == "S" })
	assert.Equal(t, servers, b.MeshLinks()[0].Servers, "the stand-by names none")
	assert.Equal(t, standby.door().String(), b.MeshLinks()[0].Server)
}

func TestLinkTriesItsConfiguredStandBys(t *testing.T) {
	m := newTestMesh(t)
	a := m.run("A", forEdges)
	hanging := m.proxy(a.door())
	hanging.blackHole()
	m.run("E", asEdge+openLinkTo+"failover = ['%s']", hanging.Addr(), a.door()).awaitRoute("A", "A", 1)
}

func TestLinkFollowsOnlyTheStandBysThatItCouldBeConfiguredWith(t *testing.T) {
	named := []wire.Server{{Host: "127.0.0.1", Port: 1}, {Host: "b.example", Port: 2}, {Scheme: "amqps", Host: "127.0.0.1", Port: 3}}
	assert.Equal(t, []string{"127.0.0.1:1"}, MeshLinkConfig{}.followable(named, false))
	assert.Equal(t, []string{"127.0.0.1:1", "b.example:2"}, MeshLinkConfig{}.followable(named, true))
	assert.Equal(t, []string{"127.0.0.1:1", "b.example:2", "127.0.0.1:3"}, MeshLinkConfig{LoginConfig: LoginConfig{TLS: "t"}}.followable(named, false))
}

func TestCertificateGuardsARoutersListenerOnlyIfTLSCannotBeSkipped(t *testing.T) {
	listener := "[mesh]\n" + tlsTable(certtest.NewAuthority(t).IssueServer()) +
		"[[listener]]\nlisten = ':1'\nrole = 'mesh'\nauth = ['anonymous']\ntls = 't'\nrequire_certificate = true\n"
	effectiveConfig(t, listener)
	_, err := ParseConfig("r.toml", []byte(listener+"tls_optional = true"))
	assert.ErrorContains(t, err, "could then link as a router")
}
