package web

import (
	"bytes"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/crypto/bcrypt"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/password"
)

// What needs AMQP is tested with whole routers, in package router.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a server whose host is an empty core without sockets.
type rig struct {
	*Server
	users *access.Users
	log   bytes.Buffer

	lock chan struct{} // a mutex that synctest can see through
	core *core.Core
}

func (*rig) Dial(core.Requester) (net.Conn, error) { return nil, errors.New("no AMQP here") }
func (r *rig) Users() *access.Users                { return r.users }
func (*rig) Ready() error                          { return nil }

func (r *rig) Do(f func(*core.Core, time.Time)) {
	r.lock <- struct{}{}
	defer func() { <-r.lock }()
	f(r.core, time.Now())
}

func newRig(t *testing.T, users *access.Users) *rig {
	t.Helper()
	r := &rig{users: users, lock: make(chan struct{}, 1)}
	r.core = core.New(core.Settings{ID: "A", MemoryLimit: 1 << 20, Users: users}, rand.Reader, time.Now())
	r.Server = New(Config{
		Host: r, Checker: password.NewChecker(), Logger: slog.New(slog.NewTextHandler(&r.log, nil)),
		Console: fstest.MapFS{"index.html": {Data: []byte("the console")}},
		Listen:  "listen.example:8672", Hosts: []string{"further.example"}, AllowPasswords: true,
	})
	t.Cleanup(r.Close)
	return r
}

const secret = "s3cret"

var secretHash = sync.OnceValues(func() ([]byte, error) { return bcrypt.GenerateFromPassword([]byte(secret), bcrypt.MinCost) })

// usersByRight are called as their rights are.
func usersByRight(t *testing.T, further ...*access.User) *access.Users {
	t.Helper()
	hash, err := secretHash()
	require.NoError(t, err)
	for _, right := range []access.Manage{access.ManageNone, access.ManageRead, access.ManageWrite} {
		further = append(further, &access.User{Name: right.String(), Manage: right, PasswordHash: string(hash)})
	}
	return access.NewUsers(further...)
}

type change func(*http.Request)

func as(user string) change { return func(r *http.Request) { r.SetBasicAuth(user, secret) } }

func header(name, value string) change { return func(r *http.Request) { r.Header.Set(name, value) } }

// ask takes a request as "METHOD PATH BODY", or a path alone.
func (r *rig) ask(line string, changes ...change) *httptest.ResponseRecorder {
	if strings.HasPrefix(line, "/") {
		line = "GET " + line
	}
	method, rest, _ := strings.Cut(line, " ")
	path, body, _ := strings.Cut(rest, " ")
	request := httptest.NewRequest(method, "http://localhost:8672"+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	for _, change := range changes {
		change(request)
	}
	response := httptest.NewRecorder()
	r.http.Handler.ServeHTTP(response, request)
	return response
}
