package ledger

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// The names in a ledger's folder, apart from those of segments.
const (
	formatName  = "FORMAT"
	lockName    = "LOCK"
	sealName    = "SEAL"
	reserveName = "RESERVE"
	indexName   = "index"

	segmentSuffix = ".journal"
	draftSuffix   = ".new" // of a file that is not yet complete
)

func segmentName(number uint64) string { return fmt.Sprintf("%010d%s", number, segmentSuffix) }

// A folder is a directory of a file system.
type folder struct {
	fs  vfs.FS
	dir string
}

func (f folder) path(name string) string { return f.fs.PathJoin(f.dir, name) }

func (f folder) sub(name string) folder { return folder{f.fs, f.path(name)} }

// open opens, for reading, a file that must exist.
func (f folder) open(name string) (vfs.File, error) {
	file, err := f.fs.Open(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damagedf("%s is missing", name)
	}
	return file, err
}

func (f folder) openForWriting(name string) (vfs.File, error) {
	return f.fs.OpenReadWrite(f.path(name), vfs.WriteCategoryUnspecified)
}

func (f folder) read(name string) ([]byte, error) {
	file, err := f.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// write creates a file and syncs its content, but not its name. If it fails, it removes the file.
func (f folder) write(name string, content io.Reader) error {
	file, err := f.fs.Create(f.path(name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = f.remove(name) // it only wastes space
	}
	return err
}

// replace gives a file new content, atomically and durably.
func (f folder) replace(name string, content io.Reader) error {
	if err := f.write(name+draftSuffix, content); err != nil {
		return err
	}
	return f.publish(name)
}

// publish gives a draft its final name, durably.
func (f folder) publish(name string) error {
	if err := f.fs.Rename(f.path(name+draftSuffix), f.path(name)); err != nil {
		return err
	}
	return f.sync()
}

// remove removes a file, if it exists.
func (f folder) remove(name string) error {
	if err := f.fs.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// sync makes the names in the folder durable.
func (f folder) sync() error {
	dir, err := f.fs.OpenDir(f.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// create creates the folder and its missing parents, durably.
func (f folder) create() error {
	if _, err := f.fs.Stat(f.dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := folder{f.fs, f.fs.PathDir(f.fs.PathJoin(f.dir))} // joining drops a final slash
	if parent.dir != f.dir {
		if err := parent.create(); err != nil {
			return err
		}
	}
	if err := f.fs.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	return parent.sync()
}

// segments returns the numbers of the journal's segments, in order.
func (f folder) segments() ([]uint64, error) {
	names, err := f.fs.List(f.dir)
	var numbers []uint64
	for _, name := range names {
		n, err := strconv.ParseUint(strings.TrimSuffix(name, segmentSuffix), 10, 64)
		if err == nil && name == segmentName(n) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}
