package agent

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/conf"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/router"
)

// vhosts shows and edits the virtual hosts of the router's configuration.
type vhosts struct {
	*agent
	names map[string]string // that CREATE was given, by host name
}

func (v *vhosts) list(*request) []entity {
	var entities []entity
	for _, vhost := range v.router.Config().Vhosts {
		entities = append(entities, v.entityOf(vhost))
	}
	return entities
}

func (v *vhosts) entityOf(vhost router.VhostConfig) entity {
	groups := entity{}
	for name, g := range vhost.Groups {
		groups[name] = groupSettings(g)
	}
	e := entity{
		"identity":         "vhost/" + vhost.Name,
		"name":             cmp.Or(v.names[vhost.Name], "vhost/"+vhost.Name),
		"hostname":         vhost.Name,
		"aliases":          orNull(strings.Join(vhost.Aliases, ", ")),
		"maxMessageSize":   optional(vhost.MaxMessageSize),
		"allowUnknownUser": vhost.DefaultGroup != "",
		"groups":           groups,
	}
	for name, limit := range map[string]*int{
		"maxConnections": vhost.MaxConnections, "maxConnectionsPerUser": vhost.MaxConnectionsPerUser, "maxConnectionsPerHost": vhost.MaxConnectionsPerHost,
	} {
		e[name] = cmp.Or(optional(limit), schema.Vhost.Attribute(name).Default)
	}
	return e
}

// groupSettings leaves out those that have their default, which tools look up in the schema.
func groupSettings(g router.UserGroupConfig) entity {
	list := func(words []string) any { return orNull(strings.Join(words, ", ")) }
	addresses := func(words []string) any {
		return orNull(strings.ReplaceAll(strings.Join(words, ", "), policy.UserPlaceholder, conf.UserPlaceholder))
	}
	e := entity{
		"users":                 list(g.Users),
		"remoteHosts":           list(g.Hosts),
		"targets":               addresses(g.Send),
		"sources":               addresses(g.Receive),
		"targetPattern":         addresses(g.SendPatterns),
		"sourcePattern":         addresses(g.ReceivePatterns),
		"maxConnectionsPerUser": optional(g.MaxConnectionsPerUser),
		"maxConnectionsPerHost": optional(g.MaxConnectionsPerHost),
		"maxMessageSize":        optional(g.MaxMessageSize),
		"maxSenders":            optional(g.MaxSenders),
		"maxReceivers":          optional(g.MaxReceivers),
		"maxFrameSize":          orNull(g.MaxFrameSize),
		"maxSessions":           orNull(g.MaxSessions),
		"maxSessionWindow":      orNull(g.SessionWindowBytes),
	}
	maps.DeleteFunc(e, func(_ string, value any) bool { return value == nil })
	for name, ability := range conf.Abilities {
		if allowed := slices.Contains(g.Allow, ability); allowed != schema.VhostGroup.Attribute(name).Default {
			e[name] = allowed
		}
	}
	return e
}

// optional returns what p points to, or else null.
func optional[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

func (v *vhosts) create(r *request, given *schema.Entity) (entity, error) {
	vhost, err := v.translate(r, given)
	if err != nil {
		return nil, err
	}
	name := given.String("name")
	for _, e := range v.list(r) {
		if e.text("hostname") == vhost.Name || e.text("name") == name {
			return nil, badRequest("Name conflicts with an existing entity: %s", spell.Quote(e.text("name")))
		}
	}
	if err := v.change(r, vhost.Name, func(all []router.VhostConfig, _ int) []router.VhostConfig {
		return append(all, vhost)
	}); err != nil {
		return nil, err
	}
	v.names[vhost.Name] = name
	return v.entityOf(vhost), nil
}

// update touches only what it is asked to, since an entity cannot show all that a virtual host may have.
func (v *vhosts) update(r *request, current entity, changes map[string]any) (entity, error) {
	hostname := current.text("hostname")
	changes["hostname"] = hostname
	given, err := schema.New(schema.Vhost, changes)
	if err != nil {
		return nil, err
	}
	wanted, err := v.translate(r, given)
	if err != nil {
		return nil, err
	}
	var updated router.VhostConfig
	if err := v.change(r, hostname, func(all []router.VhostConfig, i int) []router.VhostConfig {
		for name := range changes {
			adopt(&all[i], wanted, name)
		}
		updated = all[i]
		return all
	}); err != nil {
		return nil, err
	}
	return v.entityOf(updated), nil
}

// adopt copies the setting that an attribute stands for.
func adopt(to *router.VhostConfig, from router.VhostConfig, attribute string) {
	switch attribute {
	case "aliases":
		to.Aliases = from.Aliases
	case "maxConnections":
		to.MaxConnections = from.MaxConnections
	case "maxConnectionsPerUser":
		to.MaxConnectionsPerUser = from.MaxConnectionsPerUser
	case "maxConnectionsPerHost":
		to.MaxConnectionsPerHost = from.MaxConnectionsPerHost
	case "maxMessageSize":
		to.MaxMessageSize = from.MaxMessageSize
	case "groups":
		to.Groups = from.Groups
	case "allowUnknownUser":
		if to.DefaultGroup == "" || from.DefaultGroup == "" {
			to.DefaultGroup = from.DefaultGroup
		}
	}
}

func (v *vhosts) remove(r *request, current entity) error {
	hostname := current.text("hostname")
	err := v.change(r, hostname, func(all []router.VhostConfig, i int) []router.VhostConfig {
		return slices.Delete(all, i, i+1)
	})
	if err == nil {
		delete(v.names, hostname)
	}
	return err
}

func (v *vhosts) translate(r *request, given *schema.Entity) (router.VhostConfig, error) {
	vhost, warnings, err := conf.Vhost(given)
	if err != nil {
		return vhost, errInvalidVhost(vhost.Name, err)
	}
	r.warnings = warnings
	return vhost, nil
}

// change gives edit all virtual hosts and the index of one, which only a CREATE may lack.
func (v *vhosts) change(r *request, hostname string, edit func(all []router.VhostConfig, i int) []router.VhostConfig) error {
	missing := false
	err := v.edit(r, false, func(config *router.Config) error {
		i := slices.IndexFunc(config.Vhosts, func(vhost router.VhostConfig) bool { return vhost.Name == hostname })
		if missing = i < 0 && r.operation != "CREATE"; missing {
			return errNotFound // since a reload
		}
		// Left to its default, enforcement would begin with the first virtual host and end with the last.
		p := valueOr(config.Policy, router.PolicyConfig{})
		p.Enforce = new(valueOr(p.Enforce, len(config.Vhosts) > 0 || p.ImportDir != ""))
		config.Policy, config.Vhosts = &p, edit(config.Vhosts, i)
		return nil
	})
	switch {
	case missing:
		return errNotFound
	case err != nil:
		return errInvalidVhost(hostname, err)
	}
	v.router.Logger().Info("management has changed the configuration",
		"module", "POLICY", "operation", r.operation, "type", schema.Vhost.Section, "name", hostname, "user", r.from.User)
	return nil
}

// errInvalidVhost has the status and the first words that scripts know.
func errInvalidVhost(hostname string, cause error) error {
	return failuref(http.StatusInternalServerError, "PolicyError: Policy '%s' is invalid: %v", hostname, cause)
}
