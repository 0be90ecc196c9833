package ledger

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// logOfLife returns what a ledger logs from its opening to its closing.
func logOfLife(t *testing.T, dir string, use func(*Ledger)) string {
	t.Helper()
	var log strings.Builder
	l, _, err := Open(dir, testRouter, &Options{FS: smallFS, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	require.NoError(t, err)
	use(l)
	require.NoError(t, l.Close())
	return log.String()
}

func TestOnlyANewLedgerIsLogged(t *testing.T) {
	dir := t.TempDir()
	assert.Contains(t, logOfLife(t, dir, func(*Ledger) {}), "created a new ledger")
	assert.Empty(t, logOfLife(t, dir, func(*Ledger) {}))
}

func TestTornTailIsLogged(t *testing.T) {
	dir, lastRecord, sealBeforeLast := killedLedger(t)
	cutAt(lastRecord+100).to(t, filepath.Join(dir, segmentName(3)))
	harm(func([]byte) []byte { return sealBeforeLast }).to(t, filepath.Join(dir, sealName))
	assert.Contains(t, logOfLife(t, dir, func(*Ledger) {}), fmt.Sprintf("segment=%s offset=%d bytes=100", segmentName(3), lastRecord))
}

func TestLastingFailureIsLoggedOnceInAWhile(t *testing.T) {
	stuck := errors.New("stuck fast")
	log := logOfLife(t, t.TempDir(), func(l *Ledger) {
		l.warn("one", stuck)
		l.warn("one", stuck)
		l.warn("another", stuck)
		l.warned["one"] = l.warned["one"].Add(-warnInterval)
		l.warn("one", stuck)
	})
	assert.Equal(t, 3, strings.Count(log, "stuck fast"))
}
