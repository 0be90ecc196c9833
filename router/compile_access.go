package router

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file turns an effective Config into what admits clients.

var (
	manageRights = map[ManageRight]access.Manage{
		ManageNone: access.ManageNone, ManageRead: access.ManageRead, ManageWrite: access.ManageWrite, ManageConfigure: access.ManageConfigure,
	}
	peerRoles  = map[PeerRole]core.Role{PeerContainer: core.RoleContainer, PeerMesh: core.RoleMesh, PeerEdge: core.RoleEdge}
	mechanisms = map[AuthMethod]core.Mechanism{AuthAnonymous: core.Anonymous, AuthPlain: core.Plain, AuthExternal: core.External}
)

// accessUsers also returns a warning for each setting that is valid, but shuts a user out.
func (c Config) accessUsers() (_ *access.Users, warnings []string) {
	users := make([]*access.User, len(c.Users))
	for i, u := range c.Users {
		users[i] = &access.User{Name: u.Name, PasswordHash: string(u.PasswordHash), Manage: manageRights[u.Manage], MaxConnections: u.MaxConnections}
		for _, pattern := range users[i].Permit(u.Send, u.Receive) {
			warnings = append(warnings, fmt.Sprintf(
				"the pattern %q of the user %q matches nothing, since {user} is one word of an address and that name is not: write it out", pattern, u.Name))
		}
		if u.PasswordHash == maskedSecret {
			warnings = append(warnings, fmt.Sprintf(
				"the password_hash of the user %q is masked, so no password is right: put the output of signalbox passwd there", u.Name))
		}
	}
	return access.NewUsers(users...), warnings
}

// authenticates reports whether any client can be told from another.
func (c Config) authenticates() bool {
	return len(c.Users) > 0 || slices.ContainsFunc(c.Listeners, func(l ListenerConfig) bool {
		return slices.Contains(l.Auth, AuthExternal) || l.AuthService != ""
	})
}

func (l ListenerConfig) coreSettings(name string) *core.Listener {
	settings := l.ConnectionConfig.coreSettings()
	settings.Name, settings.Label, settings.Role, settings.Cost = name, l.Name, peerRoles[l.Role], l.Cost
	settings.TLS, settings.WebSocket = l.TLS != "" && !l.TLSOptional, l.WebSocket
	settings.NeedsCertificate = l.RequireCertificate
	settings.PasswordsNeedTLS = l.TLSOptional && !l.allowsClearPasswords()
	settings.MultiTenant, settings.AuthService = l.MultiTenant, l.AuthService
	for _, method := range l.Auth {
		if method != AuthNobody {
			settings.Mechanisms = append(settings.Mechanisms, mechanisms[method])
		}
	}
	for _, url := range l.Failover {
		server, _ := parseServerURL(url) // Effective has parsed it before
		settings.Failover = append(settings.Failover, server)
	}
	return settings
}

func (k ConnectionConfig) coreSettings() *core.Listener {
	settings := &core.Listener{
		Options: endpoint.Options{
			MaxFrameSize: k.MaxFrameSize, IdleTimeout: *k.IdleTimeout, MaxSessions: k.MaxSessions, SessionWindow: uint32(k.SessionWindow),
			DuplicateLinkNames: k.DuplicateLinkNames,
		},
		LinkCapacity: k.LinkCapacity, Vhost: k.Vhost, Traced: k.KeepTrace != "",
		KeepsTraceIn:  k.KeepTrace == KeepTraceIn || k.KeepTrace == KeepTraceBoth,
		KeepsTraceOut: k.KeepTrace == KeepTraceOut || k.KeepTrace == KeepTraceBoth,
	}
	if k.HandshakeTimeout != nil {
		settings.HandshakeTimeout = cmp.Or(*k.HandshakeTimeout, maxDuration)
	}
	if k.Properties != "" {
		settings.Properties, _ = wire.MapFromJSON(k.Properties) // Effective has parsed it before
	}
	return settings
}

// maxHandshakes follows the memory_limit, since an unfinished one may hold a frame of 64 KiB outside it.
func (c Config) maxHandshakes() int { return int(min(max(c.Router.MemoryLimit/(128<<10), 256), 4096)) }

func (c ConnectorConfig) coreSettings() *core.Listener {
	settings := c.ConnectionConfig.coreSettings()
	settings.Label, settings.Outgoing, settings.Role = c.Name, true, peerRoles[c.Role]
	return settings
}

// profile is for an effective table.
func (t TLSConfig) profile() admission.TLSProfile {
	p := admission.TLSProfile{
		TLSFiles: t.files(), KeyPassword: string(t.KeyPassword), KeyPasswordFile: t.KeyPasswordFile,
		Identity: t.Identity, IdentityMapFile: t.IdentityMapFile,
	}
	for _, version := range t.Versions {
		p.Versions = append(p.Versions, tlsVersions[version])
	}
	for _, name := range t.Ciphers {
		p.Ciphers = append(p.Ciphers, cipherSuite(name).ID)
	}
	return p
}

func (t TLSConfig) files() admission.TLSFiles {
	return admission.TLSFiles{Cert: t.CertFile, Key: t.KeyFile, CA: t.CAFile}
}
