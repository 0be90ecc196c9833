package ledgertest

import (
	"io"
	"io/fs"
	"path"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A file is an open node.
type file struct {
	disk   *Disk
	node   *node
	name   string
	offset int64
}

func (f *file) Read(p []byte) (int, error) {
	n, err := f.ReadAt(p, f.offset)
	if f.offset += int64(n); n > 0 {
		return n, nil
	}
	return 0, err
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	n := copy(p, f.node.data[min(offset, int64(len(f.node.data))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) Write(p []byte) (int, error) {
	n, err := f.WriteAt(p, f.offset)
	f.offset += int64(n)
	return n, err
}

// WriteAt writes as much as there is room for.
func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.disk.change("write", f.name, func() error {
		before := f.node.size()
		n = int(max(min(int64(len(p)), before+f.disk.free()-offset), 0))
		f.node.write(p[:n], int(offset))
		f.disk.used += f.node.size() - before
		if n < len(p) {
			return syscall.ENOSPC
		}
		return nil
	})
	return n, err
}

func (f *file) Sync() error {
	return f.disk.change("sync", f.name, func() error {
		if f.disk.fault == FailSyncs {
			f.node.failSync()
			return syscall.EIO
		}
		f.node.sync()
		return nil
	})
}

func (f *file) SyncData() error { return f.Sync() }

func (f *file) Stat() (vfs.FileInfo, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	return info{path.Base(f.name), int64(len(f.node.data)), f.node.names != nil}, nil
}

func (*file) Close() error                            { return nil }
func (*file) SyncTo(int64) (fullSync bool, err error) { return false, nil }
func (*file) Preallocate(_, _ int64) error            { return nil }
func (*file) Prefetch(_, _ int64) error               { return nil }
func (*file) Fd() uintptr                             { return vfs.InvalidFd }

type info struct {
	name  string
	size  int64
	isDir bool
}

func (i info) Name() string         { return i.name }
func (i info) Size() int64          { return i.size }
func (i info) IsDir() bool          { return i.isDir }
func (info) ModTime() time.Time     { return time.Time{} }
func (info) Sys() any               { return nil }
func (info) DeviceID() vfs.DeviceID { return vfs.DeviceID{} }

func (i info) Mode() fs.FileMode {
	if i.isDir {
		return fs.ModeDir | 0o700
	}
	return 0o600
}
