package conf

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

func (t *translator) connector(e *schema.Entity) (err error) {
	if err := t.checkRole(e); err != nil {
		return err
	}
	c := router.ConnectorConfig{
		Name:      e.String("name"),
		IPVersion: ipVersion(e, "protocolFamily"),
		Role:      roles[e.String("role")],
	}
	if c.To, err = hostPort(e); err != nil {
		return err
	}
	if c.ConnectionConfig, err = connectionConfig(e); err != nil {
		return err
	}
	if err := t.logIn(&c, e); err != nil {
		return err
	}
	t.warnOfMessageLogging(e)
	if e.Has("failoverUrls") {
		t.warnf(e, "failoverUrls", "has no effect, as in Dispatch: a connector fails over to the servers that its peer names")
	}
	if joinsRouters(e) {
		t.addMeshLink(c, e)
		return nil
	}
	t.came(tomlfile.Key("connector").Index(len(t.config.Connectors)), e)
	t.config.Connectors = append(t.config.Connectors, c)
	return nil
}

// addMeshLink takes from c where to dial and how to log in. The rest is AMQP's, which routers do not speak to each other.
func (t *translator) addMeshLink(c router.ConnectorConfig, e *schema.Entity) {
	mesh := t.config.Mesh
	t.came(tomlfile.Key("mesh.link").Index(len(mesh.Links)), e)
	mesh.Links = append(mesh.Links, router.MeshLinkConfig{
		Name: c.Name, To: c.To, IPVersion: c.IPVersion, Cost: cost(e), LoginConfig: c.LoginConfig,
	})
}

// logIn fills in the keys with which a connector secures its connection and says who it is.
func (t *translator) logIn(c *router.ConnectorConfig, e *schema.Entity) (err error) {
	if c.TLS, c.VerifyHostName, err = t.dialledProfileOf(e); err != nil {
		return err
	}
	named := mechanismsOf(e.String("saslMechanisms"))
	if t.config.TLS[c.TLS].CertFile != "" && named.allow(external) {
		c.Auth = append(c.Auth, router.AuthExternal)
	}
	if e.String("saslUsername") != "" && e.String("saslPassword") != "" && named.allow(plain) {
		c.Auth, c.User = append(c.Auth, router.AuthPlain), e.String("saslUsername")
		if c.Password, c.PasswordFile, err = t.secret(e, "saslPassword"); err != nil {
			return err
		}
		if c.Insecure = c.TLS == "" && !isLoopback(c.To); c.Insecure {
			t.warnf(e, "saslPassword", "crosses the network unencrypted, since of the mechanisms for passwords "+
				"Signalbox has only PLAIN; add an sslProfile unless you trust the network")
		}
	}
	if named.allow(anonymous) {
		c.Auth = append(c.Auth, router.AuthAnonymous)
	}
	if c.Auth == nil {
		return e.Errorf("saslMechanisms", "has none that the router could use: it has ANONYMOUS, "+
			"PLAIN with a saslUsername and a saslPassword, and EXTERNAL with an sslProfile that has a certFile")
	}
	if e.Has("saslUsername") && !slices.Contains(c.Auth, router.AuthPlain) {
		t.warnf(e, "saslUsername", "is not used: that takes a saslPassword, and PLAIN among the saslMechanisms")
	}
	return nil
}
