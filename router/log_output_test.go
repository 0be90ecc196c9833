package router

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/logbook"
)

func textOfFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// awaitLog returns once all that was logged has been written, however long that takes.
func awaitLog(r *Router) {
	r.logQueue.mu.Lock()
	drained := r.logQueue.drained
	r.logQueue.mu.Unlock()
	if drained != nil {
		<-drained
	}
}

func TestReloadFollowsTheRotationOfTheLogFile(t *testing.T) {
	t.Parallel()
	var usual strings.Builder
	config := withoutListener()
	config.Log.File = filepath.Join(t.TempDir(), "router.log")
	r := newRouterWith(t, config, &Options{LogOutput: &usual})
	r.Logger().Info("before")
	awaitLog(r)

	require.NoError(t, os.Rename(config.Log.File, config.Log.File+".1"))
	require.NoError(t, r.Reload(config))
	r.Logger().Info("after")
	awaitLog(r)

	assert.Regexp(t, "^time=.* msg=before\n$", textOfFile(t, config.Log.File+".1"))
	assert.Contains(t, textOfFile(t, config.Log.File), "msg=after\n")
	assert.Empty(t, usual.String())
	assert.Equal(t, "after", r.logSwitch.recent.Latest(1)[0].Message)
}

func TestLogFileThatCannotBeOpenedIsRefused(t *testing.T) {
	t.Parallel()
	config := withoutListener()
	config.Log.File = filepath.Join(t.TempDir(), "missing", "router.log")
	_, err := New(config, nil)
	assert.ErrorContains(t, err, "log: cannot open")

	var usual strings.Builder
	r := newRouterWith(t, withoutListener(), &Options{LogOutput: &usual})
	assert.ErrorIs(t, r.Reload(config), os.ErrNotExist)
	awaitLog(r)
	assert.Contains(t, usual.String(), "the reload is refused", "the log is where it was")
}

func TestOwnLayoutWritesToTheConfiguredOutput(t *testing.T) {
	t.Parallel()
	config := withoutListener()
	config.Log.File = filepath.Join(t.TempDir(), "router.log")
	r := newRouterWith(t, config, &Options{LogOutput: logbook.Styled{Writer: io.Discard, Layout: func(output io.Writer) slog.Handler {
		return slog.NewTextHandler(output, nil).WithAttrs([]slog.Attr{slog.String("layout", "own")})
	}}})
	r.Logger().Info("hello")
	awaitLog(r)
	assert.Contains(t, textOfFile(t, config.Log.File), "msg=hello layout=own\n")
}

func TestLogOutputKeys(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	parse := func(keys string) (Config, error) {
		return ParseConfig(filepath.Join(folder, "router.toml"), []byte("[log]\n"+keys))
	}
	for keys, mistake := range map[string]string{
		`output = "file"`:                   "log.file: must be set",
		`output = "stdot"`:                  `unknown value "stdot"`,
		`file = ""`:                         "is empty",
		"output = 'stdout'\nfile = 'a.log'": "nothing would be written to file",
	} {
		_, err := parse(keys)
		assert.ErrorContains(t, err, mistake)
	}

	config, err := parse(`file = "a.log"`)
	require.NoError(t, err)
	config, err = config.Effective()
	require.NoError(t, err)
	assert.Equal(t, LogConfig{Level: LogInfo, Format: LogText, Output: LogToFile, File: filepath.Join(folder, "a.log")}, config.Log)
	assert.NoFileExists(t, config.Log.File, "only a router opens it")
}
