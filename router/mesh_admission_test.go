package router

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/admission"
)

func TestMeshCarriesMessagesUnderEachKindOfAdmission(t *testing.T) {
	const secret, tls = "secret_file = 'mesh.key'\n", "tls = 'm'" + meshTLSTable
	for name, texts := range map[string][2]string{
		"secret":                         {secret, secret},
		"mutual TLS":                     {tls, tls},
		"both":                           {secret + tls, secret + tls},
		"edge secret":                    {secret + "edge_secret_file = 'edge.key'", "role = 'edge'\nsecret_file = 'edge.key'"},
		"edge secret among certificates": {"edge_secret_file = 'edge.key'\n" + tls, "role = 'edge'\nedge_secret_file = 'edge.key'"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newTestMesh(t)
			a := m.start("A", "%s", texts[0])
			b := m.start("B", "join = '%s'\n%s", a.MeshAddr(), texts[1])
			mixed := &sequence{count: 200, size: func(i int) int { return 1 + i%10*i%7*30_000 }}
			mixed.pass(t, a.client(), b.client())
			b.wantDeliveryAt(a)
			assert.Equal(t, 1, a.logged("mesh link up"))
		})
	}
}

func TestMeshSecretRotatesWithoutARestart(t *testing.T) {
	m := newTestMesh(t)
	const next = "the next secret of the mesh"
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(m.folder, name), []byte(text), 0o600))
	}
	write("a.key", meshSecret)
	write("next.key", next)
	a := m.start("A", "topology = 'explicit'\nsecret_file = 'a.key'")
	const joins = "topology = 'explicit'\njoin = '%s'\nsecret_file = '%s'"
	b := m.start("B", joins, a.MeshAddr(), "mesh.key")
	c := m.start("C", joins, a.MeshAddr(), "next.key")
	a.awaitRoute("B", "B", 1)
	c.awaitLog("mesh link refused")

	write("a.key", next)
	c.wantDeliveryAt(b)
	assert.Zero(t, a.logged("mesh link down"), "the link made with the old secret stays")
	m.start("D", joins, a.MeshAddr(), "mesh.key").awaitLog("mesh link refused")
	assert.Zero(t, a.logged(meshSecret)+a.logged(next))
}

func TestMeshRefusalIsLoggedOnceAtEachEnd(t *testing.T) {
	const secret, tls = "secret_file = 'mesh.key'\n", "tls = 'm'" + meshTLSTable
	for _, tt := range []struct{ name, id, dialler, listener, advice string }{
		{"wrong secret", "B", "secret_file = 'edge.key'", secret, "give both the same secret_file"},
		{"edge secret for an interior router", "B", "secret_file = 'edge.key'", secret + "edge_secret_file = 'edge.key'", "whose role is edge"},
		{"plain dialler", "B", "", secret, "the dialling router has neither"},
		{"plain listener", "B", secret, "", "the listening router has neither"},
		{"no certificate", "B", secret, tls, "give both routers a tls table"},
		{"untrusted listener", "B", tls, secret, "give both routers a tls table"},
		{"twin", "A", "", "", "give each its own"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			m := newTestMesh(t)
			a := m.start("A", "%s", tt.listener)
			p := m.proxy(a.MeshAddr())
			b := m.start(tt.id, "join = '%s'\n%s", p.Addr(), tt.dialler)
			m.await("two refusals", func() bool { _, hungUp := p.counts(); return hungUp >= 2 })
			for _, r := range []*meshRouter{b, a} {
				r.awaitLog(tt.advice)
				r.stop()
				assert.Equal(t, 1, r.logged("level=WARN"))
				assert.Zero(t, r.logged("mesh link up"))
			}
		})
	}
}

func TestMeshRefusesAnUnknownVersionAndCarriesOn(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "")
	future, err := admission.New(admission.Config{
		Self:          admission.Identity{ID: "F", Boot: 1, LinkTimeout: time.Second, Versions: admission.Versions{Oldest: 90, Newest: 99}},
		CrossZoneCost: 1, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	_, _, err = future.Dial(t.Context(), dialAddr(t, a.MeshAddr()), admission.Request{})
	assert.ErrorContains(t, err, "upgrade the older router")
	a.awaitLog("upgrade the older router")
	m.start("B", "join = '%s'", a.MeshAddr()).wantDeliveryAt(a)
}

func TestMeshPortTellsAClientWhereToGo(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "secret_file = 'mesh.key'")
	for _, options := range []*amqp.ConnOptions{{}, {SASLType: amqp.SASLTypeAnonymous()}} {
		conn, err := amqp.NewConn(patiently(t), dialAddr(t, a.MeshAddr()), options)
		if err == nil {
			<-conn.Done()
			err = conn.Err()
		}
		assert.ErrorContains(t, err, "connect to the port of a [[listener]]")
	}
	a.awaitLog("not for AMQP clients")
	assert.Equal(t, 1, a.logged("not for AMQP clients"))

	stranger := dialAddr(t, a.MeshAddr())
	_, err := io.WriteString(stranger, "GET / HTTP/1.1\r\n\r\n")
	require.NoError(t, err)
	a.awaitLog("is not a Signalbox router")
}

func TestMeshDialToAClientPortSaysSo(t *testing.T) {
	for name, text := range map[string]string{"plain": "", "TLS": "secret_file = 'mesh.key'"} {
		t.Run(name, func(t *testing.T) {
			m := newTestMesh(t)
			a := m.start("A", "")
			p := m.proxy(a.Addrs()[0])
			b := m.start("B", "join = '%s'\n%s", p.Addr(), text)
			m.await("two refusals", func() bool { _, hungUp := p.counts(); return hungUp >= 2 })
			b.stop()
			a.stop()
			assert.Equal(t, 1, b.logged("that port is for AMQP clients"))
			assert.Equal(t, 1, a.logged("level=WARN"))
		})
	}
}
