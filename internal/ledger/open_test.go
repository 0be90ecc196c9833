package ledger

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// contents returns the files under dir.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		b, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(b)
		return err
	}))
	return files
}

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// wantRefusal requires that Open refuses dir and changes nothing in it.
func wantRefusal(t *testing.T, dir string, cause error, advice string) {
	t.Helper()
	before := contents(t, dir)
	l, _, err := Open(dir, testRouter, nil)
	if err == nil {
		_ = l.Close()
	}
	require.ErrorIs(t, err, cause)
	assert.ErrorContains(t, err, advice)
	assert.ErrorContains(t, err, filepath.Base(dir))
	assert.Equal(t, before, contents(t, dir), "the files are untouched")
}

// smallFS is the real disk, on which segments have the least size.
var smallFS = roomyFS{privateFS{vfs.Default}}

func openSmall(t *testing.T, dir string) *Ledger {
	t.Helper()
	l, _, err := Open(dir, testRouter, &Options{FS: smallFS})
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

const killedSize = 600

// killedLedger returns the folder of a process that was killed. Segments 1 and 2 are before the
// checkpoint, and 3 has two records after it. The last has the tasks after 20.
func killedLedger(t *testing.T) (dir string, lastRecord int, sealBeforeLast []byte) {
	t.Helper()
	dir = t.TempDir()
	l := openSmall(t, dir)
	for i := range int64(2) {
		require.NoError(t, l.Commit(adds(8*i+1, 8*i+8, killedSize)))
		require.NoError(t, l.journal.beginSegment())
		l.seal.index = l.journal.end // no checkpoint yet: two would start a compaction, whose timing varies
	}
	require.NoError(t, l.checkpoint())
	require.NoError(t, l.Commit(adds(17, 20, killedSize)))
	lastRecord, sealBeforeLast = int(l.journal.end.offset), l.seal.encode()
	require.NoError(t, l.Commit(adds(21, 24, 1000)))
	require.Equal(t, uint64(3), l.journal.end.segment)
	require.NoError(t, l.release())
	return dir, lastRecord, sealBeforeLast
}

// A harm changes a file's content. Nil removes the file.
type harm func([]byte) []byte

func flipAt(offset int) harm { return func(b []byte) []byte { b[offset] ^= 0x10; return b } }
func cutAt(offset int) harm  { return func(b []byte) []byte { return b[:offset] } }

var commonHarms = map[string]harm{
	"first byte flipped":  flipAt(0),
	"middle byte flipped": func(b []byte) []byte { return flipAt(len(b) / 2)(b) },
	"last byte flipped":   func(b []byte) []byte { return flipAt(len(b) - 1)(b) },
	"cut in half":         func(b []byte) []byte { return b[:len(b)/2] },
	"emptied":             cutAt(0),
	"missing":             func([]byte) []byte { return nil },
}

func (h harm) to(t *testing.T, path string) {
	t.Helper()
	b, err := os.ReadFile(path)
	require.NoError(t, err)
	if b = h(b); b == nil {
		require.NoError(t, os.Remove(path))
	} else {
		require.NoError(t, os.WriteFile(path, b, 0o600))
	}
}

func lastMatch(t *testing.T, dir, pattern string) string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(dir), pattern)
	require.NoError(t, err)
	require.NotEmpty(t, names, pattern)
	return slices.Max(names)
}

func TestDamageStopsOpen(t *testing.T) {
	sound, _, _ := killedLedger(t)
	for _, pattern := range []string{
		formatName, sealName, segmentName(1), segmentName(2), segmentName(3), "index/*.sst", "index/MANIFEST-*",
	} {
		for name, harm := range commonHarms {
			t.Run(pattern+" "+name, func(t *testing.T) {
				dir := copyOf(t, sound)
				harm.to(t, filepath.Join(dir, lastMatch(t, dir, pattern)))
				wantRefusal(t, dir, ErrDamaged, "restore the folder from a backup")
			})
		}
	}
	for _, pattern := range []string{indexName, "index/marker.manifest.*", "index/marker.format-version.*"} {
		t.Run(pattern+" missing", func(t *testing.T) {
			dir := copyOf(t, sound)
			require.NoError(t, os.RemoveAll(filepath.Join(dir, lastMatch(t, dir, pattern))))
			wantRefusal(t, dir, ErrDamaged, "restore the folder from a backup")
		})
	}
}

// After a power cut the seal may be old, so the journal must speak for itself.
func TestTornWriteIsToldFromDamage(t *testing.T) {
	sound, lastRecord, oldSeal := killedLedger(t)
	require.NoError(t, os.WriteFile(filepath.Join(sound, sealName), oldSeal, 0o600))

	for name, harm := range map[string]harm{
		"cut in its header":   cutAt(lastRecord + 10),
		"cut in a message":    cutAt(lastRecord + 2000),
		"without its header":  func(b []byte) []byte { clear(b[lastRecord:][:512]); return b },
		"with a hole":         func(b []byte) []byte { clear(b[lastRecord+1024:][:512]); return b },
		"with a wrong length": flipAt(lastRecord + saltSize),
	} {
		t.Run("last record "+name, func(t *testing.T) {
			dir, m := copyOf(t, sound), modelOf(adds(1, 20, killedSize))
			harm.to(t, filepath.Join(dir, segmentName(3)))
			l := openSmall(t, dir)
			require.NoError(t, m.differences(l))
			m.commit(t, l, adds(25, 26, 10))
			require.NoError(t, l.release())
			require.NoError(t, m.differences(openSmall(t, dir)), "the torn record is not damage later either")
		})
	}

	require.NoError(t, os.WriteFile(filepath.Join(sound, sealName), seal{}.encode(), 0o600))
	for name, harm := range map[string]harm{
		"salt": flipAt(segmentHeaderSize), "length": flipAt(segmentHeaderSize + saltSize), "message": flipAt(lastRecord - 100),
	} {
		t.Run("earlier record's "+name, func(t *testing.T) {
			dir := copyOf(t, sound)
			harm.to(t, filepath.Join(dir, segmentName(3)))
			wantRefusal(t, dir, ErrDamaged, segmentName(3)+" has a bad or missing record at byte 36")
		})
	}
}

func TestDamageAfterOpenIsReported(t *testing.T) {
	sound, _, _ := killedLedger(t)
	for _, name := range []string{"middle byte flipped", "cut in half", "missing"} {
		t.Run("segment "+name, func(t *testing.T) {
			dir := copyOf(t, sound)
			l := openSmall(t, dir)
			commonHarms[name].to(t, filepath.Join(dir, segmentName(1)))
			_, err := l.Body(jobs, 4, nil)
			require.ErrorIs(t, err, ErrDamaged)
			assert.ErrorContains(t, err, `task 4 of queue "default" on "jobs"`)
			assert.ErrorContains(t, err, segmentName(1))
			_, err = l.Body(jobs, 12, nil)
			assert.NoError(t, err, "other tasks are not affected")
			assert.NoError(t, l.Commit(removes(4, 4)), "the task can be given up")
		})
	}

	t.Run("table", func(t *testing.T) {
		dir := copyOf(t, sound)
		l := openSmall(t, dir)
		flipAt(3).to(t, filepath.Join(dir, lastMatch(t, dir, "index/*.sst"))) // that of the tasks
		_, err := scanAll(l, stored.Scan{Queue: jobs})
		require.ErrorIs(t, err, ErrDamaged)
		_, err = l.Body(jobs, 1, nil)
		require.ErrorIs(t, err, ErrDamaged)
		require.ErrorIs(t, l.Commit(removes(1, 1)), ErrDamaged)
		require.NoError(t, l.Close())
	})
}

func TestOpenRefusesFoldersThatAreNotItsOwn(t *testing.T) {
	t.Run("in use", func(t *testing.T) {
		dir := t.TempDir()
		l := openSmall(t, dir)
		wantRefusal(t, dir, ErrInUse, "stop the router that is using it")
		require.NoError(t, l.Close())
		openSmall(t, dir)
	})
	t.Run("of another router", func(t *testing.T) {
		dir := t.TempDir()
		l, _, err := Open(dir, "west \"1\"\n", &Options{FS: smallFS})
		require.NoError(t, err)
		require.NoError(t, l.Close())
		wantRefusal(t, dir, ErrOtherRouter, `set id = "west \"1\"\n"`)
	})
	t.Run("newer", func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, formatName), []byte("signalbox ledger 2\nanything"), 0o600))
		wantRefusal(t, dir, ErrNewerFormat, "has version 2, and this release reads up to 1")
	})
	t.Run("no ledger", func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("mine"), 0o600))
		wantRefusal(t, dir, ErrNotLedger, `it holds "notes.txt"; set data_dir to an empty or new folder`)
	})
	t.Run("a file", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		_, _, err := Open(path, testRouter, nil)
		require.ErrorContains(t, err, "file")
	})
}

func TestOpenAcceptsTheRootOfAVolume(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "lost+found"), 0o700))
	require.NoError(t, openSmall(t, dir).Commit(adds(1, 1, 1)))
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files inherit the folder's access list")
	}
	dir := filepath.Join(t.TempDir(), "new")
	l := openSmall(t, filepath.Join(dir, "data")+string(filepath.Separator))
	require.NoError(t, l.Commit(adds(1, 8, minSegmentSize/4)))
	require.NoError(t, l.Close())
	tables := 0
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		if strings.HasSuffix(path, ".sst") {
			tables++
		}
		return nil
	}))
	assert.Positive(t, tables)
}
