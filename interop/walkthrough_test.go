//go:build unix

package interop

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/manual"
)

// A walkthrough types the commands of a page into a shell, as its reader would, in a folder
// of its own. Routers get free ports, which stand in for the page's in later commands.
type walkthrough struct {
	t       *testing.T
	page    manual.Page
	folder  string
	env     []string
	bound   map[string]string // addresses, by those that the page has
	started []typed
}

type typed struct {
	line string // as the page has it
	*process
}

const defaultAddress = "127.0.0.1:5672"

func newWalkthrough(t *testing.T, page string) *walkthrough {
	t.Helper()
	t.Parallel()
	path := "PATH=" + filepath.Dir(binary) + string(os.PathListSeparator) + os.Getenv("PATH")
	env := append(os.Environ(), path, "GORACE=atexit_sleep_ms=0")
	return &walkthrough{t: t, page: manual.Read(t, page), folder: t.TempDir(), env: env, bound: map[string]string{}}
}

func (w *walkthrough) write(name, text string) {
	w.t.Helper()
	require.NoError(w.t, os.WriteFile(filepath.Join(w.folder, name), []byte(text), 0o600))
}

// save makes a file of a section's example.
func (w *walkthrough) save(heading, language, name string) {
	w.t.Helper()
	w.write(name, w.page.Section(w.t, heading).Example(w.t, language))
}

func (w *walkthrough) steps(heading string) (steps []manual.Step) {
	w.t.Helper()
	for _, block := range w.page.Section(w.t, heading).Blocks {
		steps = append(steps, block.Steps()...)
	}
	require.NotEmpty(w.t, steps, "the commands under %q", heading)
	return steps
}

// follow takes all steps of a section.
func (w *walkthrough) follow(heading string) {
	w.t.Helper()
	w.take(w.steps(heading)...)
}

var (
	runsUntilStopped = regexp.MustCompile(`&$|^signalbox (recv|work) `)
	onlyLooks        = regexp.MustCompile(`^(cat|signalbox (stat|why)) `)
)

// take leaves running what does not end by itself. Any other command must do what the page shows.
func (w *walkthrough) take(steps ...manual.Step) {
	w.t.Helper()
	for _, step := range steps {
		switch {
		case strings.HasPrefix(step.Line, "signalbox run"):
			w.startRouter(step.Line)
		case runsUntilStopped.MatchString(step.Line):
			w.start(step.Line)
		case step.Output == "":
			w.start(step.Line).output()
		case onlyLooks.MatchString(step.Line):
			w.await(step.Line, "^"+likeness(step.Output)+"$")
		case strings.HasPrefix(step.Output, "signalbox: "):
			p := w.start(step.Line)
			assert.NotZero(w.t, p.wait(), step.Line)
			p.awaitLog("^" + likeness(step.Output) + "$")
		default:
			assert.Regexp(w.t, "^"+likeness(step.Output)+"$", w.start(step.Line).output(), step.Line)
		}
	}
}

var (
	// Times, the ids of tasks, epochs and ages.
	volatile = regexp.MustCompile(`\d{4}-\d\d-\d\dT\S+Z|\b[0-9a-f]{16}\b|\b\d{13}\b|\b\d+s\b`)
	blanks   = regexp.MustCompile(` +`)
)

// likeness returns a pattern for output that differs from what is shown only as one run does from the next.
func likeness(shown string) string {
	return blanks.ReplaceAllString(volatile.ReplaceAllString(regexp.QuoteMeta(shown), `\S+`), ` +`)
}

// await repeats a command until it succeeds with output that matches pattern.
func (w *walkthrough) await(line, pattern string) {
	w.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		p := w.start(line)
		status := p.wait()
		printed, _ := p.stdout.read()
		if status == 0 && wanted.MatchString(printed) {
			return
		}
		require.True(w.t, time.Now().Before(deadline), "%s printed\n%s\nrather than\n%s", line, printed, pattern)
	}
}

var serverAddress = regexp.MustCompile(`(--join |://(?:\w+@)?)([^\s/']+)`)

func (w *walkthrough) start(line string, flags ...string) *process {
	w.t.Helper()
	command := serverAddress.ReplaceAllStringFunc(strings.TrimSuffix(line, "&"), func(found string) string {
		match := serverAddress.FindStringSubmatch(found)
		require.Contains(w.t, w.bound, match[2], "no router of the page listens there: %s", line)
		return match[1] + w.bound[match[2]]
	})
	cmd := exec.Command("sh", "-c", "exec "+command+" "+strings.Join(flags, " "))
	cmd.Dir, cmd.Env = w.folder, append(slices.Clip(w.env), "SIGNALBOX_URL=amqp://"+cmp.Or(w.bound[defaultAddress], "127.0.0.1:0"))
	p := startProcess(w.t, cmd)
	w.started = append(w.started, typed{line, p})
	return p
}

// startRouter overrides each port, whether it comes from a flag, the file or a default.
func (w *walkthrough) startRouter(line string) {
	w.t.Helper()
	given := func(flag string) string {
		_, rest, _ := strings.Cut(line, " "+flag+" ")
		value, _, _ := strings.Cut(rest, " ")
		return value
	}
	file, _ := os.ReadFile(filepath.Join(w.folder, given("-c"))) // there may be none
	flags := []string{"--listen 127.0.0.1:0 --http 127.0.0.1:0"}
	if given("--mesh") != "" || strings.Contains(string(file), "\n[mesh]") {
		flags = append(flags, "--mesh 127.0.0.1:0")
	}
	p := w.start(line, flags...)

	bind := func(documented, record string) {
		if documented != "" {
			require.NotContains(w.t, w.bound, documented, "the address is in use: %s", line)
			w.bound[documented] = p.awaitLog(`msg=` + record + ` address=(\S+)\s`)[1]
		}
	}
	bind(cmp.Or(given("--listen"), defaultAddress), `listening`)
	bind(given("--mesh"), `"mesh listening"`)
	bind(given("--http"), `"http listening"`)
}

// last returns the process of the latest command that starts with those words.
func (w *walkthrough) last(words string) *process {
	w.t.Helper()
	for _, command := range slices.Backward(w.started) {
		if strings.HasPrefix(command.line, words) {
			return command.process
		}
	}
	w.t.Fatalf("%s has no command %q", w.page.Path, words)
	return nil
}

// stop ends what still runs, the routers last, and returns all that it had printed.
func (w *walkthrough) stop() (printed string) {
	w.t.Helper()
	for _, command := range slices.Backward(w.started) {
		select {
		case <-command.exited:
			if line := command.line; !runsUntilStopped.MatchString(line) || strings.HasPrefix(line, "signalbox send") {
				continue
			}
		default:
			command.signal(syscall.SIGTERM)
		}
		printed += command.output()
	}
	w.started = nil
	clear(w.bound)
	return printed
}
