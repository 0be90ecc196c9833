package conf

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/password"
	"github.com/signalbox-router/signalbox/router"
)

func TestWhomAListenerAdmits(t *testing.T) {
	const (
		must   = "authenticatePeer: yes|"
		tls    = "sslProfile: main|"
		noDB   = "sasldb_path: absent\n"
		withDB = "sasldb_path: users.db\n"
	)
	files := certtest.NewAuthority(t).IssueServer()
	t.Chdir(t.TempDir())
	writeFile(t, ".", "users.db", "")
	profile := fmt.Sprintf("sslProfile {|name: main|certFile: %s|privateKeyFile: %s|caCertFile: %s|}",
		filepath.ToSlash(files.Cert), filepath.ToSlash(files.Key), filepath.ToSlash(files.CA))
	someone := Options{Users: []router.UserConfig{{Name: "someone", PasswordHash: password.Masked}}}

	for _, tt := range []struct {
		why, listener, cyrus string
		options              Options
		auth, says           string // says is in the error if there is no auth, and else in a warning
	}{
		{why: "no password would be right", cyrus: noDB, auth: "[anonymous]"},
		{why: "some would be", cyrus: withDB, says: `f:1: listener.saslMechanisms: its users are in the Cyrus sasldb "users.db"`},
		{why: "the listener takes none", listener: "saslMechanisms: ANONYMOUS|", cyrus: withDB, auth: "[anonymous]"},
		{why: "Cyrus takes none", cyrus: withDB + "mech_list: ANONYMOUS", auth: "[anonymous]"},
		{why: "a daemon checks them", cyrus: "pwcheck_method: saslauthd", says: `Cyrus SASL's "saslauthd"`},
		{why: "they are asked for", listener: "saslMechanisms: PLAIN|", cyrus: noDB, auth: "[anonymous]", says: "nobody can log in here with a password"},
		{why: "they are the only way in", listener: must, cyrus: noDB, says: "signalbox passwd"},
		{why: "a conversion cannot know", listener: must, options: Options{Offline: true}, auth: "[plain]", says: "users are in Cyrus SASL"},
		{why: "the image has users", listener: must, cyrus: withDB, options: someone, auth: "[plain]"},
		{why: "PLAIN is weaker than asked for", listener: "saslMechanisms: SCRAM-SHA-1|", options: someone, says: "does not have SCRAM-SHA-1"},
		{why: "ANONYMOUS does not authenticate", listener: must + "saslMechanisms: ANONYMOUS PLAIN|", options: someone, auth: "[plain]"},
		{why: "unless it is all there is", listener: must + "saslMechanisms: ANONYMOUS|", auth: "[anonymous]", says: "admits anyone"},
		{why: "and Cyrus has it", listener: must + "saslMechanisms: ANONYMOUS|", cyrus: "mech_list: PLAIN", auth: "[nobody]", says: "admits nobody"},
		{why: "certificates", listener: must + tls + "saslMechanisms: EXTERNAL|", cyrus: withDB, auth: "[external]"},
		{why: "they need an authority", listener: must + "saslMechanisms: EXTERNAL|", auth: "[nobody]", says: "admits nobody"},
		{why: "Cyrus forbids them", listener: must + tls + "saslMechanisms: EXTERNAL|", cyrus: "mech_list: PLAIN", auth: "[nobody]", says: "admits nobody"},
	} {
		t.Run(tt.why, func(t *testing.T) {
			writeFile(t, ".", "qdrouterd.conf", tt.cyrus)
			result, err := Translate(tt.options, lines("listener {|"+tt.listener+"}|router {|saslConfigDir: .|}|"+profile))
			if tt.auth == "" {
				assert.ErrorContains(t, err, tt.says)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, tt.auth, fmt.Sprint(result.Config.Listeners[0].Auth))
			assert.Contains(t, joined(result.Warnings), tt.says)
			assert.Equal(t, tt.says == "", len(result.Warnings) == 0, result.Warnings)
		})
	}
}

func TestAConversionThatLacksUsersDoesNotRunOpen(t *testing.T) {
	c, _ := convert(t, "listener {|authenticatePeer: yes|}")
	_, err := c.Effective()
	assert.ErrorContains(t, err, "needs a [[user]]")

	c.Users = append(c.Users, router.UserConfig{Name: "ann", PasswordHash: password.Masked})
	_, err = c.Effective()
	assert.NoError(t, err, "a user is all that it lacks")
}

func TestExternalIsRefusedWhereItCannotWork(t *testing.T) {
	const (
		others = "sslProfile {|name: bare|certFile: a|privateKeyFile: b|}|authServicePlugin {|name: auth|port: 1|}"
		noCA   = `f:2: listener.saslMechanisms: EXTERNAL needs a caCertFile in the sslProfile "bare"`
	)
	for listener, want := range map[string]string{
		"EXTERNAL|sslProfile: bare":                       noCA,
		"EXTERNAL|sslProfile: bare|authenticatePeer: yes": noCA,
		"ANONYMOUS EXTERNAL|sslProfile: bare":             noCA,
		"EXTERNAL|saslPlugin: auth":                       "f:2: listener.saslMechanisms: EXTERNAL cannot be relayed",
	} {
		_, err := Translate(Options{Offline: true}, lines("listener {|saslMechanisms: "+listener+"|}|"+others))
		assert.ErrorContains(t, err, want, listener)
	}
}

func TestAuthServiceKeepsItsHostNameCheckWithoutAnAuthorityOfItsOwn(t *testing.T) {
	c, _ := convert(t, "sslProfile {|name: bare|}|authServicePlugin {|name: auth|host: auth.example|sslProfile: bare|}")
	assert.Nil(t, c.AuthServices["auth"].VerifyHostName, "any public certificate would pass otherwise")
}

func TestEveryClientMayConfigureAsInDispatch(t *testing.T) {
	c, _ := convert(t, "listener {|}")
	assert.Equal(t, router.ManageConfigure, c.Router.Manage)

	c, _ = convert(t, "listener {|authenticatePeer: yes|}")
	require.NotEmpty(t, c.Users)
	for _, u := range c.Users {
		assert.Equal(t, router.ManageConfigure, u.Manage, u.Name)
	}
}

func TestMechListHoldsForAListenerThatIsAddedLater(t *testing.T) {
	t.Chdir(t.TempDir())
	listener, err := schema.New(schema.Listener, map[string]any{"authenticatePeer": true, "saslMechanisms": "PLAIN"})
	require.NoError(t, err)
	someone := Options{Users: []router.UserConfig{{Name: "someone", PasswordHash: password.Masked}}}
	for list, want := range map[string]router.AuthMethod{"": router.AuthPlain, "external plain": router.AuthPlain, "EXTERNAL": router.AuthNobody} {
		writeFile(t, ".", "qdrouterd.conf", "sasldb_path: absent\nmech_list: "+list)
		result, err := Translate(someone, lines("router {|saslConfigDir: .|}"))
		require.NoError(t, err)
		warnings, err := Add(&result.Config, listener)
		require.NoError(t, err)
		assert.Equal(t, []router.AuthMethod{want}, result.Config.Listeners[0].Auth, list)
		assert.Equal(t, want == router.AuthNobody, len(warnings) == 1, warnings)
	}
}
