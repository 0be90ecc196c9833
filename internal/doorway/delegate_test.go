package doorway

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A saslPeer is one end of a handshake that a test scripts.
type saslPeer struct {
	t *testing.T
	net.Conn
}

func acceptPeer(t *testing.T, l net.Listener) saslPeer {
	t.Helper()
	conn, err := l.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	return saslPeer{t, conn}
}

func (p saslPeer) say(frame wire.Performative) {
	p.t.Helper()
	require.NoError(p.t, send(p, "", wire.FrameSASL, frame))
}

func (p saslPeer) offer(mechanisms ...string) {
	p.t.Helper()
	wantText(p.t, p, wire.HeaderSASL)
	say(p.t, p, wire.HeaderSASL)
	p.say(&wire.SASLMechanisms{Mechanisms: mechanisms})
}

func (p saslPeer) want(frame wire.Performative) {
	p.t.Helper()
	wantText(p.t, p, string(wire.AppendFrame(nil, wire.FrameSASL, 0, frame)))
}

// answerOpen takes the router's open, and gives properties in return.
func (p saslPeer) answerOpen(properties string) (asked wire.Open) {
	p.t.Helper()
	wantText(p.t, p, wire.HeaderAMQP)
	require.NoError(p.t, expect(p, wire.FrameAMQP, wire.CodeOpen, &asked))
	require.NoError(p.t, send(p, wire.HeaderAMQP, wire.FrameAMQP, &wire.Open{ContainerID: "service", Properties: propertiesOf(p.t, properties)}))
	return asked
}

func propertiesOf(tb testing.TB, json string) wire.Value {
	tb.Helper()
	properties, err := wire.MapFromJSON(json)
	require.NoError(tb, err)
	return properties
}

// A saslData is a challenge or a response.
type saslData struct {
	code wire.Code
	data string
}

func (d saslData) Append(b []byte) []byte {
	b, start := wire.BeginComposite(b, d.code)
	return wire.EndComposite(wire.AppendBinary(b, []byte(d.data)), start)
}

// beginDelegation has a client send its SASL header to a listener with the service.
func beginDelegation(t *testing.T, service AuthService) (client, server saslPeer, result func() (Arrival, error)) {
	t.Helper()
	l := listen(t)
	service.Name, service.Address, service.Dialer = "main", l.Addr().String(), &Dialer{Network: "tcp"}
	conn, result := newPorch(t, Options{AuthService: &service}).knock(t.Context())
	say(t, conn, wire.HeaderSASL)
	wantText(t, conn, wire.HeaderSASL)
	return saslPeer{t, conn}, acceptPeer(t, l), result
}

func TestServiceGetsTheWholeExchangeAndNamesTheClient(t *testing.T) {
	client, service, result := beginDelegation(t, AuthService{Realm: "devices"})
	service.offer("EXTERNAL", "SCRAM-SHA-256", "PLAIN")
	client.want(&wire.SASLMechanisms{Mechanisms: []string{"SCRAM-SHA-256", "PLAIN"}})
	client.say(&wire.SASLInit{Mechanism: "SCRAM-SHA-256", Response: []byte("n,,n=ann,r=1"), Hostname: "elsewhere"})
	service.want(&wire.SASLInit{Mechanism: "SCRAM-SHA-256", Response: []byte("n,,n=ann,r=1"), Hostname: "devices"})
	service.say(saslData{wire.CodeSASLChallenge, "salt"})
	client.want(saslData{wire.CodeSASLChallenge, "salt"})
	client.say(saslData{wire.CodeSASLResponse, "proof"})
	service.want(saslData{wire.CodeSASLResponse, "proof"})
	service.say(&wire.SASLOutcome{})
	asked := service.answerOpen(`{"authenticated-identity": {"sub": "ann@devices"}, "address-authz": {"up/*": ["send"], "own": ["recv", "send"]}}`)
	assert.Equal(t, []string{"ADDRESS-AUTHZ"}, asked.DesiredCapabilities)
	client.want(&wire.SASLOutcome{})

	arrival, err := result()
	require.NoError(t, err)
	want := Verdict{User: "ann@devices", Mechanism: "SCRAM-SHA-256", Restricted: true, Send: []string{"own", "up/*"}, Receive: []string{"own"}}
	assert.Equal(t, &want, arrival.Verdict)
	assert.IsType(t, &net.TCPConn{}, arrival.Conn, "the router has a faster way to serve a bare socket")
}

func TestClientIsAdmittedOnlyOnAWholeVerdict(t *testing.T) {
	for name, tt := range map[string]struct {
		service func(saslPeer)
		told    wire.SASLCode
		logged  string
	}{
		"wrong password":  {func(s saslPeer) { s.say(&wire.SASLOutcome{Code: wire.SASLFailed}) }, wire.SASLFailed, `refused by the auth service "main"`},
		"service unwell":  {func(s saslPeer) { s.say(&wire.SASLOutcome{Code: 2}) }, wire.SASLTemporary, "SASL code 2"},
		"no open":         {func(s saslPeer) { s.say(&wire.SASLOutcome{}); s.Close() }, wire.SASLTemporary, "hung up"},
		"garbled rights":  {func(s saslPeer) { s.say(&wire.SASLOutcome{}); s.answerOpen(`{"address-authz": ["a"]}`) }, wire.SASLTemporary, "address-authz"},
		"nameless client": {func(s saslPeer) { s.say(&wire.SASLOutcome{}); s.answerOpen(`{"authenticated-identity": 7}`) }, wire.SASLTemporary, "sub"},
	} {
		t.Run(name, func(t *testing.T) {
			client, service, result := beginDelegation(t, AuthService{})
			service.offer("PLAIN")
			client.want(&wire.SASLMechanisms{Mechanisms: []string{"PLAIN"}})
			init := &wire.SASLInit{Mechanism: "PLAIN", Response: []byte("\x00ann\x00hunter2")}
			client.say(init)
			service.want(init)
			tt.service(service)
			client.want(&wire.SASLOutcome{Code: tt.told})
			assert.Empty(t, rest(t, client))
			_, err := result()
			require.ErrorContains(t, err, tt.logged)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestMechanismThatIsNotOfferedNeverReachesTheService(t *testing.T) {
	for _, mechanism := range []string{"EXTERNAL", "ANONYMOUS"} {
		client, service, result := beginDelegation(t, AuthService{Mechanisms: []string{"PLAIN"}})
		service.offer("EXTERNAL", "PLAIN", "ANONYMOUS")
		client.want(&wire.SASLMechanisms{Mechanisms: []string{"PLAIN"}})
		client.say(&wire.SASLInit{Mechanism: mechanism})
		client.want(&wire.SASLOutcome{Code: wire.SASLFailed})
		assert.Empty(t, rest(t, service))
		client.Close()
		_, err := result()
		assert.ErrorIs(t, err, ErrLoginRefused)
	}
}

func TestClientMayNotSkipTheService(t *testing.T) {
	client, result := newPorch(t, Options{AuthService: &AuthService{}}).knock(t.Context())
	say(t, client, wire.HeaderAMQP)
	assert.Equal(t, wire.HeaderSASL, rest(t, client))
	_, err := result()
	assert.ErrorIs(t, err, ErrLoginRefused)
}

func TestClientKeepsTheNameThatItLoggedInWithUnlessTheServiceGivesOne(t *testing.T) {
	for _, tt := range []struct{ mechanism, response, properties, want string }{
		{"PLAIN", "\x00ann\x00pw", `{}`, "ann"},
		{"PLAIN", "\x00ann\x00pw", `{"authenticated-identity": "bob"}`, "bob"},
		{"SCRAM-SHA-1", "n,,n=a=2Cb,r=1", `{}`, "a,b"},
		{"ANONYMOUS", "admin", `{}`, "anonymous"},
	} {
		got, err := readVerdict(&wire.SASLInit{Mechanism: tt.mechanism, Response: []byte(tt.response)}, propertiesOf(t, tt.properties))
		assert.NoError(t, err)
		assert.Equal(t, Verdict{User: tt.want, Mechanism: tt.mechanism}, got)
	}
}

func FuzzReadVerdict(f *testing.F) {
	f.Add("PLAIN", []byte("\x00a\x00b"), []byte(propertiesOf(f, `{"authenticated-identity": {"sub": "a"}, "address-authz": {"a": ["send"]}}`)))
	f.Fuzz(func(t *testing.T, mechanism string, response, b []byte) {
		if properties, _, err := wire.Cut(b); err == nil {
			v, err := readVerdict(&wire.SASLInit{Mechanism: mechanism, Response: response}, properties)
			assert.Equal(t, err == nil, v.User != "")
		}
	})
}
