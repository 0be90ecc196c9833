package conf

import (
	"cmp"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

// This file has the two entities that lead to a container, such as a broker.

func (t *translator) linkRoute(e *schema.Entity) error {
	prefix, pattern, err := matcher(e)
	if err := cmp.Or(err, checkPeer(e)); err != nil {
		return err
	}
	route := router.LinkRouteConfig{
		Name:         e.String("name"),
		Prefix:       prefix,
		Pattern:      pattern,
		Direction:    router.Direction(e.String("direction")),
		Connection:   e.String("connection"),
		Container:    e.String("containerId"),
		AddPrefix:    e.String("addExternalPrefix"),
		RemovePrefix: e.String("delExternalPrefix"),
	}
	if t.refusesResumable {
		route.Resumable = new(false)
	}
	t.came(tomlfile.Key("link_route").Index(len(t.config.LinkRoutes)), e)
	t.config.LinkRoutes = append(t.config.LinkRoutes, route)
	return nil
}

func (t *translator) autoLink(e *schema.Entity) error {
	if err := checkPeer(e); err != nil {
		return err
	}
	t.came(tomlfile.Key("auto_link").Index(len(t.config.AutoLinks)), e)
	t.config.AutoLinks = append(t.config.AutoLinks, router.AutoLinkConfig{
		Name:            e.String("name"),
		Address:         e.String("address"),
		ExternalAddress: e.String("externalAddress"),
		Direction:       router.Direction(e.String("direction")),
		Connection:      e.String("connection"),
		Container:       e.String("containerId"),
		Phase:           optionalNumber(e, "phase"),
		Fallback:        e.Bool("fallback"),
	})
	return nil
}

func checkPeer(e *schema.Entity) error {
	if e.String("connection") != "" && e.String("containerId") != "" {
		return skippedError("Both connection and containerId cannot be specified") // tools match on these words
	}
	return nil
}
