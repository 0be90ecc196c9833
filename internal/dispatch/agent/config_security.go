package agent

import (
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/router"
)

// This file has the entities that listeners and connectors refer to by name: sslProfile and authServicePlugin.

func (a *agent) sslProfiles() (entries []entry) {
	tables := a.router.Effective().TLS
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		t := tables[name]
		entries = append(entries, entry{entity{
			"identity": schema.SSLProfile.Name + "/" + name, "name": name,
			"caCertFile": orNull(t.CAFile), "certFile": orNull(t.CertFile), "privateKeyFile": orNull(t.KeyFile),
			"passwordFile": orNull(t.KeyPasswordFile),
			"ciphers":      orNull(strings.Join(t.Ciphers, ":")), "protocols": orNull(protocolNames(t.Versions)),
			"uidFormat": orNull(uidFormat(t.Identity)), "uidNameMappingFile": orNull(t.IdentityMapFile),
		}, func(c *router.Config) { delete(c.TLS, name) }})
	}
	return entries
}

func protocolNames(versions []string) string {
	names := make([]string, len(versions))
	for i, version := range versions {
		names[i] = "TLSv" + strings.TrimSuffix(version, ".0")
	}
	return strings.Join(names, " ")
}

// uidLetters has none for the whole subject, which is what no uidFormat means.
var uidLetters = map[string]string{
	"country": "c", "state": "s", "locality": "l", "organization": "o", "unit": "u", "common_name": "n", "sha1": "1", "sha256": "2", "sha512": "5",
}

func uidFormat(parts []string) string {
	if parts == nil {
		return uidLetters["common_name"]
	}
	var format strings.Builder
	for _, part := range parts {
		format.WriteString(uidLetters[part])
	}
	return format.String()
}

func (a *agent) authServices() (entries []entry) {
	services := a.router.Effective().AuthServices
	for _, name := range slices.Sorted(maps.Keys(services)) {
		service := services[name]
		host, port, _ := net.SplitHostPort(service.To) // it is in normal form
		entries = append(entries, entry{entity{
			"identity": schema.AuthServicePlugin.Name + "/" + name, "name": name,
			"host": host, "port": port, "realm": orNull(service.Realm), "sslProfile": orNull(service.TLS),
		}, func(c *router.Config) { delete(c.AuthServices, name) }})
	}
	return entries
}
