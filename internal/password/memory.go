package password

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
)

// A digest stands for what it was made from, and is of no use outside this process.
type digest [16]byte

// A claim is that a password matches a hash.
type claim struct {
	source  netip.Prefix
	account digest // of the hash
	secret  digest // of the hash and the password
}

// memory spares a password that has matched its next comparison.
//
// A quick answer to the right password would let a source try guesses as fast as
// it can connect, without waiting for any. So once a source has offered an
// account anything else, it is answered quickly only for what it has been before.
type memory struct {
	key     []byte
	right   recent[digest] // secrets
	proved  recent[claim]
	doubted recent[claim] // without their secrets
}

func newMemory() memory { return memory{key: []byte(rand.Text())} }

// claim may be called without the checker's lock.
func (m *memory) claim(source netip.Prefix, hash string, password []byte) claim {
	mac := hmac.New(sha256.New, m.key)
	mac.Write(binary.AppendUvarint(nil, uint64(len(hash))))
	mac.Write([]byte(hash))
	account := digest(mac.Sum(nil))
	mac.Write([]byte{0})
	mac.Write(password)
	return claim{source, account, digest(mac.Sum(nil))}
}

func (m *memory) vouchesFor(cl claim) bool {
	claimant := claim{source: cl.source, account: cl.account}
	if m.proved.has(cl) || !m.doubted.has(claimant) && m.right.has(cl.secret) {
		m.remember(cl)
		return true
	}
	m.doubted.add(claimant)
	return false
}

func (m *memory) remember(cl claim) {
	m.right.add(cl.secret)
	m.proved.add(cl)
}

// generation is how many of its latest members a [recent] set keeps at least, and half as many as at most.
const generation = 8192

type recent[K comparable] struct{ young, old map[K]bool }

func (r *recent[K]) has(key K) bool { return r.young[key] || r.old[key] }

func (r *recent[K]) add(key K) {
	if r.young == nil || len(r.young) == generation {
		r.young, r.old = map[K]bool{}, r.young
	}
	r.young[key] = true
}
