package interop

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

const (
	// reloadListener is on a free port, and may be repeated.
	reloadListener = "[[listener]]\nlisten = '127.0.0.1:0'\nauth = ['anonymous', 'plain']\n"
	reloadAnybody  = "[[user]]\nname = 'anonymous'\nsend = ['#']\nreceive = ['#']\nmanage = 'write'\n"
	reloadNewRule  = "[[address]]\nprefix = 'fresh'\nno_consumer = 'fail'\n"
)

// userWithOwnName returns a [[user]] whose password is its name.
func userWithOwnName(t *testing.T, name string) string {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(name), bcrypt.MinCost)
	require.NoError(t, err)
	return fmt.Sprintf("[[user]]\nname = %q\npassword_hash = '%s'\n", name, hash)
}

func logInWithOwnName(t *testing.T, address, user string) (*amqp.Conn, error) {
	t.Helper()
	conn, err := amqp.Dial(t.Context(), "amqp://"+address, &amqp.ConnOptions{SASLType: amqp.SASLTypePlain(user, user)})
	if err == nil {
		t.Cleanup(func() { conn.Close() })
	}
	return conn, err
}

func wantClosedByRouter(t *testing.T, conn *amqp.Conn, cause string) {
	t.Helper()
	select {
	case <-conn.Done():
		assert.ErrorContains(t, conn.Err(), cause)
	case <-time.After(patience):
		t.Fatalf("the connection was not closed for %q", cause)
	}
}

// rewrite replaces the router's file.
func (r *router) rewrite(config ...string) {
	r.t.Helper()
	file := r.cmd.Args[slices.Index(r.cmd.Args, "-c")+1]
	require.NoError(r.t, os.WriteFile(file, []byte(strings.Join(config, "")), 0o600))
}

type listedConnection struct {
	ID        int    `json:"id"`
	Container string `json:"container"`
}

func loadConnections(r *router) []listedConnection {
	r.t.Helper()
	return slices.DeleteFunc(stat[listedConnection](r, "connections"), func(c listedConnection) bool { return !strings.HasPrefix(c.Container, "load-") })
}

func TestReloadUnderLoadTouchesOnlyWhatItConcerns(t *testing.T) {
	t.Parallel()
	mesh := privateMesh(t) + explicit
	b := startInterior(t, "B", ledgerConfig("B", t.TempDir())+mesh+loadRules)
	c := startInterior(t, "C", mesh, b.meshAddress)
	base, ann, bob := ledgerConfig("A", t.TempDir())+mesh, userWithOwnName(t, "ann"), userWithOwnName(t, "bob")
	// A's members outweigh B's, so that its reloads change the queues.
	rules := strings.ReplaceAll(loadRules, "tasks = 4", "tasks = 4, scheduler_weight = 2")
	a := startInterior(t, "A", base+linkTo(b, 1)+reloadListener+reloadAnybody+ann+rules)
	a.awaitRoute(route{"C", true, 2, "B", false})

	load := startLoad(t, a.router, b.router)
	load.awaitProgress()
	load.holdAt(load.stations[0])() // so its consumers have all connected
	type lanes struct {
		Router string `json:"scheduler_router"`
		Lanes  int    `json:"lanes"`
	}
	awaitStat(a.router, "queues", lanes{"A", 4})
	before := loadConnections(a.router)
	require.Len(t, before, 2*len(loadAddresses))
	removedUser, err := logInWithOwnName(t, a.address, "ann")
	require.NoError(t, err)

	rules = strings.Replace(rules, "lanes = 4", "lanes = 16", 1) + reloadNewRule
	a.rewrite(base, linkTo(b, 1), linkTo(c, 1), reloadListener, reloadListener, reloadAnybody, bob, rules)
	a.signal(syscall.SIGHUP)
	a.awaitLog(`msg="reloaded the configuration"`)
	wantClosedByRouter(t, removedUser, `the user "ann" was removed`)
	onNewListener, err := logInWithOwnName(t, a.awaitLog(`(?s)msg=listening .*msg=listening address=(\S+)\s`)[1], "bob")
	require.NoError(t, err)
	a.awaitRoute(direct("C", 1))
	awaitStat(a.router, "queues", lanes{"A", 16})
	load.awaitProgress()

	a.rewrite(base, linkTo(c, 1), reloadListener, reloadAnybody, bob, rules)
	a.run("reload")
	wantClosedByRouter(t, onNewListener, "was removed")
	a.awaitRoute(route{"B", true, 2, "C", false})
	load.awaitProgress()

	wantBadFilesRefused(t, a.router, base+reloadListener+ann)
	load.awaitProgress()
	_, err = logInWithOwnName(t, a.address, "bob")
	require.NoError(t, err, "the users are as they were")
	send := startSignalbox(t, "send", "fresh", "hello", "--url", a.url())
	assert.Equal(t, 1, send.wait(), "the rule that was added is still there")
	send.awaitLog("has no consumer")

	assert.Equal(t, before, loadConnections(a.router))
	book := load.finish(a.router)
	assert.Equal(t, map[loadOutcome]int{wasAccepted: len(book.arrivals)}, book.counts)
	assert.Equal(t, 2*len(loadAddresses)*len(load.stations), load.dials, "no client has had to connect again")
	t.Logf("%d messages were accepted, and arrived once", len(book.arrivals))
}

// wantBadFilesRefused spoils a file that would end the load in several ways.
func wantBadFilesRefused(t *testing.T, r *router, config string) {
	t.Helper()
	r.rewrite(config, "[[address]]\nprefix = 'x'\nfanuot = 'single'\n")
	r.signal(syscall.SIGHUP)
	r.awaitLog(`level=ERROR msg="the reload is refused.*router\.toml:\d+.*fanuot.*fanout`)

	for cause, spoilt := range map[string]string{
		"a restart is needed to change router.memory_limit": strings.Replace(config, "[router]\n", "[router]\nmemory_limit = '1GiB'\n", 1),
		r.address + ".*in use":                              config + "[[listener]]\nlisten = '" + r.address + "'\n",
	} {
		r.rewrite(spoilt)
		reload := startSignalbox(t, "reload", "--url", r.url())
		assert.Equal(t, 2, reload.wait(), cause)
		reload.awaitLog(cause)
	}
}
