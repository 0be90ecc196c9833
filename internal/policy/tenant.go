package policy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/signalbox-router/signalbox/internal/addr"
)

// maxTenantLength is that of the longest name in the DNS, with a port.
const maxTenantLength = 253 + len(":65535")

// CheckTenant returns why a host name cannot stand in front of addresses. The empty one can: it is no tenant.
func CheckTenant(hostname string) error {
	switch {
	case hostname == "":
		return nil
	case len(hostname) > maxTenantLength:
		return fmt.Errorf("the host name has %d bytes, but a tenant's may have only %d", len(hostname), maxTenantLength)
	case strings.ContainsAny(hostname, "/?") || addr.Check(hostname) != nil:
		return fmt.Errorf(`the host name %q cannot be a tenant, which must be UTF-8 with no "/", "?" or wildcard`, hostname)
	}
	return nil
}

var wildcardEscaper = strings.NewReplacer("*", "%2A", "#", "%23")

// Tenant returns the tenant of the virtual host's clients: its name, with
// wildcards escaped as in a URL, since no address may have one.
func (v *Vhost) Tenant() string {
	if errors.Is(addr.Check(v.Name), addr.ErrWildcard) {
		return wildcardEscaper.Replace(v.Name)
	}
	return v.Name
}
