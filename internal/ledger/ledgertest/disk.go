// Package ledgertest provides a simulated disk for [ledger.Options], which can
// lose power, fill up and fail.
package ledgertest

import (
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A Disk is a file system in memory that promises no more than POSIX does. Its
// paths use slashes, and relative ones start at the root. It is safe for concurrent use.
type Disk struct {
	mu       sync.Mutex
	root     *node
	locks    map[string]bool
	capacity int64
	used     int64
	foreign  int64 // taken by Fill
	fault    Fault
	watch    func()
}

var _ vfs.FS = (*Disk)(nil)

// A Fault is a way in which a disk fails, with EIO.
type Fault int

// The faults.
const (
	None Fault = iota
	// FailSyncs is as on Linux: what a failed sync should have written can still
	// be read, but no later sync writes it. Some of it may have been written.
	FailSyncs
	// FailWrites fails every change, and every sync. Reading still works.
	FailWrites
)

// NewDisk returns an empty disk. A ledger on a small one, say of 2 MiB, has
// small segments, and so goes through all of its upkeep in few commits.
func NewDisk(capacity int64) *Disk {
	return &Disk{root: newDir(), locks: map[string]bool{}, capacity: capacity}
}

// SetFault makes the disk fail in one way from now on, or with None, mends it.
func (d *Disk) SetFault(f Fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = f
}

// Fill takes all the space that is free now, as another program might.
func (d *Disk) Fill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.foreign = d.capacity - d.used
}

// Free gives back what Fill took.
func (d *Disk) Free() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.foreign = 0
}

// Used returns the size of all files.
func (d *Disk) Used() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.used
}

// Watch has f called before each change and each sync, on the goroutine that
// makes it. It may cut the power or set a fault there. Nil ends the watch.
func (d *Disk) Watch(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watch = f
}

// PowerCut returns the disk as it might be found after a power cut now: with all that
// was synced, and of the rest whatever chance picks, or nothing if chance is nil.
// The original goes on unharmed, so that its users can be closed.
func (d *Disk) PowerCut(chance *rand.Rand) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	after := NewDisk(d.capacity)
	after.foreign = d.foreign
	after.root = d.root.survivor(chance, &after.used)
	return after
}

// change runs a change or a sync under the lock, unless the disk refuses them all.
func (d *Disk) change(op, name string, do func() error) error {
	d.mu.Lock()
	watch := d.watch
	d.mu.Unlock()
	if watch != nil {
		watch()
	}
	return d.read(op, name, func() error {
		if d.fault == FailWrites {
			return syscall.EIO
		}
		return do()
	})
}

func (d *Disk) read(op, name string, do func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := do(); err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

func (d *Disk) free() int64 { return max(d.capacity-d.used-d.foreign, 0) }

func parts(name string) []string {
	return strings.FieldsFunc(path.Clean("/"+name), func(r rune) bool { return r == '/' })
}

func (d *Disk) find(name string) (*node, error) {
	n := d.root
	for _, part := range parts(name) {
		if n = n.names[part]; n == nil {
			return nil, fs.ErrNotExist
		}
	}
	return n, nil
}

// relink changes what names in the directory of name refer to, in one step. Nil removes a name.
func (d *Disk) relink(name string, step map[string]*node) error {
	dir, err := d.find(path.Dir(name))
	if err != nil {
		return err
	}
	if dir.names == nil {
		return syscall.ENOTDIR
	}
	for base, n := range step {
		d.used += n.size() - dir.names[base].size()
	}
	applyStep(dir.names, step)
	dir.steps = append(dir.steps, step)
	return nil
}

// Create implements [vfs.FS].
func (d *Disk) Create(name string, _ vfs.DiskWriteCategory) (vfs.File, error) {
	n := &node{}
	err := d.change("create", name, func() error {
		if d.free() == 0 {
			return syscall.ENOSPC
		}
		return d.relink(name, map[string]*node{path.Base(name): n})
	})
	if err != nil {
		return nil, err
	}
	return &file{disk: d, node: n, name: name}, nil
}

// Open implements [vfs.FS].
func (d *Disk) Open(name string, _ ...vfs.OpenOption) (vfs.File, error) {
	f := &file{disk: d, name: name}
	if err := d.read("open", name, func() (err error) { f.node, err = d.find(name); return err }); err != nil {
		return nil, err
	}
	return f, nil
}

// OpenReadWrite implements [vfs.FS].
func (d *Disk) OpenReadWrite(name string, category vfs.DiskWriteCategory, _ ...vfs.OpenOption) (vfs.File, error) {
	if f, err := d.Open(name); err == nil {
		return f, nil
	}
	return d.Create(name, category)
}

// OpenDir implements [vfs.FS].
func (d *Disk) OpenDir(name string) (vfs.File, error) { return d.Open(name) }

// Remove implements [vfs.FS].
func (d *Disk) Remove(name string) error {
	return d.change("remove", name, func() error {
		if _, err := d.find(name); err != nil {
			return err
		}
		return d.relink(name, map[string]*node{path.Base(name): nil})
	})
}

// RemoveAll implements [vfs.FS].
func (d *Disk) RemoveAll(name string) error {
	return d.change("remove", name, func() error { return d.relink(name, map[string]*node{path.Base(name): nil}) })
}

// Rename implements [vfs.FS], within one directory.
func (d *Disk) Rename(oldName, newName string) error {
	return d.change("rename", oldName, func() error {
		n, err := d.find(oldName)
		if err != nil {
			return err
		}
		if path.Dir(oldName) != path.Dir(newName) {
			return syscall.EXDEV
		}
		return d.relink(oldName, map[string]*node{path.Base(oldName): nil, path.Base(newName): n})
	})
}

// Link implements [vfs.FS], as a file system without hard links does.
func (*Disk) Link(oldName, _ string) error {
	return &fs.PathError{Op: "link", Path: oldName, Err: syscall.EPERM}
}

// ReuseForWrite implements [vfs.FS].
func (d *Disk) ReuseForWrite(oldName, newName string, _ vfs.DiskWriteCategory) (vfs.File, error) {
	if err := d.Rename(oldName, newName); err != nil {
		return nil, err
	}
	return d.Open(newName)
}

// MkdirAll implements [vfs.FS].
func (d *Disk) MkdirAll(name string, _ fs.FileMode) error {
	return d.change("mkdir", name, func() error {
		dir := "/"
		for _, part := range parts(name) {
			dir = path.Join(dir, part)
			if _, err := d.find(dir); err == nil {
				continue
			}
			if err := d.relink(dir, map[string]*node{part: newDir()}); err != nil {
				return err
			}
		}
		return nil
	})
}

// Lock implements [vfs.FS]. It makes no file.
func (d *Disk) Lock(name string) (io.Closer, error) {
	name = path.Clean("/" + name)
	err := d.read("lock", name, func() error {
		if d.locks[name] {
			return syscall.EAGAIN
		}
		d.locks[name] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	return lock{d, name}, nil
}

type lock struct {
	disk *Disk
	name string
}

func (l lock) Close() error {
	l.disk.mu.Lock()
	defer l.disk.mu.Unlock()
	delete(l.disk.locks, l.name)
	return nil
}

// List implements [vfs.FS].
func (d *Disk) List(dir string) (names []string, err error) {
	err = d.read("list", dir, func() error {
		n, err := d.find(dir)
		if err == nil {
			names = slices.Sorted(maps.Keys(n.names))
		}
		return err
	})
	return names, err
}

// Stat implements [vfs.FS].
func (d *Disk) Stat(name string) (vfs.FileInfo, error) {
	f, err := d.Open(name)
	if err != nil {
		return nil, err
	}
	return f.Stat()
}

// GetDiskUsage implements [vfs.FS].
func (d *Disk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return vfs.DiskUsage{TotalBytes: uint64(d.capacity), AvailBytes: uint64(d.free()), UsedBytes: uint64(d.capacity - d.free())}, nil
}

// PathBase implements [vfs.FS].
func (*Disk) PathBase(name string) string { return path.Base(name) }

// PathJoin implements [vfs.FS].
func (*Disk) PathJoin(parts ...string) string { return path.Join(parts...) }

// PathDir implements [vfs.FS].
func (*Disk) PathDir(name string) string { return path.Dir(name) }

// Unwrap implements [vfs.FS].
func (*Disk) Unwrap() vfs.FS { return nil }
