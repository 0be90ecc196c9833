package ledger

import (
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A seal says how far the journal and the index are known to be durable. Without
// it, one that has lost its end would look like one whose last write was torn.
//
// It is written after the syncs that it reports, so it may lag but never leads.
// Hence it needs no sync of its own, and a failure to write it does no harm.
type seal struct{ journal, index place }

const sealSize = 4*8 + checksumSize

func (s seal) encode() []byte {
	b := make([]byte, 0, sealSize)
	for _, p := range []place{s.journal, s.index} {
		b = binary.BigEndian.AppendUint64(b, p.segment)
		b = binary.BigEndian.AppendUint64(b, uint64(p.offset))
	}
	return appendChecksum(b)
}

func readSeal(f folder) (seal, error) {
	b, err := f.read(sealName)
	if err != nil {
		return seal{}, err
	}
	if len(b) != sealSize || !endsInChecksum(b) {
		return seal{}, damagedf("%s is not as it was written", sealName)
	}
	placeAt := func(b []byte) place {
		return place{binary.BigEndian.Uint64(b), int64(binary.BigEndian.Uint64(b[8:]))}
	}
	return seal{placeAt(b), placeAt(b[16:])}, nil
}

// A sealFile holds the seal. It is overwritten in place, within one sector.
type sealFile struct {
	seal
	file vfs.File
}

func (f *sealFile) write() { _, _ = f.file.WriteAt(f.encode(), 0) }

func (f *sealFile) sync() error { return f.file.SyncData() }

func (f *sealFile) close() error { return f.file.Close() }
