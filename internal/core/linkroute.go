package core

import (
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
	"github.com/signalbox-router/signalbox/mesh"
)

// A LinkRoute passes the links of some addresses on to a container.
type LinkRoute struct {
	Peering
	Name     string
	Match    string // a valid pattern or prefix, as it was written
	IsPrefix bool
	Inbound  bool // it routes senders

	AddPrefix, RemovePrefix string // of the address that the container sees
	RefusesResumable        bool
}

// linkRoutes is what a core keeps of them.
type linkRoutes struct{}

// routedLinks are those between this router and one other.
type routedLinks struct{}

// routeSender takes a link if a link route matches it, and then reports true.
func (*Conn) routeSender(*endpoint.Inbound, *attachment) (_ endpoint.InboundHandler, _ *wire.Error, routed bool) {
	return nil, nil, false
}

func (*Conn) routeReceiver(*endpoint.Outbound, *attachment) (_ endpoint.OutboundHandler, _ *wire.Error, routed bool) {
	return nil, nil, false
}

// reviewLinkRoutes follows the start, a reload, the start of a drain, and a container's coming or going.
func (*Core) reviewLinkRoutes() {}

func (*peer) listRoute(mesh.Change) {}

func (*peer) onLinkNote(*record.Note) error { return nil }

func (*peer) abandonRoutedLinks() {}
