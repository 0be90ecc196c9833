package router

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func withTLS(config Config, files certtest.Files) Config {
	config.Listeners[0].TLS = "public"
	config.TLS = map[string]TLSConfig{"public": {CertFile: files.Cert, KeyFile: files.Key, CAFile: files.CA}}
	return config
}

func userWithPassword(t *testing.T, name, password string) UserConfig {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	return UserConfig{Name: name, PasswordHash: Secret(hash), Send: []string{"#"}, Receive: []string{"#"}}
}

func logIn(t *testing.T, conn net.Conn, as amqp.SASLType) error {
	t.Helper()
	c, err := amqp.NewConn(patiently(t), conn, &amqp.ConnOptions{SASLType: as})
	if err == nil {
		c.Close()
	}
	return err
}

func TestCertificateIsRotatedUnderLoadAndNoConnectionDrops(t *testing.T) {
	t.Parallel()
	authority := certtest.NewAuthority(t)
	files := authority.IssueServer()
	r := serve(t, newRouter(t, withTLS(onFreePort(), files)))
	dial := func() *tls.Conn { return tls.Client(dialSocket(t, r), authority.ClientConfig()) }

	from, to := newClient(t, dial()), newClient(t, dial())
	receiver, sender := to.receiver("load", 10), from.sender("load")
	var accepted atomic.Int64
	var enough atomic.Bool
	inBackground(func() error {
		for {
			m, err := receiver.Receive(to.ctx, nil)
			if err != nil {
				return err
			}
			_ = receiver.AcceptMessage(to.ctx, m) // the sender would tell
		}
	})
	sent := inBackground(func() (err error) {
		for err == nil && !enough.Load() {
			err = sender.Send(from.ctx, amqp.NewMessage([]byte("load")), nil)
			accepted.Add(1)
		}
		return err
	})

	for range 3 {
		next := authority.IssueServer()
		want, before := next.Load(t).Certificate[0], accepted.Load()
		files.Replace(t, next)
		for served := []byte(nil); !bytes.Equal(served, want) || accepted.Load() == before; time.Sleep(10 * time.Millisecond) {
			conn := dial()
			require.NoError(t, conn.HandshakeContext(from.ctx), "new clients are served throughout")
			served = conn.ConnectionState().PeerCertificates[0].Raw
			conn.Close()
		}
	}
	enough.Store(true)
	require.NoError(t, await(t, sent))
	assert.NoError(t, to.conn.Err())
}

func TestListenerAdmitsOnlyItsUsers(t *testing.T) {
	t.Parallel()
	authority, stranger := certtest.NewAuthority(t), certtest.NewAuthority(t)
	config := withTLS(onFreePort(), authority.IssueServer())
	config.Users = []UserConfig{userWithPassword(t, "ann", "right"), {Name: "bob"}}
	r := serve(t, newRouter(t, config))
	bob, external := authority.IssueClient("bob"), amqp.SASLTypeExternal("")

	// First, since the check of an unknown user costs what the last real one did.
	require.NoError(t, logIn(t, dialMemory(t, r), amqp.SASLTypePlain("ann", "right")), "in memory")
	for name, c := range map[string]struct {
		certificate []certtest.Files
		as          amqp.SASLType
		admitted    bool
	}{
		"the right password":              {nil, amqp.SASLTypePlain("ann", "right"), true},
		"a wrong password":                {nil, amqp.SASLTypePlain("ann", "wrong"), false},
		"no such user":                    {nil, amqp.SASLTypePlain("eve", "right"), false},
		"a user without a password":       {nil, amqp.SASLTypePlain("bob", ""), false},
		"anonymous":                       {nil, amqp.SASLTypeAnonymous(), false},
		"no SASL":                         {nil, nil, false},
		"EXTERNAL without a certificate":  {nil, external, false},
		"a certificate":                   {[]certtest.Files{bob}, external, true},
		"a certificate, and no SASL":      {[]certtest.Files{bob}, nil, true},
		"a certificate, as somebody else": {[]certtest.Files{bob}, amqp.SASLTypeExternal("ann"), false},
		"a certificate of no user":        {[]certtest.Files{authority.IssueClient("eve")}, external, false},
		"another authority's certificate": {[]certtest.Files{stranger.IssueClient("bob")}, external, false},
	} {
		err := logIn(t, tls.Client(dialSocket(t, r), authority.ClientConfig(c.certificate...)), c.as)
		assert.Equal(t, c.admitted, err == nil, "%s: %v", name, err)
	}
	assert.Error(t, logIn(t, dialSocket(t, r), amqp.SASLTypePlain("ann", "right")), "without TLS")
	assert.Error(t, logIn(t, dialMemory(t, r), amqp.SASLTypePlain("ann", "wrong")), "in memory")
}

func TestUnfinishedHandshakeDoesNotShrinkTheReadsOfOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRouter(t, withoutListener())
		conn := dialMemory(t, r)
		go io.Copy(io.Discard, conn) //nolint:errcheck // it ends when the router closes its side
		startOf64KiB := append([]byte{0, 1, 0, 0, 2, 0, 0, 0}, make([]byte, 60<<10)...)
		_, err := conn.Write(append([]byte(wire.HeaderAMQP), startOf64KiB...))
		require.NoError(t, err)
		synctest.Wait()
		assert.Zero(t, r.engine.buffers.held.Load())
	})
}

func TestOldestHandshakeMakesRoomForANewClient(t *testing.T) {
	t.Parallel()
	config := onFreePort()
	config.Router.MemoryLimit = 1 << 20
	r := serve(t, newRouter(t, config))
	perSource := config.maxHandshakes() / 2
	established := newClient(t, dialSocket(t, r))
	established.sync() // its handshake is over at the router too
	began, crowd := time.Now(), make([]net.Conn, perSource)
	for i := range crowd {
		crowd[i] = dialSocket(t, r)
		require.NoError(t, crowd[i].SetDeadline(time.Now().Add(patience)))
		_, err := io.WriteString(crowd[i], wire.HeaderAMQP)
		require.NoError(t, err)
		_, err = io.ReadFull(crowd[i], make([]byte, len(wire.HeaderAMQP)))
		require.NoError(t, err)
	}

	newClient(t, dialSocket(t, r)).sync()
	lastWords, err := io.ReadAll(crowd[0])
	require.NoError(t, err)
	assert.Contains(t, string(lastWords), "amqp:resource-limit-exceeded")
	assert.Contains(t, string(lastWords), strconv.Itoa(perSource), "it names the limit; the test took %v of the handshake's 10 s", time.Since(began))
	established.sync()
}

func TestListenerWithOptionalTLSTakesBothKindsOfClient(t *testing.T) {
	t.Parallel()
	authority := certtest.NewAuthority(t)
	config := withTLS(onFreePort(), authority.IssueServer())
	config.Listeners[0].TLSOptional = true
	r := serve(t, newRouter(t, config))

	assert.NoError(t, logIn(t, dialSocket(t, r), amqp.SASLTypeAnonymous()))
	assert.NoError(t, logIn(t, tls.Client(dialSocket(t, r), authority.ClientConfig()), amqp.SASLTypeAnonymous()))
}

func TestRequiringCertificatesShutsOutClientsThatHaveNone(t *testing.T) {
	t.Parallel()
	authority := certtest.NewAuthority(t)
	config := withTLS(onFreePort(), authority.IssueServer())
	r := serve(t, newRouter(t, config))
	dial := func(own ...certtest.Files) net.Conn {
		return tls.Client(dialSocket(t, r), authority.ClientConfig(own...))
	}
	earlier := newClient(t, dial())

	config.Listeners[0].RequireCertificate = true
	require.NoError(t, r.Reload(config))
	_, err := earlier.conn.NewSession(earlier.ctx, nil)
	assert.Error(t, err)
	assert.Error(t, logIn(t, dial(), amqp.SASLTypeAnonymous()))
	assert.NoError(t, logIn(t, dial(authority.IssueClient("ann")), amqp.SASLTypeAnonymous()))
}

func TestAuthServiceAdmitsClientsAndBoundsTheirAddresses(t *testing.T) {
	t.Parallel()
	granting := onFreePort()
	granting.Users = []UserConfig{userWithPassword(t, "ann", "right")}
	granting.Listeners[0].Properties = `{"address-authz": {"telemetry/*": ["send"]}}`
	_, address := startBroker(t, "service", granting)
	config := onFreePort()
	config.Listeners[0].AuthService = "main"
	config.AuthServices = map[string]AuthServiceConfig{"main": {To: address}}
	config.Users = []UserConfig{{Name: "operator"}}
	r := serve(t, newRouter(t, config))

	require.Error(t, logIn(t, dialSocket(t, r), amqp.SASLTypePlain("ann", "wrong")))
	ctx := patiently(t)
	conn, err := amqp.NewConn(ctx, dialSocket(t, r), &amqp.ConnOptions{SASLType: amqp.SASLTypePlain("ann", "right")})
	require.NoError(t, err)
	session, err := conn.NewSession(ctx, nil)
	require.NoError(t, err)
	require.NoError(t, r.Reload(config))

	(&client{t, ctx, conn, session}).sender("telemetry/one")
	_, err = session.NewSender(ctx, "commands", nil)
	assert.ErrorContains(t, err, "unauthorized-access")
	_, err = session.NewReceiver(ctx, "telemetry/one", nil)
	assert.ErrorContains(t, err, "unauthorized-access")
}
