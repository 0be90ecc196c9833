package conf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/source"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/wire"
	"github.com/signalbox-router/signalbox/router"
)

// This file has the attributes that listeners and connectors share.

const mostSessions = 32768

var (
	roles = map[string]router.PeerRole{"route-container": router.PeerContainer, "inter-router": router.PeerMesh, "edge": router.PeerEdge}

	// keptTrace is the opposite of stripAnnotations.
	keptTrace = map[string]router.KeepTrace{
		"both": router.KeepTraceNone, "no": router.KeepTraceBoth, "in": router.KeepTraceOut, "out": router.KeepTraceIn,
	}
)

func joinsRouters(e *schema.Entity) bool {
	return e.String("role") == "inter-router" || e.String("role") == "edge"
}

// checkRole refuses a role that the router's mode forbids, in the words that tools match on.
func (t *translator) checkRole(e *schema.Entity) error {
	role, mesh := e.String("role"), t.config.Mesh
	isUplink := role == "edge" && e.Type == schema.Connector
	switch {
	case !joinsRouters(e):
	case mesh == nil:
		return errors.New("role='standalone' not allowed to connect to or accept connections from other routers. " +
			`Give the router "mode: interior" or "mode: edge"`)
	case mesh.Role == router.RoleEdge && !isUplink:
		return fmt.Errorf("role='%s' only allowed with router mode='interior'", role)
	case mesh.Role != router.RoleEdge && isUplink:
		return errors.New(`a connector with role='edge' needs router mode='edge'; between interior routers, write "role: inter-router"`)
	}
	return nil
}

var wellKnownPorts = map[string]int{"amqp": 5672, "amqps": 5671}

// hostPort joins the attributes host and port. The port may be a service's name.
func hostPort(e *schema.Entity) (string, error) {
	service := e.String("port")
	port, known := wellKnownPorts[service]
	if !known {
		var err error
		if port, err = net.LookupPort("tcp", service); err != nil || service == "" {
			return "", e.Errorf("port", "%s is neither a number from 0 to 65535 nor the name of a service", spell.Quote(service))
		}
	}
	return net.JoinHostPort(strings.Trim(e.String("host"), "[]"), strconv.Itoa(port)), nil
}

// ipVersion follows an attribute such as protocolFamily. Without one, 0.0.0.0
// still means IPv4 alone, where Go would take it for every address of both versions.
func ipVersion(e *schema.Entity, family string) int {
	switch ip, _ := netip.ParseAddr(e.String("host")); {
	case e.String(family) == "IPv6":
		return 6
	case e.String(family) == "IPv4", ip == netip.IPv4Unspecified() && e.Type == schema.Listener:
		return 4
	}
	return 0
}

// isLoopback reports whether a "host:port" involves no other machine.
func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return source.IsLoopback(host)
}

func connectionConfig(e *schema.Entity) (router.ConnectionConfig, error) {
	properties, err := openProperties(e)
	return router.ConnectionConfig{
		LinkCapacity:       cmp.Or(number(e, "linkCapacity"), defaultLinkCapacity),
		MaxFrameSize:       min(max(number(e, "maxFrameSize"), wire.MinMaxFrameSize), endpoint.MaxMaxFrameSize),
		IdleTimeout:        new(seconds(e, "idleTimeoutSeconds")),
		MaxSessions:        maxSessions(e),
		SessionWindow:      min(number(e, "maxSessionFrames"), endpoint.MaxSessionWindow),
		DuplicateLinkNames: true,
		Properties:         properties,
		KeepTrace:          keptTrace[e.String("stripAnnotations")],
		Vhost:              e.String("policyVhost"),
	}, err
}

func maxSessions(e *schema.Entity) int {
	if n := number(e, "maxSessions"); 0 < n && n < mostSessions {
		return n
	}
	return mostSessions
}

func cost(e *schema.Entity) int {
	if !e.Has("cost") || !joinsRouters(e) {
		return 0
	}
	return max(number(e, "cost"), 1)
}

// openProperties returns the attribute as JSON.
func openProperties(e *schema.Entity) (string, error) {
	properties := e.Map("openProperties")
	if !e.Has("openProperties") || len(properties) == 0 && joinsRouters(e) {
		return "", nil
	}
	if joinsRouters(e) {
		return "", e.Errorf("openProperties", "not allowed with the role %s; routers exchange no properties of yours", e.String("role"))
	}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if strings.HasPrefix(key, "qd.") || strings.HasPrefix(key, "x-opt-qd.") {
			return "", e.Errorf("openProperties", "the key %s is reserved for the router", spell.Quote(key))
		}
	}
	text, err := json.Marshal(keepFloats(properties))
	if err != nil {
		return "", e.Errorf("openProperties", "%v", err)
	}
	return string(text), nil
}

// keepFloats gives whole floats a point, without which JSON would turn them into integers.
func keepFloats(value any) any {
	switch v := value.(type) {
	case float64:
		if text := strconv.FormatFloat(v, 'g', -1, 64); !strings.ContainsAny(text, ".eIN") {
			return json.Number(text + ".0")
		}
	case []any:
		elements := make([]any, len(v))
		for i, element := range v {
			elements[i] = keepFloats(element)
		}
		return elements
	case map[string]any:
		members := make(map[string]any, len(v))
		for key, member := range v {
			members[key] = keepFloats(member)
		}
		return members
	}
	return value
}

func (t *translator) warnOfMessageLogging(e *schema.Entity) {
	if e.String("messageLoggingComponents") != "none" {
		t.warnf(e, "messageLoggingComponents", "has no effect: Signalbox logs no messages")
	}
}
