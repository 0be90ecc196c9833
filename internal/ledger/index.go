package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"
)

// An index is the Pebble database. It keeps no log of its own: it is durable
// as far as it was flushed, and the journal holds the rest.
type index struct {
	db      *pebble.DB
	fs      *failStopFS
	folder  folder
	options *pebble.Options
	cursor  *pebble.Iterator // for get, to which it makes neighbouring keys cheap; nil after a write
}

type indexMode int

const (
	indexCreate indexMode = iota
	indexInspect
	indexWrite
	indexCramped // as indexWrite, but with changes only in memory
)

// openIndex opens the index of the ledger in f. A disk that cannot be written is no error: see failure.
func openIndex(f folder, mode indexMode, log *slog.Logger) (*index, error) {
	x := &index{fs: newFailStopFS(f.fs), folder: f.sub(indexName)}
	x.options = pebbleOptions(x.fs, log)
	x.options.ErrorIfNotExists = mode != indexCreate
	x.options.ReadOnly = mode == indexInspect
	if mode == indexWrite || mode == indexCramped {
		x.fs.stop(rewriteManifest(x.folder))
	}
	if mode == indexCramped {
		x.fs.stop(errCramped)
	}
	var err error
	if x.db, err = pebble.Open(x.folder.dir, x.options); err != nil {
		return nil, indexError(err)
	}
	return x, nil
}

func pebbleOptions(fs *failStopFS, log *slog.Logger) *pebble.Options {
	o := &pebble.Options{
		FS:                  fs,
		Logger:              &pebbleLogger{log: log, fs: fs},
		DisableWAL:          true,
		CacheSize:           24 << 20, // includes the memtables
		MemTableSize:        8 << 20,
		LBaseMaxBytes:       8 << 20,
		MaxManifestFileSize: 1 << 20,
		MaxOpenFiles:        256,
		// Damage can stop compactions for good, and a commit must not wait for that.
		L0StopWritesThreshold: math.MaxInt32,
		// The default ends the process. Whoever was reading gets the error too.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	}
	// Tables of one kind of key seldom overlap older ones, and so are seldom rewritten.
	o.Experimental.SpanPolicyFunc = func(start []byte) (pebble.SpanPolicy, []byte, error) {
		return pebble.SpanPolicy{}, []byte{start[0] + 1}, nil
	}
	pinFormat(o)
	o.EnsureDefaults()
	return o
}

// pinFormat sets what Pebble records in its files, and so is part of our format, whatever its defaults become.
func pinFormat(o *pebble.Options) {
	const bundleSize = 16
	schema := colblk.DefaultKeySchema(pebble.DefaultComparer, bundleSize)
	o.FormatMajorVersion = pebble.FormatTableFormatV6 // the first with a checksum in the footer
	o.KeySchema, o.KeySchemas = schema.Name, sstable.MakeKeySchemas(&schema)
	o.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression } // which the others inherit
}

// rewriteManifest makes sure that the manifest which Pebble will read is on the
// disk, and not only in a page cache whose sync failed or never happened. Pebble
// deletes the tables that it does not name.
func rewriteManifest(f folder) error {
	found, err := pebble.Peek(f.dir, f.fs)
	if err != nil {
		return err
	}
	name := f.fs.PathBase(found.ManifestFilename)
	content, err := f.read(name)
	if err != nil {
		return err
	}
	return f.replace(name, bytes.NewReader(content))
}

// indexError classifies an error in reading the index. All that the operating
// system did not report is damage, and so is a missing file.
func indexError(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading the index: %w", err)
	}
	return damagedf("in the index: %w", err)
}

// failure returns why the index is no longer written to disk, if so. It can still be used.
func (x *index) failure() error { return x.fs.failure() }

// get returns a key's value, which is valid until the next call.
func (x *index) get(key []byte) (value []byte, found bool, err error) {
	if x.cursor == nil {
		if x.cursor, err = x.db.NewIter(nil); err != nil {
			return nil, false, indexError(err)
		}
	}
	if found = x.cursor.SeekPrefixGE(key); found {
		value = x.cursor.Value()
	}
	if err := x.cursor.Error(); err != nil {
		x.dropCursor()
		return nil, false, indexError(err)
	}
	return value, found, nil
}

func (x *index) dropCursor() {
	if x.cursor != nil {
		_ = x.cursor.Close() // get has reported its error
		x.cursor = nil
	}
}

// errStop ends a walk early.
var errStop = errors.New("stop")

// walk visits, in order, the keys that have the prefix and whose rest is not
// below from. The visitor gets the rest, and must keep neither it nor the value.
func (x *index) walk(prefix, from []byte, visit func(rest, value []byte) error) error {
	it, err := x.db.NewIter(&pebble.IterOptions{LowerBound: slices.Concat(prefix, from), UpperBound: prefixEnd(prefix)})
	if err != nil {
		return indexError(err)
	}
	for ok := it.First(); ok && err == nil; ok = err == nil && it.Next() {
		err = visit(it.Key()[len(prefix):], it.Value())
	}
	if err := it.Close(); err != nil {
		return indexError(err)
	}
	switch {
	case errors.Is(err, errStop):
		return nil
	case errors.Is(err, errMalformed):
		return indexError(err)
	}
	return err
}

// apply applies a batch atomically, in memory.
func (x *index) apply(b *pebble.Batch) error {
	x.dropCursor()
	return x.db.Apply(b, pebble.NoSync)
}

// flush makes all that was applied durable.
func (x *index) flush() error {
	if err := x.failure(); err != nil {
		return err
	}
	return errors.Join(x.db.Flush(), x.failure())
}

// verify checks the checksums of tables, of at most budget bytes in all.
func (x *index) verify(budget int64) error {
	levels, err := x.db.SSTables()
	if err != nil {
		return indexError(err)
	}
	for _, table := range slices.Concat(levels...) {
		if budget -= int64(table.Size); budget < 0 {
			break
		}
		name := table.BackingSSTNum.String() + ".sst"
		if err := x.verifyTable(name); err != nil {
			return indexError(fmt.Errorf("%s: %w", name, err))
		}
	}
	return nil
}

func (x *index) verifyTable(name string) error {
	file, err := x.folder.fs.Open(x.folder.path(name))
	if err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	table, err := sstable.NewReader(context.Background(), readable, x.options.MakeReaderOptions())
	if err != nil {
		return errors.Join(err, readable.Close())
	}
	return errors.Join(table.ValidateBlockChecksums(), table.Close())
}

func (x *index) close() error {
	x.dropCursor()
	return x.db.Close()
}
