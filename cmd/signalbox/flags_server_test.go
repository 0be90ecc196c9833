package main

import (
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/router"
)

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// A securedRouter has the users admin, watcher and app, each with the password "s3cret".
type securedRouter struct {
	authority     *certtest.Authority
	ca            string
	secure, plain string // the host and port of a listener with TLS, and of one without
}

func startSecuredRouter(t *testing.T) *securedRouter {
	t.Helper()
	authority := certtest.NewAuthority(t)
	files := authority.IssueServer()
	hash, err := bcrypt.GenerateFromPassword([]byte("s3cret"), bcrypt.MinCost)
	require.NoError(t, err)
	config, err := router.ParseConfig("test.toml", fmt.Appendf(nil, `
		tls.public = { cert_file = %q, key_file = %q, ca_file = %q }
		listener = [{ listen = "127.0.0.1:0", tls = "public" }, { listen = "127.0.0.1:0" }]
		user = [
			{ name = "admin", password_hash = %[4]q, manage = "write" },
			{ name = "watcher", password_hash = %[4]q, manage = "read" },
			{ name = "app", password_hash = %[4]q, send = ["a"], receive = ["a"] },
		]`, files.Cert, files.Key, files.CA, hash))
	require.NoError(t, err)
	r, err := router.New(config, &router.Options{LogOutput: io.Discard})
	require.NoError(t, err)
	serve(t, r)
	return &securedRouter{authority, files.CA, r.Addrs()[0].String(), r.Addrs()[1].String()}
}

// as returns the flags of a user with a password.
func (r *securedRouter) as(user string) []string {
	return []string{"--url", "amqps://" + user + ":s3cret@" + r.secure, "--ca", r.ca}
}

// with returns the flags of a client with a certificate.
func (r *securedRouter) with(own certtest.Files) []string {
	return []string{"--url", "amqps://" + r.secure, "--ca", r.ca, "--cert", own.Cert, "--cert-key", own.Key}
}

// everyClientCommand has flags put before any "--".
func everyClientCommand(flags ...string) (lines [][]string) {
	for _, c := range slices.Concat(clientCommands, [][]string{
		{"stat", "--watch"}, {"queue", "a", "clear-stops"}, {"reload"}, {"drain"}, {"bench"}, {"work", "a", "--", "go"},
	}) {
		lines = append(lines, slices.Concat(c[:1], flags, c[1:]))
	}
	return lines
}

func wantOneLine(t *testing.T, status int, pattern string, args []string) {
	t.Helper()
	got := invocation{}.run(args...)
	assert.Equal(t, status, got.status, "%q", args)
	assert.Regexp(t, "^signalbox: .*"+pattern+".*\n$", got.stderr, "%q", args)
	assert.NotContains(t, got.stdout+got.stderr, "s3cret", "%q", args)
}

func TestWrongCredentialFlags(t *testing.T) {
	at := strings.TrimPrefix(startRouter(t, "").url, "amqp://")
	authority := certtest.NewAuthority(t)
	own, other := authority.IssueClient("app"), authority.IssueClient("app")
	secret, missing := fileWith(t, "s3cret\n"), filepath.Join(t.TempDir(), "missing")
	for want, flags := range map[string][]string{
		"a user but no password; give --password-file":     {"amqp://app@"},
		"no password.*leave the user out":                  {"amqps://app:@", "--cert", own.Cert},
		"given twice, in the URL and by --password-file":   {"amqp://app:s3cret@", "--password-file", secret},
		"--password-file needs a user":                     {"amqp://", "--password-file", secret},
		"--password-file: open .*missing":                  {"amqp://app@", "--password-file", missing},
		"--password-file: the first line of .* is empty":   {"amqp://app@", "--password-file", fileWith(t, "\ns3cret")},
		"--password-file: .*too long":                      {"amqp://app@", "--password-file", fileWith(t, strings.Repeat("s3cret", 1000))},
		"--password-file: .*UTF-16":                        {"amqp://app@", "--password-file", fileWith(t, "\xff\xfes\x003\x00")},
		"--ca is for TLS.*amqps://":                        {"amqp://", "--ca", own.CA},
		"--cert is for TLS.*amqps://":                      {"amqp://", "--cert", own.Cert, "--cert-key", own.Key},
		"--ca: open .*missing":                             {"amqps://", "--ca", missing},
		"--ca: .* holds no certificate":                    {"amqps://", "--ca", secret},
		"--cert: open .*missing":                           {"amqps://", "--cert", missing},
		"--cert: .* holds no private key; give --cert-key": {"amqps://", "--cert", own.Cert},
		"--cert-key needs --cert":                          {"amqps://", "--cert-key", own.Key},
		"--cert-key: open .*missing":                       {"amqps://", "--cert", own.Cert, "--cert-key", missing},
		"--cert and --cert-key .*does not match":           {"amqps://", "--cert", own.Cert, "--cert-key", other.Key},
	} {
		for _, args := range everyClientCommand(slices.Concat([]string{"--url", flags[0] + at}, flags[1:])...) {
			wantOneLine(t, exitUsage, want, args)
		}
	}
}

func TestAURLInTheWrongPlaceLosesItsPassword(t *testing.T) {
	const url = "amqps://ann:s3cret@localhost"
	long := "amqp://ann:" + strings.Repeat("s3cret", 100) + "@localhost"
	for _, args := range [][]string{{url}, {"stat", url}, {"stat", long}, {"stat", "-url=" + url}, {"bench", url}, {"stat", "--timeout", url}} {
		got := invocation{}.run(args...)
		assert.Equal(t, exitUsage, got.status)
		assert.Contains(t, got.stderr, "://ann:********")
		assert.NotContains(t, got.stderr, "s3cret")
	}
}

func TestWaysToLogIn(t *testing.T) {
	r := startSecuredRouter(t)
	own := r.authority.IssueClient("watcher")
	cert, err := os.ReadFile(own.Cert)
	require.NoError(t, err)
	key, err := os.ReadFile(own.Key)
	require.NoError(t, err)
	for _, flags := range [][]string{
		r.as("watcher"),
		r.with(own),
		{"--url", "amqps://" + r.secure, "--ca", r.ca, "--cert", fileWith(t, string(key)+string(cert))},
		{"--url", "amqp://watcher@" + r.plain, "--password-file", fileWith(t, "s3cret")},
		{"--url", "amqp://watcher@" + r.plain, "--password-file", fileWith(t, "\uFEFFs3cret\r\nmore\r\n")},
	} {
		got := invocation{}.run(append([]string{"stat"}, flags...)...)
		assert.Equal(t, exitSuccess, got.status, got.stderr)
	}
}

func TestMessagesCrossTLSAndStatShowsWhoSendsThem(t *testing.T) {
	r := startSecuredRouter(t)
	received := make(chan commandResult)
	go func() {
		received <- invocation{}.run(append([]string{"recv", "a", "--count=1"}, r.with(r.authority.IssueClient("app"))...)...)
	}()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		got := invocation{}.run(append([]string{"stat", "connections"}, r.as("watcher")...)...)
		assert.Regexp(t, `USER +AUTH +TLS(?s:.*)signalbox-recv-.* app +external +yes`, got.stdout)
	}, time.Minute, 10*time.Millisecond)
	assert.Equal(t, exitSuccess, invocation{}.run(append([]string{"send", "a", "x"}, r.as("app")...)...).status)
	assert.Equal(t, commandResult{0, "x\n", ""}, <-received)
}

func TestBenchLogsIn(t *testing.T) {
	r := startSecuredRouter(t)
	for _, flags := range [][]string{r.as("app"), r.with(r.authority.IssueClient("app"))} {
		status, _, stderr := runBriefBench(t, append(flags, "--address=a")...)
		assert.Equal(t, exitSuccess, status, stderr)
	}
}

func TestFailuresToLogInNameTheFlag(t *testing.T) {
	r, stranger := startSecuredRouter(t), certtest.NewAuthority(t)
	serving := func(change func(*x509.Certificate)) string {
		files := r.authority.Issue(change)
		other := startRouter(t, fmt.Sprintf("tls.t = { cert_file = %q, key_file = %q }\n[[listener]]\nlisten = '127.0.0.1:0'\ntls = 't'", files.Cert, files.Key))
		return "amqps://" + other.router.Addrs()[0].String()
	}
	elsewhere := serving(func(c *x509.Certificate) { c.DNSNames = []string{"elsewhere.example"} })
	expired := serving(func(c *x509.Certificate) { c.NotAfter = c.NotBefore.Add(time.Minute) })
	for want, flags := range map[string][]string{
		"authority that this system does not know.*--ca":    {"--url", "amqps://" + r.secure},
		"not from an authority in the file of --ca":         {"--url", "amqps://" + r.secure, "--ca", stranger.IssueServer().CA},
		"for another host.*--url":                           {"--url", elsewhere, "--ca", r.ca},
		"not valid .*expired":                               {"--url", expired, "--ca", r.ca},
		"does not speak TLS.*amqp:// in --url":              {"--url", "amqps://" + r.plain, "--ca", r.ca},
		"speaks TLS.*amqps:// in --url":                     {"--url", "amqp://" + r.secure},
		"admits no anonymous client.*--password-file":       {"--url", "amqps://" + r.secure, "--ca", r.ca},
		"refused the user or the password.*--password-file": {"--url", "amqps://app:s3cret2@" + r.secure, "--ca", r.ca},
		"refused the certificate of --cert.*common name":    r.with(r.authority.IssueClient("nobody")),
		"refused the certificate of --cert.*ca_file":        r.with(stranger.IssueClient("app")),
	} {
		wantOneLine(t, exitFailure, want, append([]string{"stat"}, flags...))
		wantOneLine(t, exitFailure, want, append([]string{"bench"}, flags...))
		wantOneLine(t, exitFailure, want, slices.Concat([]string{"work", "a"}, flags, []string{"--", "go"}))
	}
}

func TestMissingRightsAreSaidPlainly(t *testing.T) {
	r := startSecuredRouter(t)
	for _, command := range [][]string{{"stat"}, {"stat", "--watch"}, {"why", "a"}, {"drain"}} {
		wantOneLine(t, exitFailure, `the user "app" may not inspect or manage this router: .*manage = "read"`, append(command, r.as("app")...))
	}
	for _, command := range []string{"reload", "drain"} {
		wantOneLine(t, exitFailure, `manage = "write"`, append([]string{command}, r.as("watcher")...))
	}
	wantOneLine(t, exitFailure, "amqp:unauthorized-access", append([]string{"send", "b", "x"}, r.as("app")...))
	wantOneLine(t, exitFailure, "amqp:unauthorized-access", slices.Concat([]string{"work", "b"}, r.as("app"), []string{"--", "go"}))
}

func TestLongRunningCommandsReadTheirFilesAgain(t *testing.T) {
	f := serverFlags{url: "amqp://app@localhost"}
	f.files.Password = fileWith(t, "old")
	server, err := f.server()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(f.files.Password, nil, 0o600))
	assert.Equal(t, "app:old", f.renewed(server).User.String(), "the file is half written")
	require.NoError(t, os.WriteFile(f.files.Password, []byte("new"), 0o600))
	assert.Equal(t, "app:new", f.renewed(server).User.String())
}
