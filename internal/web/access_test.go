package web

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/access"
)

var (
	publicPaths = []string{"/healthz", "/readyz", "/metrics"}
	readPaths   = []string{"/", "/api/v1/routers", "/debug/pprof/", "/debug/pprof/goroutine?debug=1"}
)

// passed is how the rig answers a command that has passed every check.
const passed = http.StatusServiceUnavailable

func TestRights(t *testing.T) {
	anonymous := func(right access.Manage) *access.Users {
		return usersByRight(t, &access.User{Name: access.Anonymous, Manage: right})
	}
	nobody := func(*http.Request) {}
	unverified := func(r *http.Request) {
		r.TLS = &tls.ConnectionState{PeerCertificates: []*x509.Certificate{{Subject: pkix.Name{CommonName: "write"}}}}
	}
	for name, tt := range map[string]struct {
		users       *access.Users
		who         change
		read, write int
	}{
		"no users":                  {nil, nobody, 200, 403},
		"no users, but a password":  {nil, as("write"), 200, 403},
		"no login":                  {usersByRight(t), nobody, 401, 401},
		"an unverified certificate": {usersByRight(t), unverified, 401, 401},
		"another scheme":            {anonymous(access.ManageWrite), header("Authorization", "Bearer x"), 401, 401},
		"anonymous may read":        {anonymous(access.ManageRead), nobody, 200, 401},
		"anonymous may write":       {anonymous(access.ManageWrite), nobody, 200, passed},
		"none":                      {anonymous(access.ManageWrite), as("none"), 403, 403},
		"read":                      {usersByRight(t), as("read"), 200, 403},
		"write":                     {usersByRight(t), as("write"), 200, passed},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, tt.users)
			for _, path := range publicPaths {
				assert.Equal(t, http.StatusOK, r.ask(path, tt.who).Code, path)
			}
			for _, path := range readPaths {
				response := r.ask(path, tt.who)
				assert.Equal(t, tt.read, response.Code, path)
				assert.Equal(t, tt.read == http.StatusUnauthorized, response.Header().Get("WWW-Authenticate") != "", path)
			}
			for _, path := range []string{"reload", "drain", "queues/skip"} {
				assert.Equal(t, tt.write, r.ask("POST /api/v1/"+path, tt.who).Code, path)
			}
			assert.Equal(t, tt.write == passed, r.ask("/debug/pprof/goroutine?debug=2", tt.who).Code == http.StatusOK, "arguments may be secrets")
			if tt.read != http.StatusOK {
				assert.Equal(t, tt.read, r.ask("/api/v1/events", tt.who).Code)
			}
		})
	}
}

func TestSession(t *testing.T) {
	r := newRig(t, usersByRight(t, &access.User{Name: access.Anonymous, Manage: access.ManageRead}))
	assert.JSONEq(t, `{"router":"A","user":null,"manage":"read"}`, r.ask("/api/v1/session").Body.String())
	assert.Equal(t, http.StatusUnauthorized, r.ask("/api/v1/session?login=true").Code)
	assert.JSONEq(t, `{"router":"A","user":"none","manage":"none"}`, r.ask("/api/v1/session?login=true", as("none")).Body.String())
	assert.Equal(t, http.StatusUnauthorized, newRig(t, usersByRight(t)).ask("/api/v1/session").Code)
	assert.Equal(t, http.StatusForbidden, newRig(t, nil).ask("/api/v1/session?login=true").Code)
}

func TestPasswordsAreNeitherAskedForNorTakenInTheClear(t *testing.T) {
	r := newRig(t, usersByRight(t))
	r.config.AllowPasswords = false
	for _, who := range [][]change{nil, {as("write")}} {
		response := r.ask("/", who...)
		assert.Equal(t, http.StatusForbidden, response.Code)
		assert.Contains(t, response.Body.String(), "set tls in [http]")
	}
}

func TestRefusedLoginsAreCountedAndLoggedSparingly(t *testing.T) {
	users := usersByRight(t, &access.User{Name: "certified", Manage: access.ManageWrite})
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, users)
		logIn := func(name, password string) {
			assert.Equal(t, http.StatusUnauthorized, r.ask("/", func(r *http.Request) { r.SetBasicAuth(name, password) }).Code, name)
		}
		logIn("read", "wrong-"+secret)
		logIn(secret, "read")
		for range 10 {
			logIn("certified", "")
		}
		assert.Equal(t, 10, strings.Count(r.log.String(), "login was refused"))
		assert.Contains(t, r.log.String(), "user=read")
		assert.NotContains(t, r.log.String(), secret)

		time.Sleep(time.Minute)
		logIn("read", "")
		assert.Contains(t, r.log.String(), "not_logged=2")
		assert.Contains(t, r.ask("/metrics").Body.String(), `signalbox_logins_refused_total{protocol="http"} 13`)
	})
}

func TestAStreamEndsWithItsPasswordOrItsRight(t *testing.T) {
	ann := func(hash string, right access.Manage) *access.Users {
		return access.NewUsers(&access.User{Name: "ann", PasswordHash: hash, Manage: right})
	}
	who := caller{"ann", true, ann("first", access.ManageWrite)}
	assert.True(t, who.mayStillRead(ann("first", access.ManageRead)))
	assert.False(t, who.mayStillRead(ann("second", access.ManageWrite)))
	assert.False(t, who.mayStillRead(ann("first", access.ManageNone)))
	assert.False(t, caller{name: access.Anonymous}.mayStillRead(who.users), "the router has got users")
}

func TestHostIsChecked(t *testing.T) {
	r := newRig(t, nil)
	for host, want := range map[string]int{
		"localhost": 200, "LOCALHOST.:1": 200, "192.0.2.1:8672": 200, "[::1]:8672": 200, "[::1]": 200, "listen.example": 200, "Further.Example:80": 200,
		"other.example:8672": 403, "localhost.other.example": 403, "127.0.0.1.other.example": 403, "a.further.example": 403, "": 403,
	} {
		named := func(r *http.Request) { r.Host = host }
		for _, path := range readPaths {
			assert.Equal(t, want, r.ask(path, named).Code, host+path)
		}
		for _, path := range publicPaths {
			assert.Equal(t, http.StatusOK, r.ask(path, named).Code, host+path)
		}
		assert.Equal(t, http.StatusOK, r.ask("/", named, func(r *http.Request) { r.TLS = &tls.ConnectionState{} }).Code, host)
	}
}

func TestOtherOriginsAreRefused(t *testing.T) {
	r := newRig(t, usersByRight(t))
	for _, tt := range []struct {
		origin, site string
		refused      bool
	}{
		{"http://localhost:8672", "", false},
		{"", "none", false},
		{"https://proxy.example", "same-origin", false},
		{"http://other.example", "", true},
		{"http://localhost:8080", "", true},
		{"null", "", true},
		{"", "cross-site", true},
		{"", "same-site", true},
	} {
		from := []change{as("write"), header("Origin", tt.origin), header("Sec-Fetch-Site", tt.site)}
		for _, line := range []string{"/api/v1/routers", "POST /api/v1/drain", "/debug/pprof/"} {
			assert.Equal(t, tt.refused, r.ask(line, from...).Code == http.StatusForbidden, "%s %+v", line, tt)
		}
		assert.Equal(t, "the console", r.ask("/", from...).Body.String(), "any site may link to the console")
	}
}

func TestEveryResponseHasTheSafeHeaders(t *testing.T) {
	r := newRig(t, nil)
	for _, path := range []string{"/", "/missing", "/api/v1/routers", "/api/v1/missing", "/metrics"} {
		h := r.ask(path).Header()
		assert.Contains(t, h.Get("Content-Security-Policy"), "frame-ancestors 'none'", path)
		assert.Equal(t, "nosniff", h.Get("X-Content-Type-Options"), path)
	}
	assert.Equal(t, "no-store", r.ask("/").Header().Get("Cache-Control"))
}
