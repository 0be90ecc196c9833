//go:build unix

package interop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/manual"
)

func TestWalkthroughOfTheFirstScreen(t *testing.T) {
	w := newWalkthrough(t, "README.md")
	steps := w.steps("Install, run, test")
	require.Equal(t, "CGO_ENABLED=0 go install ./cmd/signalbox", steps[0].Line, "the tests have built that package")
	w.take(steps[1:]...)
	w.await("signalbox stat links", `consumer +greetings `)
	w.await("signalbox why greetings", `next message: goes to `)
	w.wantDocumentedColumns("signalbox stat links")
	assert.Equal(t, "hello\n", w.stop())

	w.write("router.toml", manual.File(t, "router.toml"))
	w.startRouter("signalbox run -c router.toml")
	w.await("signalbox why work", `fanout: single`)
	w.stop()
}

func TestWalkthroughOfAMeshAndItsWorkers(t *testing.T) {
	w := newWalkthrough(t, "README.md")
	w.follow("A mesh of three")
	w.await("signalbox stat routers", `(?m)^a .*\n^b +interior +- +yes .*\n^c +interior +- +yes `)
	w.wantDocumentedColumns("signalbox stat routers")

	w.follow("A queue of workers")
	w.await("signalbox stat members", `(?m)(^rv.msg +dq.local .*\n){2}`)
	w.wantDocumentedColumns("signalbox stat members")
	printed := strings.NewReplacer("b got ", "", "c got ", "").Replace(w.stop())
	assert.ElementsMatch(t, []string{"hello", "one", "two", "three"}, strings.Fields(printed))
}

// wantDocumentedColumns compares the head of a table with the example in the reference.
func (w *walkthrough) wantDocumentedColumns(line string) {
	w.t.Helper()
	for _, block := range manual.Blocks(w.t, "console") {
		if step := block.Steps()[0]; step.Line == line {
			columns, _, _ := strings.Cut(step.Output, "\n")
			w.await(line, "^"+likeness(columns)+"\n")
			return
		}
	}
	w.t.Errorf("the manual has no example of %s", line)
}

func TestWalkthroughInPlaceOfDispatch(t *testing.T) {
	w := newWalkthrough(t, "README.md")
	w.write("qdrouterd.conf", manual.Read(t, "docs/migrating.md").Section(t, "Configuration files").Example(t, "conf"))
	const rule = `(?s)fanout: single.*balanced`
	w.follow("In place of Qpid Dispatch")
	w.await("signalbox why work", rule)
	w.stop()

	w.startRouter("signalbox run -c converted.toml")
	w.await("signalbox why work", rule)
	w.stop()
}

func TestWalkthroughOfAQueue(t *testing.T) {
	w := newWalkthrough(t, "docs/queues.md")
	w.follow("Distributed queues")
	assert.ElementsMatch(t, []string{"resized cat.png", "resized dog.png"}, strings.Split(strings.TrimSpace(w.stop()), "\n"))
}

func TestWalkthroughOfAnOrderedQueue(t *testing.T) {
	w := newWalkthrough(t, "docs/ordered-queues.md")
	w.save("Ordered queues", "toml", "router.toml")
	w.save("A poison message", "bash", "book.sh")
	steps := w.steps("A poison message")
	w.take(steps[:3]...)
	w.await("signalbox stat links", `consumer +failed-orders `) // a reader types more slowly
	w.take(steps[3:]...)
	sender := w.last("signalbox send orders --key acme")
	assert.Equal(t, 1, sender.wait())
	sender.awaitLog("1 of 3 not accepted: 1 rejected")

	w.follow("Holds")
	w.follow("Changing the number of lanes")
	w.await("signalbox stat queues", ` 8 +inactive `)
	w.stop()
}

func TestWalkthroughOfAStoredQueueAndItsBackup(t *testing.T) {
	w := newWalkthrough(t, "docs/stored-queues.md")
	w.save("Setting it up", "toml", "router.toml")
	steps := w.steps("Setting it up")
	router, worker := steps[0], steps[len(steps)-1]
	w.take(steps[:len(steps)-1]...)
	w.await("signalbox stat queues --json", `"stored": ?3\b`)
	w.stop()

	w.follow("Backing up and restoring")
	w.take(router, worker)
	work := w.last("signalbox work")
	work.await(&work.stdout, "^got one\ngot two\ngot three\n$")
	w.stop()
}

// quickHash stands in for "signalbox passwd", whose hashes take a busy machine with the race detector longer to check than a handshake may last.
func quickHash(t *testing.T, password string) string {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	return string(hash)
}

func TestWalkthroughOfASecuredRouter(t *testing.T) {
	const heading = "A router on a real network"
	w := newWalkthrough(t, "docs/security.md")
	w.save(heading, "toml", "router.toml")
	w.write("mesh.key", "a secret that is long enough\n")
	w.write("billing.password", "a password\n")
	server, operator := certtest.NewAuthority(t).IssueServer(), certtest.NewAuthority(t).IssueClient("operator")
	for name, file := range map[string]string{
		"tls.crt": server.Cert, "tls.key": server.Key, "ca.crt": server.CA,
		"operator.crt": operator.Cert, "operator.key": operator.Key, "clients.crt": operator.CA,
	} {
		require.NoError(t, os.Rename(file, filepath.Join(w.folder, name)))
	}

	steps := w.steps(heading)
	require.Contains(t, steps[0].Line, "export BILLING_HASH=")
	w.env = append(w.env, "BILLING_HASH="+quickHash(t, "a password"))
	w.take(steps[1])
	w.bound["router.example"] = w.bound[defaultAddress]
	w.take(steps[2:]...)
	listing := steps[len(steps)-1].Line
	w.await(listing, `billing +plain +yes`)
	w.await(strings.Replace(listing, "connections", "links", 1), `invoices\.billing`) // a receiver that is stopped before that has failed
	w.stop()
}

func TestWalkthroughOfALinkRoute(t *testing.T) {
	w := newWalkthrough(t, "docs/link-routes.md")
	broker := startRouter(t, `
		router = { id = "broker", data_dir = "data" }
		user = { name = "guest", password_hash = "`+quickHash(t, "guest")+`", send = "#", receive = "#" }
		address = { pattern = "queues.orders", queue = { settle = "stored" } }`)
	config := w.page.Section(t, "Link routes").Example(t, "toml")
	require.Contains(t, config, "127.0.0.1:5673")
	w.write("router.toml", strings.ReplaceAll(config, "127.0.0.1:5673", broker.address))

	steps := w.steps("Link routes")
	w.take(steps[0])
	w.await(steps[1].Line, "leads to 1 container")
	w.take(steps[2:]...)
	assert.Equal(t, "hello\n", w.last("signalbox recv").output())
	w.stop()
}

func TestWalkthroughOfAFileWithMistakes(t *testing.T) {
	w := newWalkthrough(t, "docs/configuration.md")
	steps := w.steps("Checking a file")
	w.write(strings.TrimPrefix(steps[0].Line, "cat "), steps[0].Output)
	w.take(steps[1:]...)
}
