package router

import (
	"bytes"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/ledger"
	"github.com/signalbox-router/signalbox/internal/stored"
)

// ledgerWithATask returns the folder of a router that has stored "kept" and shut down.
func ledgerWithATask(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	r := startStoring(t, ledger.Options{}, storing(t, dir, storedJobs))
	c := r.client()
	c.store(c.sender("jobs"), "", "kept")
	r.stop()
	return dir
}

func wantTaskKept(t *testing.T, dir string) {
	t.Helper()
	c := startStoring(t, ledger.Options{}, storing(t, dir, storedJobs)).client()
	c.completeTasks(c.receiver("jobs", 1), "kept")
}

// filesIn leaves the lock's content out, as closing that file would end this process's lock on it.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() && entry.Name() != "LOCK" {
			content, err = os.ReadFile(path)
		}
		files[path] = string(content)
		return err
	}))
	return files
}

func replaceInFile(t *testing.T, path, old, replacement string) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, string(content), old)
	require.NoError(t, os.WriteFile(path, bytes.Replace(content, []byte(old), []byte(replacement), 1), 0o600))
}

func wantRefusedUntouched(t *testing.T, config Config, cause error, advice string) {
	t.Helper()
	before := filesIn(t, config.Router.DataDir)
	_, err := New(config, &Options{LogHandler: slog.DiscardHandler})
	assert.ErrorIs(t, err, cause)
	assert.ErrorContains(t, err, advice)
	assert.ErrorContains(t, err, filepath.Base(config.Router.DataDir))
	assert.Equal(t, before, filesIn(t, config.Router.DataDir))
}

func TestLedgerIsRefusedAndLeftUntouched(t *testing.T) {
	t.Parallel()
	dir := ledgerWithATask(t)
	config := storing(t, dir, storedJobs)

	journal := filepath.Join(dir, "0000000001.journal")
	replaceInFile(t, journal, "kept", "lost")
	wantRefusedUntouched(t, config, ledger.ErrDamaged, "restore the folder from a backup")
	replaceInFile(t, journal, "lost", "kept")

	format := filepath.Join(dir, "FORMAT")
	replaceInFile(t, format, "ledger 1", "ledger 2")
	wantRefusedUntouched(t, config, ledger.ErrNewerFormat, "run the release that wrote it")
	replaceInFile(t, format, "ledger 2", "ledger 1")

	other := config
	other.Router.ID = "B"
	wantRefusedUntouched(t, other, ledger.ErrOtherRouter, `set id = "A"`)

	wantRefusedUntouched(t, storing(t, filepath.Dir(dir), storedJobs), ledger.ErrNotLedger, "an empty or new folder")

	holder, _, err := ledger.Open(dir, "A", nil)
	require.NoError(t, err)
	_, err = New(config, nil)
	assert.ErrorIs(t, err, ledger.ErrInUse)
	assert.ErrorContains(t, err, "stop the router that is using it")
	require.NoError(t, holder.Close())

	wantTaskKept(t, dir)
}

// TestMain sees to it that none of these leaves a goroutine.
func TestLedgerIsReleased(t *testing.T) {
	t.Parallel()
	t.Run("by a router that never served", func(t *testing.T) {
		dir := ledgerWithATask(t)
		r := newRouter(t, storing(t, dir, storedJobs))
		require.NoError(t, r.Shutdown(patiently(t)))
		wantTaskKept(t, dir)
	})
	t.Run("when the mesh cannot be set up", func(t *testing.T) {
		dir := t.TempDir()
		config := storing(t, dir, storedJobs+"\n[mesh]\nlisten = '127.0.0.1:0'")
		config.Mesh.SecretFile = filepath.Join(dir, "gone.key")
		_, err := newOn(ledger.Options{}, config, &Options{LogHandler: slog.DiscardHandler})
		require.ErrorContains(t, err, "gone.key")
		require.FileExists(t, filepath.Join(dir, "FORMAT"), "the ledger was open by then")
		newRouter(t, storing(t, dir, storedJobs))
	})
	t.Run("when the core cannot read it", func(t *testing.T) {
		dir := ledgerWithATask(t)
		setMark := func(value []byte) {
			l, _, err := ledger.Open(dir, "A", nil)
			require.NoError(t, err)
			require.NoError(t, l.Commit([]stored.Write{{Op: stored.SetMark, Queue: stored.Queue{Address: "jobs", Name: "default"}, Name: "x", Value: value}}))
			require.NoError(t, l.Close())
		}
		setMark([]byte{0xff})
		_, err := New(storing(t, dir, storedJobs), &Options{LogHandler: slog.DiscardHandler})
		assert.ErrorContains(t, err, "restore the folder from a backup")
		setMark(nil)
		wantTaskKept(t, dir)
	})
}
