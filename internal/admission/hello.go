package admission

import (
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The bounds of what routers tell each other, which the configuration observes too.
const (
	MaxIDLength    = 255
	MaxZoneLength  = 63
	MaxCost        = 65535
	MinLinkTimeout = 50 * time.Millisecond
	MaxLinkTimeout = time.Hour
)

// An Identity is what a router says of itself in its open.
type Identity struct {
	ID          string
	Boot        uint64
	Edge        bool
	Zone        string
	LinkTimeout time.Duration
	Versions    Versions
}

// Versions is a range of versions of the records that follow the handshake.
type Versions struct{ Oldest, Newest uint32 }

// A hello is the contents of an open. Properties that it does not know are
// ignored, so that a later release can add some.
type hello struct {
	Identity

	cost          int           // 0 unless its [[mesh.link]] or [[listener]] gives one
	crossZoneCost int           // the dialler's is the one that counts
	host          string        // that the dialler has dialled, by which a listener chooses its vhost
	failover      []wire.Server // a listener's
}

// maxFailover servers fit in a frame, however long their names.
const maxFailover = 16

const (
	keyOldest        = "signalbox:oldest-version"
	keyNewest        = record.NewestVersionProperty
	keyBoot          = "signalbox:boot"
	keyEdge          = "signalbox:edge"
	keyZone          = "signalbox:zone"
	keyLinkTimeout   = "signalbox:link-timeout" // in milliseconds
	keyCost          = "signalbox:cost"
	keyCrossZoneCost = "signalbox:cross-zone-cost"
)

func (h *hello) Append(b []byte) []byte {
	p, start := wire.BeginMap(nil)
	p = wire.AppendUint(wire.AppendSymbol(p, keyOldest), h.Versions.Oldest)
	p = wire.AppendUint(wire.AppendSymbol(p, keyNewest), h.Versions.Newest)
	p = wire.AppendUlong(wire.AppendSymbol(p, keyBoot), h.Boot)
	p = wire.AppendBool(wire.AppendSymbol(p, keyEdge), h.Edge)
	p = wire.AppendString(wire.AppendSymbol(p, keyZone), h.Zone)
	p = wire.AppendUlong(wire.AppendSymbol(p, keyLinkTimeout), uint64(h.LinkTimeout.Milliseconds()))
	p = wire.AppendUlong(wire.AppendSymbol(p, keyCost), uint64(h.cost))
	p = wire.AppendUlong(wire.AppendSymbol(p, keyCrossZoneCost), uint64(h.crossZoneCost))
	if len(h.failover) > 0 {
		p = wire.AppendServers(wire.AppendSymbol(p, wire.FailoverProperty), h.failover)
	}
	open := wire.Open{ContainerID: h.ID, Hostname: h.host, MaxFrameSize: maxFrameSize, Properties: wire.EndCompound(p, start)}
	return open.Append(b)
}

// parseHello reads a peer's open, and picks the highest version that both ends speak.
func parseHello(open *wire.Open, own Identity) (h hello, version uint32, _ *RefusalError) {
	p := properties{values: open.Properties}
	h.ID = open.ContainerID
	h.Versions = Versions{uint32(p.number(keyOldest, 0, math.MaxUint32)), uint32(p.number(keyNewest, 0, math.MaxUint32))}
	// The versions come first: under one that we do not know, the rest may differ.
	version = min(h.Versions.Newest, own.Versions.Newest)
	if p.fault == nil && version < max(h.Versions.Oldest, own.Versions.Oldest) {
		return h, 0, refusef("no mesh protocol version is common to %.255q, which speaks %d to %d, and %q, which speaks %d to %d; "+
			"upgrade the older router, one release at a time",
			h.ID, h.Versions.Oldest, h.Versions.Newest, own.ID, own.Versions.Oldest, own.Versions.Newest)
	}
	h.Boot = p.number(keyBoot, 1, math.MaxUint64)
	h.Edge, _ = p.get(keyEdge).Bool()
	zone, _ := p.get(keyZone).Text()
	h.Zone = string(zone)
	h.LinkTimeout = time.Millisecond * time.Duration(
		p.number(keyLinkTimeout, uint64(MinLinkTimeout.Milliseconds()), uint64(MaxLinkTimeout.Milliseconds())))
	h.cost = int(p.number(keyCost, 0, MaxCost))
	h.crossZoneCost = int(p.number(keyCrossZoneCost, 1, MaxCost))
	h.failover = p.get(wire.FailoverProperty).Servers(maxFailover)
	switch {
	case h.ID == "", strings.ContainsAny(h.ID, "/? "), !isName(h.ID, MaxIDLength):
		return h, 0, garbled("%.40q is not a router's id", h.ID)
	case !isName(h.Zone, MaxZoneLength):
		return h, 0, garbled("%.40q is not a zone", h.Zone)
	}
	return h, version, p.fault
}

func isName(text string, limit int) bool {
	return len(text) <= limit && utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

// properties reads a map that has proved valid. The first fault sticks.
type properties struct {
	values wire.Value
	fault  *RefusalError
}

func (p *properties) get(key string) wire.Value {
	v, _ := p.values.Lookup(key)
	return v
}

func (p *properties) number(key string, least, most uint64) uint64 {
	n, ok := p.get(key).Uint()
	if ok && least <= n && n <= most {
		return n
	}
	if p.fault == nil {
		p.fault = garbled("the open has no %s from %d to %d", key, least, most)
	}
	return least
}

// linkCost returns the higher of the costs that were given, and else goes by the zones.
func linkCost(dialler, listener *hello) int {
	switch {
	case dialler.cost > 0 || listener.cost > 0:
		return max(dialler.cost, listener.cost)
	case dialler.Zone == listener.Zone:
		return 1
	}
	return dialler.crossZoneCost
}
