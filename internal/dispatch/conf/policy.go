package conf

import "github.com/signalbox-router/signalbox/internal/dispatch/schema"

func (t *translator) policy(e *schema.Entity) error {
	if e.Bool("enableVhostPolicy") {
		return e.Errorf("enableVhostPolicy", "vhosts are not built yet")
	}
	t.config.Router.MaxConnections = number(e, "maxConnections")
	return nil
}

func (t *translator) vhost(e *schema.Entity) error {
	return e.Errorf("", "vhosts are not built yet")
}
