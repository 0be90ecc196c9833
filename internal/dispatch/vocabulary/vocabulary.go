// Package vocabulary has the names and the wording that clients of Qpid Dispatch 1.19 rely on.
package vocabulary

import (
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Version is the release of Dispatch whose behaviour is followed.
const Version = "1.19.0"

const (
	preconditionFailed wire.Condition = "amqp:precondition-failed"

	noRoute      = "No route to the destination node"
	linkDenied   = "link disallowed by local policy"
	sizeExceeded = "Message size exceeded"
)

// Dispatch returns the vocabulary.
func Dispatch() *core.Vocabulary {
	return &core.Vocabulary{
		Product:              "qpid-dispatch-router",
		Version:              Version,
		Capabilities:         []string{"qd.streaming-links"},
		ConnectionIDProperty: "qd.conn-id",
		WaypointCapability:   "qd.waypoint",
		FallbackCapability:   "qd.fallback",
		RouteProperty:        "x-opt-qd.address",
		IngressAnnotation:    "x-opt-qd.ingress",
		TraceAnnotation:      "x-opt-qd.trace",
		ToAnnotation:         "x-opt-qd.to",
		PhaseAnnotation:      "x-opt-qd.phase",
		StreamAnnotation:     "x-opt-qd.stream",
		TracePrefix:          "0/",
		TemporaryNames:       true,
		Errors:               errors(),
	}
}

func errors() map[core.Cause]*wire.Error {
	say := func(condition wire.Condition, description string) *wire.Error {
		return &wire.Error{Condition: condition, Description: description}
	}
	return map[core.Cause]*wire.Error{
		core.CauseUnavailableLink:    say(wire.NotFound, "Node not found"),
		core.CauseUnavailableMessage: say(wire.NotFound, "Deliveries cannot be sent to an unavailable address"),
		core.CauseNoSource:           say("qd:no-route-to-dest", noRoute),
		core.CauseNoTo:               say(preconditionFailed, "Routing failure: no address present"),
		core.CauseNoContainer:        say("qd:no-route-to-dest", noRoute),
		core.CauseContainerLost:      say("qd:routed-link-lost", "Connectivity to the peer container was lost"),
		core.CauseNoCoordinator: say(preconditionFailed,
			"The router can't coordinate transactions by itself, a linkRoute to a coordinator must be configured to use transactions."),
		core.CauseResumableLink:      say("qd:link-expiration", "Requested link expiration not allowed"),
		core.CauseRoutersOnly:        say("qd:connection-role", "Link attach forbidden on inter-router connection"),
		core.CauseForbiddenNode:      say("qd:no-route-to-dest", noRoute),
		core.CauseConnectionDenied:   say(wire.ResourceLimitExceeded, "connection disallowed by local policy"),
		core.CauseLinkLimit:          say(wire.ResourceLimitExceeded, linkDenied),
		core.CauseLinkDenied:         say(wire.UnauthorizedAccess, linkDenied),
		core.CauseTargetDenied:       say(wire.UnauthorizedAccess, "policy violation on target"),
		core.CauseUserID:             say(wire.UnauthorizedAccess, "user_id proxy violation"),
		core.CauseOversizeMessage:    say(wire.MessageSizeExceeded, sizeExceeded),
		core.CauseOversizeConnection: say(wire.ConnectionForced, sizeExceeded),
		core.CauseClosedByManagement: say(wire.ConnectionForced, "Connection forced-closed by management request"),
	}
}
