package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// A session that the router began speaks for many clients, so what one of them
// has said must not make its peer close the connection.

var inDoubt = &wire.State{Kind: wire.CodeModified, DeliveryFailed: true}

// conformDisposition gives a disposition's state its exact types, or else a stand-in that loses no message.
func conformDisposition(d *wire.Disposition) {
	state, err := d.State.Conformed()
	switch {
	case err == nil:
	case d.State.Kind == wire.CodeModified:
		bare := *d.State
		bare.Annotations, state = nil, &bare
	case d.Role == wire.Receiver && d.Settled:
		state = inDoubt // no state at all might be taken for accepted
	}
	d.State = state
}

// conformTransfer does the same for the state of an [Outgoing], whose stand-in is none.
func conformTransfer(state *wire.State) *wire.State {
	state, _ = state.Conformed()
	return state.Within(MaxTransferState)
}
