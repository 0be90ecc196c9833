package core

import "github.com/signalbox-router/signalbox/internal/wire"

// A Vocabulary holds the names and the wording that clients see, so that those
// written for another router can stay as they are. It never changes behaviour.
type Vocabulary struct {
	// Of the open frame.
	Product, Version     string   // with no version, the router's own
	Capabilities         []string // offered and desired, beside the anonymous relay
	ConnectionIDProperty string   // none if it is empty

	// The capabilities of a terminus that stand for the link options "waypoint" and "fallback".
	// A waypoint after the first has a dot and its number behind that name.
	WaypointCapability, FallbackCapability string

	// RouteProperty is the key in a dynamic terminus's properties whose value chooses a link route.
	RouteProperty string

	// The message annotations that say where a message has been, and where it is bound.
	IngressAnnotation, TraceAnnotation, ToAnnotation, PhaseAnnotation, StreamAnnotation string
	TracePrefix                                                                         string // of a router's id there

	// TemporaryNames spells dynamic addresses as URLs whose last word begins with "temp.".
	TemporaryNames bool

	// Errors take the place of the router's own.
	Errors map[Cause]*wire.Error
}

var ownVocabulary = Vocabulary{
	Product:            "signalbox",
	WaypointCapability: "signalbox:waypoint",
	FallbackCapability: "signalbox:fallback",
	RouteProperty:      "signalbox:route",
	IngressAnnotation:  "x-opt-route-ingress",
	TraceAnnotation:    "x-opt-route-trace",
	ToAnnotation:       "x-opt-route-to",
	PhaseAnnotation:    "x-opt-route-phase",
}

// A Cause is a reason for an error that a [Vocabulary] may have words for.
type Cause uint8

// The causes.
const (
	CauseUnavailableLink    Cause = iota + 1 // to an address whose rule says so
	CauseUnavailableMessage                  // likewise
	CauseNoSource                            // of a receiver
	CauseNoTo                                // on an anonymous link
	CauseNoContainer                         // for a link route
	CauseContainerLost                       // of a routed link
	CauseNoCoordinator                       // has a link route
	CauseResumableLink                       // on a link route that allows none
	CauseRoutersOnly                         // a client's link on a listener for routers
	CauseForbiddenNode                       // another router's, or the router's own
	CauseConnectionDenied                    // by policy, like those that follow
	CauseLinkLimit                           // of senders or receivers
	CauseLinkDenied                          // for its address, or its kind
	CauseTargetDenied                        // of an anonymous message
	CauseUserID                              // of a message, which is not its sender's
	CauseOversizeMessage                     // as a message is rejected
	CauseOversizeConnection                  // as its connection is closed
	CauseClosedByManagement                  // of a connection
)

// word returns the vocabulary's error for a cause, or else the router's own.
func (c *Core) word(cause Cause, own *wire.Error) *wire.Error {
	if theirs := c.settings.Vocabulary.Errors[cause]; theirs != nil {
		return theirs
	}
	return own
}
