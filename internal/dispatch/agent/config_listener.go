package agent

import (
	"cmp"
	"encoding/json"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/router"
)

var (
	peerRoleNames = map[router.PeerRole]string{
		"": "normal", router.PeerClient: "normal", router.PeerContainer: "route-container", router.PeerMesh: "inter-router", router.PeerEdge: "edge",
	}
	// strippedAnnotations says in which directions the trace is not kept.
	strippedAnnotations = map[router.KeepTrace]string{
		"": "no", router.KeepTraceBoth: "no", router.KeepTraceNone: "both", router.KeepTraceIn: "out", router.KeepTraceOut: "in",
	}
	addressFamilies = map[int]string{4: "IPv4", 6: "IPv6"}
)

func (a *agent) listeners() (entries []entry) {
	for i, l := range a.router.Effective().Listeners {
		entries = append(entries, entry{listenerEntity(l), removeAt(i, func(c *router.Config) *[]router.ListenerConfig { return &c.Listeners })})
	}
	return entries
}

func listenerEntity(l router.ListenerConfig) entity {
	e := socketEntity(schema.Listener, l.Name, l.Listen)
	e.setConnectionKeys(l.Role, l.TLS, l.Auth, l.ConnectionConfig)
	if l.AuthService != "" {
		e["saslPlugin"], e["saslMechanisms"] = l.AuthService, orNull(strings.Join(l.AuthServiceMechanisms, " "))
	}
	e["cost"], e["socketAddressFamily"] = cmp.Or(l.Cost, 1), orNull(addressFamilies[l.IPVersion])
	e["authenticatePeer"] = l.RequireCertificate || !slices.Contains(l.Auth, router.AuthAnonymous)
	e["requireSsl"] = l.TLS != "" && !l.TLSOptional
	e["requireEncryption"] = e["requireSsl"]
	e["multiTenant"], e["failoverUrls"] = l.MultiTenant, orNull(strings.Join(l.Failover, ", "))
	e["initialHandshakeTimeoutSeconds"] = nil
	if l.HandshakeTimeout != nil {
		e["initialHandshakeTimeoutSeconds"] = wholeSeconds(*l.HandshakeTimeout)
	}
	if e["http"] = l.HTTP != nil; l.HTTP != nil {
		e["healthz"], e["metrics"], e["websockets"], e["httpRootDir"] = *l.HTTP.Health, *l.HTTP.Metrics, l.WebSocket, orNull(l.HTTP.Root)
	}
	return e
}

// socketEntity returns a listener or a connector with the schema's defaults. The address is in normal form.
func socketEntity(t *schema.Type, name, address string) entity {
	e := entity{}
	for _, a := range t.Attributes {
		e[a.Name] = a.Default
	}
	host, port, _ := net.SplitHostPort(address)
	identity := t.Name + "/" + host + ":" + port
	if name != "" {
		identity += ":" + name
	}
	e["identity"], e["name"], e["host"], e["port"] = identity, cmp.Or(name, identity), host, port
	return e
}

// setConnectionKeys sets the attributes that listeners and connectors have in common, from an effective configuration.
func (e entity) setConnectionKeys(role router.PeerRole, tls string, auth []router.AuthMethod, c router.ConnectionConfig) {
	e["role"], e["policyVhost"] = peerRoleNames[role], orNull(c.Vhost)
	e["sslProfile"], e["saslMechanisms"] = orNull(tls), mechanismNames(auth)
	e["linkCapacity"], e["maxFrameSize"], e["idleTimeoutSeconds"] = c.LinkCapacity, c.MaxFrameSize, wholeSeconds(*c.IdleTimeout)
	e["maxSessions"], e["maxSessionFrames"] = orNull(c.MaxSessions), orNull(c.SessionWindow)
	e["stripAnnotations"] = strippedAnnotations[c.KeepTrace]

	decoder := json.NewDecoder(strings.NewReader(c.Properties))
	decoder.UseNumber()
	var properties map[string]any
	if decoder.Decode(&properties) == nil { // it fails only if there are none
		e["openProperties"] = properties
	}
}

func mechanismNames(methods []router.AuthMethod) any {
	var names []string
	for _, method := range methods {
		if method != router.AuthNobody {
			names = append(names, strings.ToUpper(string(method)))
		}
	}
	return orNull(strings.Join(names, " "))
}

// wholeSeconds rounds up, since 0 means that there is no limit.
func wholeSeconds(limit time.Duration) int64 { return int64((limit + time.Second - 1) / time.Second) }
