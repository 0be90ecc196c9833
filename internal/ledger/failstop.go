package ledger

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A failStopFS hides the disk's write errors from Pebble, which would end the
// process or retry for ever. From the first error on it leaves the disk alone, as
// a crash would, and keeps new files in memory. The database stays correct, but
// is no longer durable: its owner must look at failure, and in time open it anew.
//
// Invariant: a file that is being written is also in memory, whole.
type failStopFS struct {
	vfs.FS // the disk
	memory *vfs.MemFS

	mu    sync.Mutex // held while the disk is changed
	cause atomic.Pointer[error]
}

func newFailStopFS(disk vfs.FS) *failStopFS { return &failStopFS{FS: disk, memory: vfs.NewMem()} }

// failure returns the error that stopped the writing, if any.
func (f *failStopFS) failure() error {
	if cause := f.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// change runs a change to the disk, unless one has failed.
func (f *failStopFS) change(do func() error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure() == nil {
		if err := do(); err != nil {
			f.cause.Store(&err)
		}
	}
}

func (f *failStopFS) stop(cause error) { f.change(func() error { return cause }) }

// inMemory returns the name of a file's copy. A database has only one folder.
func (f *failStopFS) inMemory(name string) string { return f.PathBase(name) }

func (f *failStopFS) folderOf(name string) folder { return folder{f.FS, f.PathDir(name)} }

// orderMarker syncs the folder before a marker file comes or goes. Pebble creates a
// manifest, creates its marker and removes the old marker with no such sync between,
// and a power cut need not keep those in order.
func (f *failStopFS) orderMarker(name string) {
	if strings.HasPrefix(f.PathBase(name), "marker.") {
		f.change(f.folderOf(name).sync)
	}
}

func (f *failStopFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	copied, err := f.memory.Create(f.inMemory(name), category)
	if err != nil {
		return nil, err
	}
	file := &failStopFile{File: copied, fs: f, name: name}
	f.orderMarker(name)
	f.change(func() error {
		disk, err := f.FS.Create(name, category)
		if err == nil {
			file.disk = disk
		}
		return err
	})
	return file, nil
}

func (f *failStopFS) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	_ = f.Remove(oldName)
	return f.Create(newName, category)
}

func (f *failStopFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if file, err := f.memory.Open(f.inMemory(name)); err == nil {
		return file, nil
	}
	return f.FS.Open(name, options...)
}

func (f *failStopFS) Stat(name string) (vfs.FileInfo, error) {
	if info, err := f.memory.Stat(f.inMemory(name)); err == nil {
		return info, nil
	}
	return f.FS.Stat(name)
}

func (f *failStopFS) OpenDir(name string) (vfs.File, error) {
	dir, err := f.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &failStopFile{File: vfs.NewMemFile(nil), fs: f, disk: dir}, nil
}

func (f *failStopFS) Remove(name string) error {
	_ = f.memory.Remove(f.inMemory(name)) // most are not there
	f.orderMarker(name)
	f.change(func() error { return f.folderOf(name).remove(f.PathBase(name)) })
	return nil
}

func (f *failStopFS) Rename(oldName, newName string) error {
	_ = f.memory.Rename(f.inMemory(oldName), f.inMemory(newName)) // most are not there
	f.change(func() error { return f.FS.Rename(oldName, newName) })
	return nil
}

// MkdirAll does nothing: the database's folder is made with the ledger.
func (*failStopFS) MkdirAll(string, os.FileMode) error { return nil }

// Lock does nothing: the ledger's lock covers the database.
func (*failStopFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

// A failStopFile is a folder, or a file that is written from start to end.
type failStopFile struct {
	vfs.File // the copy in memory
	fs       *failStopFS
	name     string   // empty for a folder
	disk     vfs.File // nil only after a failure
}

func (f *failStopFile) Write(p []byte) (int, error) {
	f.fs.change(func() error {
		_, err := f.disk.Write(bytes.Clone(p)) // unlike an io.Writer, a vfs.File may spoil what it is given
		return err
	})
	return f.File.Write(p)
}

func (f *failStopFile) Sync() error {
	f.fs.change(func() error { return f.disk.Sync() })
	return nil
}

func (f *failStopFile) SyncData() error { return f.Sync() }

func (f *failStopFile) Close() error {
	if f.disk != nil {
		f.fs.stop(f.disk.Close())
	}
	if f.name != "" && f.fs.failure() == nil {
		_ = f.fs.memory.Remove(f.fs.inMemory(f.name)) // the disk has it all
	}
	return f.File.Close()
}
