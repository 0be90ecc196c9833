package interop

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var browser = &library{name: "chromium", missing: func() error {
	if _, err := exec.LookPath("chromium"); err != nil {
		return fmt.Errorf("install Chromium: %w", err)
	}
	if err := exec.Command("node", "-e", "require.resolve('playwright-core')").Run(); err != nil {
		return fmt.Errorf("install Node.js and npm, then run 'npm ci' in interop/: %w", err)
	}
	return nil
}}

const (
	consoleRules = `
[http]
listen = "127.0.0.1:0"

[[address]]
prefix = "orders"
[address.queue]
ordered = true
lanes = 2
on_error = "park"
`
	anonymousMayWrite = `
[[user]]
name = "anonymous"
send = ["#"]
receive = ["#"]
manage = "write"
`
	// The last character would make what follows it run from right to left.
	markupAddress = `<img src=x onerror=alert(1)><script>alert(2)</script>&amp;"'` + "\u202e"

	// The second ends like the id of a task, so the console names it by its parked task.
	keyToRetry, keyToSkip, wildcardKey = "<b>new", "./0123456789abcdef", "<b>*"
)

// The script console_tour.js does what an operator would, and asks for a router's death when it is ready to see one.
func TestConsoleInBrowser(t *testing.T) {
	t.Parallel()
	browser.need(t)
	rules := privateMesh(t) + consoleRules
	a := startInterior(t, "A", rules+anonymousMayWrite)
	b := startInterior(t, "B", rules, a.meshAddress) // has no users, so its console only reads
	c := startInterior(t, "C", rules, a.meshAddress)

	startSignalbox(t, "recv", markupAddress, "--url", a.url())
	const failsOncePerKey = `test -e "$SIGNALBOX_KEY" || { touch "$SIGNALBOX_KEY"; echo '<i>declined</i>' >&2; exit 1; }`
	startSignalbox(t, "work", "orders", "--name", "<u>booker</u>", "--url", a.url(), "--", "sh", "-c", failsOncePerKey)
	retried := startSignalbox(t, "send", "orders", "--key", keyToRetry, "first", "second", "--url", a.url())
	skipped := startSignalbox(t, "send", "orders", "--key", keyToSkip, "first", "--url", a.url())
	startSignalbox(t, "send", "orders", "--key", wildcardKey, "first", "--url", a.url())

	tourConsole(t, map[string]string{
		"writable": a.consoleURL(), "readOnly": b.consoleURL(),
		"markupAddress": markupAddress, "keyToRetry": keyToRetry, "keyToSkip": keyToSkip, "wildcardKey": wildcardKey,
	}, map[string]func(){"crash B": b.crash, "crash C": c.crash})

	assert.Zero(t, retried.wait(), "both messages of the retried key were accepted")
	assert.Equal(t, 1, skipped.wait(), "the skipped message was rejected")
}

func (r *router) consoleURL() string {
	r.t.Helper()
	return r.awaitLog(`msg="http listening" .*console=(\S+)\s`)[1]
}

// tourConsole runs the script, which bounds its own waits, and does what it asks for on its standard output.
func tourConsole(t *testing.T, facts map[string]string, actions map[string]func()) {
	t.Helper()
	argument, err := json.Marshal(facts)
	require.NoError(t, err)
	chromium, err := exec.LookPath("chromium")
	require.NoError(t, err)
	requests, stdout, err := os.Pipe()
	require.NoError(t, err)
	defer requests.Close()

	cmd := exec.Command("node", "console_tour.js", chromium, string(argument))
	cmd.Stdout = stdout
	tour := startProcess(t, cmd)
	stdout.Close()
	for lines := bufio.NewScanner(requests); lines.Scan(); {
		require.Contains(t, actions, lines.Text())
		actions[lines.Text()]()
	}
	require.Zero(t, tour.wait(), "the tour's exit status")
}
