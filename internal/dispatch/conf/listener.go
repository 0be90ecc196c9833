package conf

import (
	"errors"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

func (t *translator) listener(e *schema.Entity) (err error) {
	if err := t.checkRole(e); err != nil {
		return err
	}
	l := router.ListenerConfig{
		Name:        e.String("name"),
		IPVersion:   ipVersion(e, "socketAddressFamily"),
		Role:        roles[e.String("role")],
		Cost:        cost(e),
		Failover:    e.Words("failoverUrls"),
		MultiTenant: e.Bool("multiTenant"),
	}
	if l.Listen, err = hostPort(e); err != nil {
		return err
	}
	if l.ConnectionConfig, err = connectionConfig(e); err != nil {
		return err
	}
	l.HandshakeTimeout = new(seconds(e, "initialHandshakeTimeoutSeconds"))
	serveHTTP(&l, e)
	if err := t.secure(&l, e); err != nil {
		return err
	}
	t.warnOfMessageLogging(e)
	t.came(tomlfile.Key("listener").Index(len(t.config.Listeners)), e)
	t.config.Listeners = append(t.config.Listeners, l)
	return nil
}

func serveHTTP(l *router.ListenerConfig, e *schema.Entity) {
	if !e.Bool("http") && e.String("httpRootDir") == "" {
		return
	}
	l.HTTP = &router.ListenerHTTPConfig{
		Health: new(e.Bool("healthz")), Metrics: new(e.Bool("metrics")), Root: absolute(e.String("httpRootDir")),
	}
	if l.WebSocket = e.Bool("websockets"); l.WebSocket {
		l.Origins = []string{"*"} // Dispatch looks at no origin
	}
}

// secure fills in a listener's TLS, and whom it admits.
func (t *translator) secure(l *router.ListenerConfig, e *schema.Entity) (err error) {
	if l.TLS, err = t.profileOf(e); errors.Is(err, errUnusableProfile) {
		t.warnf(e, "", "admits nobody, since %v", err) // Dispatch binds the port too
		l.Auth, l.HTTP = []router.AuthMethod{router.AuthNobody}, nil
		return nil
	} else if err != nil {
		return err
	}
	switch required := e.Bool("requireSsl") || e.Bool("requireEncryption"); {
	case l.TLS != "":
		l.TLSOptional = !required
	case e.Bool("requireSsl"):
		return e.Errorf("requireSsl", "needs an sslProfile")
	case required:
		return e.Errorf("requireEncryption", "needs an sslProfile, since Signalbox encrypts only with TLS, and has no SASL security layer")
	}
	if e.Has("trustedCertsFile") {
		t.warnf(e, "trustedCertsFile", "is not read: clients are verified against the caCertFile of the sslProfile, "+
			"so leave in that only the authorities that you trust")
	}
	return t.authenticate(l, e)
}
