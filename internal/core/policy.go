package core

import (
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Policy says what the clients of each virtual host may do.
type Policy struct{}

// policyState is what a core keeps for its policy.
type policyState struct{}

// connPolicy is what governs one connection.
type connPolicy struct{}

// applyPolicy admits a connection that opens, and sets its policy and its tenant.
func (*Conn) applyPolicy(*wire.Open) *wire.Error { return nil }

// leavePolicy undoes applyPolicy.
func (*Conn) leavePolicy() {}

// permitLink is asked first about each link that a client attaches, routed or not.
func (*Conn) permitLink(*attachment) *wire.Error { return nil }

// permitMessage is asked about each message of a connection that has a policy. On an anonymous
// link it is given the normalised address without the tenant, and otherwise nil.
func (*sender) permitMessage(*wire.Head, uint32, content, []byte) *wire.Error { return nil }

// permitStage is asked about what the options or the capabilities of a link that is not routed have chosen.
func (*Conn) permitStage(linkopt.Stage) *wire.Error { return nil }
