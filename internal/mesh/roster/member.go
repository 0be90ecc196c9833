package roster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/memberlist"
)

// A Member is an interior router, as it describes itself.
// Advertise, Zone and RuleDigest may take about 500 bytes together.
type Member struct {
	// ID is the router's name, of 1 to 255 bytes.
	ID string
	// Boot tells one run of the router from the next.
	Boot uint64
	// Advertise is the host:port of its mesh listener, or empty if it only dials out.
	Advertise string
	// Zone is the zone that it is in.
	Zone string
	// RuleDigest is equal on routers whose address rules are equal.
	RuleDigest string
}

// maxIDSize lets any escaped id and the largest metadata share one of memberlist's packets.
const maxIDSize = 255

func (m Member) validate() error {
	if m.ID == "" {
		return errors.New("the router's id is empty")
	}
	if len(m.ID) > maxIDSize {
		return fmt.Errorf("the router's id has %d bytes, and the limit is %d", len(m.ID), maxIDSize)
	}
	// memberlist would panic.
	if size := len(m.metadata()); size > memberlist.MetaMaxSize {
		return fmt.Errorf("the advertised address (%d bytes), zone (%d) and rule digest (%d) make %d bytes of metadata, "+
			"and the limit is %d: shorten the address or the zone",
			len(m.Advertise), len(m.Zone), len(m.RuleDigest), size, memberlist.MetaMaxSize)
	}
	return nil
}

// Join takes "name/address" and cuts it at the first slash, so a name must have none.
var (
	nameEscaper   = strings.NewReplacer("%", "%25", "/", "%2F")
	nameUnescaper = strings.NewReplacer("%25", "%", "%2F", "/")
)

// nodeName returns memberlist's name for the router with the given id.
func nodeName(id string) string { return nameEscaper.Replace(id) }

// routerID is the inverse of nodeName.
func routerID(name string) string { return nameUnescaper.Replace(name) }

// Metadata is a version byte, the boot id in 8 bytes, and then the advertised
// address, the zone and the rule digest, each after its length as a uvarint.
//
// Invariant: a later version only appends, so every release reads every version.
const (
	metadataVersion    = 1
	metadataHeaderSize = 1 + 8
)

func (m Member) metadata() []byte {
	b := binary.BigEndian.AppendUint64([]byte{metadataVersion}, m.Boot)
	for _, field := range []string{m.Advertise, m.Zone, m.RuleDigest} {
		b = binary.AppendUvarint(b, uint64(len(field)))
		b = append(b, field...)
	}
	return b
}

// parseMember reads the metadata of the router with the given id. The result does not alias b.
func parseMember(id string, b []byte) (_ Member, ok bool) {
	if len(b) < metadataHeaderSize || len(b) > memberlist.MetaMaxSize || b[0] == 0 {
		return Member{}, false
	}
	m := Member{ID: id, Boot: binary.BigEndian.Uint64(b[1:])}
	b = b[metadataHeaderSize:]
	for _, field := range []*string{&m.Advertise, &m.Zone, &m.RuleDigest} {
		size, n := binary.Uvarint(b)
		if n <= 0 || size > uint64(len(b)-n) {
			return Member{}, false
		}
		b = b[n:]
		*field, b = string(b[:size]), b[size:]
	}
	return m, true
}
