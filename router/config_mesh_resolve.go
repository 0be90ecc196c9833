package router

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

const (
	defaultMeshPort      = 7672
	defaultCrossZoneCost = 10
	defaultLinkTimeout   = 3 * time.Second

	// maxHostLength is that of a DNS name. With the zone's limit, it keeps a
	// router's entry in the roster under the 512 bytes that it may have.
	maxHostLength = 253
)

// resolve takes the effective TLS tables.
func (m *MeshConfig) resolve(s setting, tls map[string]TLSConfig, taken sockets) *MeshConfig {
	if m == nil {
		return nil
	}
	effective := &MeshConfig{
		Listen:         resolveMeshListen(s.field("listen"), m.Listen, taken),
		Join:           resolveJoin(s.field("join"), m.Join),
		Topology:       word(s.field("topology"), m.Topology, TopologyAuto, TopologyAuto, TopologyExplicit),
		Role:           word(s.field("role"), m.Role, RoleInterior, RoleInterior, RoleEdge),
		Zone:           resolveZone(s.field("zone"), m.Zone),
		CrossZoneCost:  count(s.field("cross_zone_cost"), m.CrossZoneCost, defaultCrossZoneCost, admission.MaxCost),
		LinkTimeout:    resolveLinkTimeout(s.field("link_timeout"), m.LinkTimeout),
		SecretFile:     absolutePath(s.field("secret_file"), m.SecretFile),
		EdgeSecretFile: absolutePath(s.field("edge_secret_file"), m.EdgeSecretFile),
		TLS:            resolveMeshTLS(s.field("tls"), m.TLS, tls),
		Insecure:       m.Insecure,
		TrustEdges:     m.TrustEdges,
		Links:          m.resolveLinks(s.field("link"), tls),
	}
	effective.Advertise = resolveAdvertise(s, m.Advertise, effective.Listen)
	if effective.Role == RoleEdge {
		effective.checkEdge(s)
	}
	effective.checkSecrets(s)
	return effective
}

func resolveMeshListen(s setting, text string, taken sockets) string {
	if !given(s, text) {
		return ""
	}
	at, err := parseHostPort(text, defaultMeshPort)
	if err != nil {
		s.errorf("%v", err)
		return ""
	}
	if _, clash := taken.clash(at); clash {
		s.errorf("%s is where clients connect; routers need a port of their own, such as %d", at, defaultMeshPort)
	}
	return at.String()
}

func resolveAdvertise(mesh setting, text, listen string) string {
	s := mesh.field("advertise")
	if !given(s, text) {
		return ""
	}
	if !given(mesh.field("listen"), listen) {
		s.errorf("needs listen: without it, no router can dial this one")
		return ""
	}
	port := uint16(defaultMeshPort)
	if at, err := parseHostPort(listen, defaultMeshPort); err == nil {
		port = at.port
	}
	return dialAddress(s, text, port)
}

func resolveJoin(s setting, addresses []string) []string {
	effective := []string{}
	seen := map[string]bool{}
	for i, text := range addresses {
		// A list that a script has put together may well name a router twice.
		if address := dialAddress(s.index(i), text, defaultMeshPort); !seen[address] {
			seen[address] = true
			effective = append(effective, address)
		}
	}
	return effective
}

// dialAddress returns the normal form of an address that is to be dialled, or "" after a mistake.
func dialAddress(s setting, text string, defaultPort uint16) string {
	at, err := parseHostPort(text, defaultPort)
	switch {
	case strings.TrimSpace(text) == "":
		err = errors.New(`is empty; write "host:port"`)
	case strings.Contains(text, ","):
		err = fmt.Errorf("%s has a comma; give each address by itself", spell.Quote(text))
	case err != nil:
	case at.isWildcard():
		err = fmt.Errorf("%s names no machine, so it cannot be dialled; write a host's name or address", spell.Quote(text))
	case at.port == 0:
		err = fmt.Errorf("%s needs a port from 1 to 65535", spell.Quote(text))
	default:
		err = checkLength(at.host, maxHostLength)
	}
	if err != nil {
		s.errorf("%v", err)
		return ""
	}
	return at.String()
}

func resolveZone(s setting, zone string) string {
	if err := checkLength(zone, admission.MaxZoneLength); err != nil {
		s.errorf("%v", err)
	}
	if !utf8.ValidString(zone) || strings.ContainsFunc(zone, func(r rune) bool { return !unicode.IsPrint(r) }) {
		s.errorf("%s holds a character that cannot be printed", spell.Quote(zone))
	}
	if err := checkLookAlike(zone); err != nil {
		s.errorf("%v", err)
	}
	return zone
}

func resolveLinkTimeout(s setting, d time.Duration) time.Duration {
	if !given(s, d) {
		return defaultLinkTimeout
	}
	return within(s, d, admission.MinLinkTimeout, admission.MaxLinkTimeout, tomlfile.FormatDuration)
}

func (m *MeshConfig) dials() bool { return len(m.Join)+len(m.Links) > 0 }

func (m *MeshConfig) dialsMeshPorts() bool {
	return len(m.Join) > 0 || slices.ContainsFunc(m.Links, func(l MeshLinkConfig) bool { return !l.logsIn() })
}

func (m *MeshConfig) checkEdge(s setting) {
	if m.Listen != "" {
		s.field("listen").errorf(`an edge only dials out, so it has no listen; remove this, or role = "edge"`)
	}
	// An explicit topology says that the links are all there is to be, even if they are none for now.
	if !m.dials() && m.Topology == TopologyAuto && !s.field("join").failed() && !s.field("link").failed() {
		s.field("join").errorf("an edge needs an interior router to dial: set join, or add a [[mesh.link]] " +
			`(to start with none, write topology = "explicit")`)
	}
	if m.SecretFile != "" && m.EdgeSecretFile != "" {
		s.field("edge_secret_file").errorf("an edge has only its own secret; keep either this or secret_file")
	}
}

// checkSecrets reads the secret files, and makes sure that no link is left unguarded by mistake.
func (m *MeshConfig) checkSecrets(s setting) {
	secret, edgeSecret := s.field("secret_file"), s.field("edge_secret_file")
	if !secret.failed() && !edgeSecret.failed() && !s.offline() {
		reportFile(s, admission.SecretFiles{Mesh: m.SecretFile, Edge: m.EdgeSecretFile}.Check())
	}
	m.checkUnverifiedLinks(s)
	if given(secret, m.SecretFile) || given(s.field("tls"), m.TLS) {
		return
	}
	if given(edgeSecret, m.EdgeSecretFile) {
		if m.Role == RoleInterior && m.dialsMeshPorts() && !s.field("role").failed() {
			secret.errorf("must be set, or else tls: edge_secret_file admits only edges, and this router links to interior ones")
		}
		return
	}
	if exposure := m.exposure(); exposure != "" && !m.Insecure && !s.field("insecure").failed() {
		secret.errorf("must be set, or else tls, since %s; to do without on a network that you trust, write insecure = true", exposure)
	}
}

// exposure says how the mesh reaches beyond loopback, if it does.
func (m *MeshConfig) exposure() string {
	if isOffLoopback(m.Listen) {
		return "other machines can reach " + m.Listen
	}
	if isOffLoopback(m.Advertise) {
		return "the router is advertised as " + m.Advertise
	}
	for _, address := range m.Join {
		if isOffLoopback(address) {
			return "the router dials " + address
		}
	}
	for _, link := range m.Links {
		if !link.logsIn() && isOffLoopback(link.To) {
			return "the router dials " + link.To
		}
	}
	return ""
}
