package agent

import (
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/internal/wire"
)

type connection = core.ConnectionInfo

var connectionColumns = map[string]func(*connection) any{
	"name":       func(c *connection) any { return "connection/" + hostOf(c) },
	"identity":   func(c *connection) any { return formatID(c.ID) },
	"host":       func(c *connection) any { return hostOf(c) },
	"role":       func(c *connection) any { return roleNames[c.Kind] },
	"dir":        func(c *connection) any { return direction(!c.Dialled) },
	"container":  func(c *connection) any { return c.Container },
	"properties": propertiesOf,
	"tenant":     func(c *connection) any { return orNull(strings.TrimPrefix(c.Tenant+"/", "/")) },
	"active":     func(c *connection) any { return !c.Standby },

	"isAuthenticated": func(c *connection) any { return !c.SkippedSASL },
	"sasl":            func(c *connection) any { return onlyIf(!c.SkippedSASL, string(c.Mechanism)) },
	"user":            func(c *connection) any { return orNull(c.User) },
	"isEncrypted":     func(c *connection) any { return c.TLS },
	"ssl":             func(c *connection) any { return c.TLS },
	"sslProto":        func(c *connection) any { return onlyIf(c.TLS, versionName(c.TLSVersion)) },
	"sslCipher":       func(c *connection) any { return onlyIf(c.TLS, tls.CipherSuiteName(c.TLSCipher)) },
	"sslSsf":          func(c *connection) any { return keyBits(c) },

	"uptimeSeconds":  func(c *connection) any { return seconds(c.Uptime) },
	"lastDlvSeconds": func(c *connection) any { return onlyIf(c.HasDelivered, seconds(c.SinceDelivery)) },

	"protocol":            constant[connection]("amqp"),
	"opened":              constant[connection](true),
	"adminStatus":         constant[connection]("enabled"),
	"operStatus":          constant[connection]("up"),
	"enableProtocolTrace": constant[connection](false),
}

var roleNames = map[core.ConnectionKind]string{
	core.OfClient: "normal", core.OfContainer: "route-container", core.OfInteriors: "inter-router", core.OfEdge: "edge",
}

func (a *agent) connectionType() *entityType {
	return &entityType{Type: schema.Connection, update: a.updateConnection, table: &table[int64, connection]{
		do: a.do, keys: (*core.Core).ConnectionIDs, describe: (*core.Core).Connection, parse: parseID, columns: connectionColumns,
	}}
}

// updateConnection closes a client's connection whose adminStatus is set to "deleted".
func (a *agent) updateConnection(r *request, current entity, changes map[string]any) (entity, error) {
	if changes["enableProtocolTrace"] == true {
		return nil, failuref(http.StatusNotImplemented, "this router cannot trace a connection's frames; set PN_TRACE_FRM=1 for a Proton client, or capture them")
	}
	if changes["adminStatus"] != "deleted" {
		return current, nil
	}
	id, _ := parseID(current.text("identity"))
	var closed bool
	a.do(func(c *core.Core, now time.Time) { closed = mayClose(r.from) && c.CloseConnection(id, r.from, now) })
	if !closed {
		return nil, errForbidden
	}
	current["adminStatus"], current["operStatus"] = "deleted", "closing"
	return current, nil
}

func mayClose(r core.Requester) bool { return !r.Denied.Has(policy.CloseConnections) }

// hostOf returns the peer's address, with no brackets around an IPv6 address.
func hostOf(c *connection) string {
	if host, port, err := net.SplitHostPort(c.Remote); err == nil {
		return host + ":" + port
	}
	return c.Remote
}

func propertiesOf(c *connection) any {
	if c.Properties == "" {
		return entity{}
	}
	return plain(wire.Value(c.Properties))
}

// versionName spells a version of TLS as OpenSSL does.
func versionName(version uint16) string {
	return strings.NewReplacer("TLS 1.0", "TLSv1", "TLS ", "TLSv").Replace(tls.VersionName(version))
}

// keyBits returns the strength of the connection's cipher.
func keyBits(c *connection) int {
	switch {
	case !c.TLS:
		return 0
	case strings.Contains(tls.CipherSuiteName(c.TLSCipher), "_128_"):
		return 128
	}
	return 256
}

func direction(in bool) string {
	if in {
		return "in"
	}
	return "out"
}

func seconds(d time.Duration) int { return int(d / time.Second) }
