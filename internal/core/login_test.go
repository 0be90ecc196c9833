package core_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const annsPassword = "open sesame"

// annAndCarl are a user with a password, and one with only a certificate.
func annAndCarl() coretest.Option {
	return coretest.Users(coretest.User{Name: "ann", Password: annsPassword}, coretest.User{Name: "carl"})
}

func holding(commonName string) core.Arrival {
	return core.Arrival{TLS: true, CertificateName: commonName}
}

func takeOffer(p *coretest.Peer) []string {
	p.WantHeader("the client asked for SASL", wire.HeaderSASL)
	return coretest.Want[*wire.SASLMechanisms](p, "the server offers first").Mechanisms
}

func takeSASLCode(p *coretest.Peer) wire.SASLCode {
	return coretest.Want[*wire.SASLOutcome](p, "the client chose a mechanism").Code
}

func onlyLogin(t *testing.T, r *coretest.Router) coretest.Login {
	t.Helper()
	logins := r.TakeLogins()
	require.Len(t, logins, 1)
	return logins[0]
}

func connectedUsers(r *coretest.Router) (users []string) {
	for _, c := range r.Core.Connections(wholeListing, nil) {
		users = append(users, c.User)
	}
	return users
}

// logText returns all that the router has logged since it was last asked.
func logText(r *coretest.Router) string {
	var text strings.Builder
	for _, record := range r.TakeLog() {
		text.WriteString(record.Message)
		record.Attrs(func(a slog.Attr) bool {
			fmt.Fprint(&text, " ", a)
			return true
		})
		text.WriteByte('\n')
	}
	return text.String()
}

func TestSASLOffersWhatTheClientCanUse(t *testing.T) {
	for _, c := range []struct {
		auth        []core.Mechanism
		certificate string
		want        []string
	}{
		{[]core.Mechanism{core.Anonymous, core.Plain, core.External}, "carl", []string{"EXTERNAL", "PLAIN", "ANONYMOUS"}},
		{[]core.Mechanism{core.Anonymous, core.Plain, core.External}, "", []string{"PLAIN", "ANONYMOUS"}},
		{[]core.Mechanism{core.Plain}, "carl", []string{"PLAIN"}},
		{[]core.Mechanism{core.External}, "", []string{"EXTERNAL"}}, // an offer cannot be empty
	} {
		p := coretest.New(t, annAndCarl(), coretest.Mechanisms(c.auth...)).Arrive(holding(c.certificate))
		p.WriteBytes([]byte(wire.HeaderSASL))
		assert.Equal(t, c.want, takeOffer(p), "%+v", c)
	}
}

func TestSASLDecidesWhoTheClientIs(t *testing.T) {
	const refused = ""
	plain := func(fields ...string) string { return strings.Join(fields, "\x00") }
	for name, c := range map[string]struct {
		only        core.Mechanism // that the listener takes; empty: all
		certificate string
		mechanism   core.Mechanism
		response    string
		want        string
	}{
		"a password":                     {"", "", core.Plain, plain("", "ann", annsPassword), "ann"},
		"a password, as itself":          {"", "", core.Plain, plain("ann", "ann", annsPassword), "ann"},
		"a password, and a certificate":  {"", "carl", core.Plain, plain("", "ann", annsPassword), "ann"},
		"a password, as another":         {"", "", core.Plain, plain("carl", "ann", annsPassword), refused},
		"a wrong password":               {"", "", core.Plain, plain("", "ann", annsPassword+"!"), refused},
		"a wrong one, and a certificate": {"", "ann", core.Plain, plain("", "ann", "no"), refused},
		"a name in another case":         {"", "", core.Plain, plain("", "Ann", annsPassword), refused},
		"the password in place of name":  {"", "", core.Plain, plain("", annsPassword, "ann"), refused},
		"a user without a password":      {"", "", core.Plain, plain("", "carl", ""), refused},
		"too few fields":                 {"", "", core.Plain, plain("ann", annsPassword), refused},
		"too many fields":                {"", "", core.Plain, plain("", "ann", annsPassword, ""), refused},
		"no response":                    {"", "", core.Plain, "", refused},
		"PLAIN where it is not offered":  {core.Anonymous, "", core.Plain, plain("", "ann", annsPassword), refused},

		"a certificate":                    {"", "carl", core.External, "", "carl"},
		"a certificate, as itself":         {"", "carl", core.External, "carl", "carl"},
		"a certificate, as another":        {"", "carl", core.External, "ann", refused},
		"a certificate of no user":         {"", "eve", core.External, "", refused},
		"no certificate":                   {core.External, "", core.External, "carl", refused},
		"EXTERNAL where it is not offered": {core.Plain, "carl", core.External, "", refused},

		"anonymous":                         {"", "", core.Anonymous, "", access.Anonymous},
		"anonymous, with a name as a trace": {"", "carl", core.Anonymous, "ann", access.Anonymous},
		"ANONYMOUS where it is not offered": {core.Plain, "", core.Anonymous, "", refused},
		"an unknown mechanism":              {"", "", "plain", plain("", "ann", annsPassword), refused},
	} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, annAndCarl(), func(config *coretest.Config) {
				if config.LogLevel = slog.LevelDebug; c.only != "" {
					config.Mechanisms = []core.Mechanism{c.only}
				}
			})
			p := r.Arrive(holding(c.certificate))
			p.SendSASL(c.mechanism, c.response)
			p.Open()
			for _, login := range r.TakeLogins() {
				login.Check()
			}
			takeOffer(p)
			if c.want == refused {
				require.Equal(t, wire.SASLFailed, takeSASLCode(p))
				p.WantSilence("its open is not answered")
				assert.True(t, p.AtEOF())
				assert.Empty(t, connectedUsers(r))
				assert.Equal(t, uint64(1), r.Core.Metrics().RefusedLogins)
			} else {
				require.Equal(t, wire.SASLOK, takeSASLCode(p))
				assert.Equal(t, []string{c.want}, connectedUsers(r))
				assert.Equal(t, c.mechanism, r.Core.Connections(wholeListing, nil)[0].Mechanism)
			}
			log := logText(r)
			assert.NotEmpty(t, log)
			assert.NotContains(t, log, annsPassword, "nor its hash, which here contains it")
		})
	}
}

func TestClientThatSkipsSASLIsItsCertificateOrAnonymous(t *testing.T) {
	for _, c := range []struct {
		auth        []core.Mechanism
		certificate string
		want        []string
	}{
		{anyMechanism, "carl", []string{"carl"}},
		{anyMechanism, "", []string{access.Anonymous}},
		{[]core.Mechanism{core.Anonymous}, "carl", []string{access.Anonymous}},
		{anyMechanism, "eve", nil},
		{[]core.Mechanism{core.Plain}, "carl", nil},
		{[]core.Mechanism{core.Plain, core.External}, "", nil},
	} {
		r := coretest.New(t, annAndCarl(), coretest.Mechanisms(c.auth...))
		p := r.Arrive(holding(c.certificate))
		p.Open()
		require.Equal(t, c.want, connectedUsers(r), "%+v", c)
		if c.want == nil {
			p.WantHeader("the router insists on SASL", wire.HeaderSASL)
			p.WantSilence("its open is not answered")
			assert.True(t, p.AtEOF())
		}
	}
}

func TestWithoutUsersAnyCertificateNamesItsClient(t *testing.T) {
	r := coretest.New(t, coretest.Users())
	wantRoundTrip(r.As("eve"), "it was admitted")
	p := r.Dial()
	p.SendPlain("eve", "anything")
	onlyLogin(t, r).Check()
	p.Open()
	assert.Equal(t, []string{"eve"}, connectedUsers(r), "no password is right")
}

func TestWhatIsPipelinedWaitsForThePasswordCheck(t *testing.T) {
	for password, right := range map[string]bool{annsPassword: true, "wrong": false} {
		r := coretest.New(t, annAndCarl())
		p := r.Arrive(core.Arrival{Remote: "[::ffff:192.0.2.7]:1"})
		var c *coretest.Consumer
		r.Batch(func() {
			p.SendPlain("ann", password)
			p.Open()
			c = p.Begin().Consumer("", coretest.Dynamic())
		})
		takeOffer(p)
		p.WantSilence("the password is being checked")
		require.True(t, p.Paused(), "nothing more is buffered meanwhile")
		require.Zero(t, r.Info().Links)
		wantRoundTrip(r.As("carl"), "others do not wait")

		login := onlyLogin(t, r)
		assert.Equal(t, netip.MustParseAddr("192.0.2.7"), login.Source)
		if login.Check(); right {
			c.WantAttached("nothing that it wrote is lost")
		} else {
			assert.Nil(t, c.Reply)
			assert.True(t, p.AtEOF())
		}
	}
}

func TestPasswordCheckThatComesTooLateAdmitsNobody(t *testing.T) {
	reload := func(option coretest.Option) func(*coretest.Router, coretest.Login) {
		return func(r *coretest.Router, _ coretest.Login) { require.NoError(t, r.Reload(option)) }
	}
	for name, c := range map[string]struct {
		meanwhile func(*coretest.Router, coretest.Login)
		want      wire.SASLCode
	}{
		"the time is up":       {func(r *coretest.Router, _ coretest.Login) { r.Sleep(10 * time.Second) }, wire.SASLTemporary},
		"the socket is gone":   {func(r *coretest.Router, _ coretest.Login) { r.Sleep(time.Hour) }, wire.SASLTemporary},
		"the router stops":     {func(r *coretest.Router, _ coretest.Login) { r.Shutdown() }, wire.SASLTemporary},
		"it was deferred":      {func(_ *coretest.Router, l coretest.Login) { l.Defer(errors.New("busy")) }, wire.SASLTemporary},
		"the user is removed":  {reload(coretest.Users(coretest.User{Name: "carl"})), wire.SASLFailed},
		"the password changes": {reload(coretest.Users(coretest.User{Name: "ann", Password: "new"})), wire.SASLFailed},
		"PLAIN is withdrawn":   {reload(coretest.Mechanisms(core.External)), wire.SASLFailed},
	} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, annAndCarl(), func(c *coretest.Config) { c.Name = "main" })
			p := r.Dial()
			p.SendPlain("ann", annsPassword)
			p.Open()
			login := onlyLogin(t, r)
			c.meanwhile(r, login)
			login.Check()

			takeOffer(p)
			assert.Equal(t, c.want, takeSASLCode(p))
			p.WantSilence("there is one outcome")
			assert.True(t, p.AtEOF())
			assert.Empty(t, connectedUsers(r))
		})
	}
}

func TestClientMayLeaveDuringItsPasswordCheck(t *testing.T) {
	r := coretest.New(t, annAndCarl())
	p := r.Dial()
	p.SendPlain("ann", annsPassword)
	p.Open()
	p.HangUp()
	onlyLogin(t, r).Check()
	r.WantEmpty("it has gone")
	assert.Zero(t, r.Core.Gauges())
}

func TestRoutersOwnConnectionHasItsRequestersRightsAndCountsForNothing(t *testing.T) {
	r := coretest.New(t, coretest.Users(coretest.User{Name: "ann", Manage: access.ManageRead, MaxConnections: 1}),
		coretest.Mechanisms(core.External), func(c *coretest.Config) { c.MaxConnections = 1 })
	r.As("ann").WantActive("it is the first")
	p := r.Arrive(core.Arrival{As: &core.Requester{User: "ann"}})
	p.Open()
	s := p.Begin()
	s.Sender(core.ManagementAddress).WantAttached("ann may read")
	s.Sender("orders").WantRefused("ann may not send", wire.UnauthorizedAccess)
	assert.Len(t, connectedUsers(r), 1)
}
