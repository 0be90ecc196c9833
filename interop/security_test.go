package interop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/signalbox-router/signalbox/internal/certtest"
)

const annsPassword = "correct horse"

// A securedRouter has TLS and WebSocket, and two users: ann has a password, and bob a certificate.
type securedRouter struct {
	*router
	hash string
	ann  connectOptions
	bob  connectOptions
}

func startSecured(t *testing.T) securedRouter {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(annsPassword), bcrypt.MinCost)
	require.NoError(t, err)
	authority := certtest.NewAuthority(t)
	server, bob := authority.IssueServer(), authority.IssueClient("bob")
	r := startRouter(t, fmt.Sprintf(`
		log.level = "debug"
		listener = [{ tls = "public", websocket = true }]
		tls.public = { cert_file = %q, key_file = %q, ca_file = %q }
		user = [
			{ name = "ann", password_hash = %q, send = ["to.#"], receive = ["to.{user}"] },
			{ name = "bob", send = ["to.#"], receive = ["to.{user}"] },
		]`, server.Cert, server.Key, server.CA, hash))
	address := strings.Replace(r.address, "127.0.0.1", "localhost", 1) // Proton verifies only names
	return securedRouter{
		router: r, hash: string(hash),
		ann: connectOptions{Address: address, CAFile: server.CA, User: "ann", Password: annsPassword},
		bob: connectOptions{Address: address, CAFile: server.CA, CertFile: bob.Cert, KeyFile: bob.Key},
	}
}

// wantOwnMail has a user send to itself, and be refused another's address.
func wantOwnMail(t *testing.T, c *client, user string) {
	t.Helper()
	receiver, sender := c.receiver("to."+user, 100), c.sender("to."+user)
	messages := append(numbered("small", 20), message{ID: "large", Text: strings.Repeat("many frames ", 30_000)})
	sender.send(messages...)
	assert.Equal(t, messages, receiver.accept(len(messages)))
	sender.wantAccepted(messages...)

	refusal := c.refusal(doAttachReceiver, linkOptions{Address: "to.eve"})
	assert.Equal(t, "amqp:unauthorized-access", refusal.Condition)
	assert.Contains(t, refusal.Description, fmt.Sprintf("the user %q", user))
}

func TestTLSWithAPasswordOrACertificate(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startSecured(t)
		wantOwnMail(t, lib.connectWith(t, r.ann), "ann")
		wantOwnMail(t, lib.connectWith(t, r.bob), "bob")

		r.awaitLog(`client authenticated.*user=bob mechanism=EXTERNAL`)
		log, _ := r.stderr.read()
		assert.NotContains(t, log, annsPassword)
		assert.NotContains(t, log, r.hash)
	})
}

func TestWebSocket(t *testing.T) {
	t.Parallel()
	for _, lib := range []*library{goAMQP, rhea} {
		t.Run(lib.name, func(t *testing.T) {
			t.Parallel()
			lib.need(t)
			r := startSecured(t)
			r.ann.WebSocket, r.bob.WebSocket = true, true
			wantOwnMail(t, lib.connectWith(t, r.ann), "ann")
			wantOwnMail(t, lib.connectWith(t, r.bob), "bob")

			open := startRouter(t, "listener = [{ websocket = true }]")
			receiver := lib.connectWith(t, connectOptions{Address: open.address, WebSocket: true}).receiver("greetings", 1)
			sender, messages := lib.connect(t, open).sender("greetings"), numbered("without TLS", 1)
			sender.send(messages...)
			assert.Equal(t, messages, receiver.accept(1), "plain AMQP has the same port")
			sender.wantAccepted(messages...)
		})
	}
}
