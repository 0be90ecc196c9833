package agent

import (
	"net/http"
	"slices"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/conf"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/router"
)

// A section is an entity type whose entities are entries of the router's configuration.
type section struct {
	*schema.Type
	// entries returns those of the running configuration, in its order.
	entries func() []entry
	// numbers is nil if the entries come with their identities.
	numbers *numbering
	// observe, if set, adds the attributes that the router's state decides.
	observe func([]entry)
	// reachesOut says that a change opens sockets or files.
	reachesOut bool
	// oldNames says that attributes are reported under those too.
	oldNames bool
}

// An entry is an entity, and the way to take it out of the configuration that it was read from.
type entry struct {
	entity
	remove func(*router.Config)
}

// configTypes returns the types whose entities are parts of the router's configuration.
func (a *agent) configTypes() []*entityType {
	identities := newIdentities()
	sections := []*section{
		{Type: schema.SSLProfile, entries: a.sslProfiles, reachesOut: true},
		{Type: schema.AuthServicePlugin, entries: a.authServices, reachesOut: true},
		{Type: schema.Listener, entries: a.listeners, reachesOut: true},
		{Type: schema.Connector, entries: a.connectors, observe: a.observeConnectors, reachesOut: true},
		{Type: schema.Address, entries: a.addressRules, numbers: identities.of(schema.Address), oldNames: true},
		{Type: schema.LinkRoute, entries: a.linkRoutes, numbers: identities.of(schema.LinkRoute), observe: a.observeLinkRoutes, oldNames: true},
		{Type: schema.AutoLink, entries: a.autoLinks, numbers: identities.of(schema.AutoLink), observe: a.observeAutoLinks, oldNames: true},
	}
	var types []*entityType
	for _, s := range sections {
		types = append(types, a.sectionType(s))
	}
	return append(types, a.logType(), a.logStatsType())
}

// configOperations returns the operations on the log and the schema, by name.
func (a *agent) configOperations() map[string]operation {
	return map[string]operation{
		"GET-LOG":         reading(a.recentLog),
		"GET-SCHEMA":      reading(func(*request) (any, error) { return describeSchema(), nil }),
		"GET-JSON-SCHEMA": reading(schemaAsJSON),
	}
}

func (a *agent) sectionType(s *section) *entityType {
	s.identified() // so that numbers follow the configuration, and not the order of queries
	return &entityType{
		Type: s.Type, also: s.reportedOldNames(),
		list:   func(*request) []entity { return s.list() },
		create: func(r *request, given *schema.Entity) (entity, error) { return a.addEntry(r, s, given) },
		remove: func(r *request, current entity) error { return a.removeEntry(r, s, current) },
	}
}

func (s *section) reportedOldNames() (names []string) {
	for _, a := range s.Attributes {
		if s.oldNames && a.OldName != "" {
			names = append(names, a.OldName)
		}
	}
	return names
}

// identified returns the entries, each with an identity and a name.
func (s *section) identified() []entry {
	entries := s.entries()
	if s.numbers != nil {
		s.numbers.assign(entries)
	}
	return entries
}

func (s *section) list() []entity {
	entries, oldNames := s.identified(), s.reportedOldNames()
	if s.observe != nil {
		s.observe(entries)
	}
	entities := make([]entity, len(entries))
	for i, e := range entries {
		for _, old := range oldNames {
			e.entity[old] = e.entity[s.Attribute(old).Name]
		}
		entities[i] = e.entity
	}
	return entities
}

func (a *agent) addEntry(r *request, s *section, given *schema.Entity) (entity, error) {
	before := map[string]int{} // unnamed connectors to one server share an identity
	err := a.edit(r, s.reachesOut, func(config *router.Config) error {
		for _, e := range s.identified() {
			if name := given.String("name"); name == e.text("name") {
				return badRequest("Name conflicts with an existing entity: %s", spell.Quote(name)) // tools match on the first words
			}
			before[e.text("identity")]++
		}
		var err error
		r.warnings, err = conf.Add(config, given)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, e := range s.list() {
		identity := e.text("identity")
		if before[identity]--; before[identity] < 0 {
			a.logChange(r, s, e)
			return e, nil
		}
	}
	return nil, failuref(http.StatusConflict, "the %s was created, but a reload has removed it since", s.Section)
}

func (a *agent) removeEntry(r *request, s *section, current entity) error {
	identity := current.text("identity")
	err := a.edit(r, s.reachesOut, func(config *router.Config) error {
		entries := s.identified()
		i := slices.IndexFunc(entries, func(e entry) bool { return e.text("identity") == identity })
		if i < 0 {
			return errNotFound // since a reload
		}
		entries[i].remove(config)
		return nil
	})
	if err != nil {
		return err
	}
	if s.numbers != nil {
		s.numbers.forget(identity)
	}
	a.logChange(r, s, current)
	return nil
}

func (a *agent) logChange(r *request, s *section, e entity) {
	a.router.Logger().Info("management has changed the configuration",
		"module", "AGENT", "operation", r.operation, "type", s.Section, "name", e.text("name"), "user", r.from.User)
}

// mayConfigure keeps whoever merely operates the router from using its files and ports as their own.
func (a *agent) mayConfigure(r *request) (refusal error) {
	a.inspect(func(c *core.Core) {
		const needs = `this change opens sockets or files as the router, which needs manage = "configure"`
		switch right := c.MayManage(r.from); {
		case right >= access.ManageConfigure:
		case c.HasUsers():
			refusal = failuref(http.StatusForbidden, "%s; the user %s has %q", needs, spell.Quote(r.from.User), right)
		default:
			refusal = failuref(http.StatusForbidden, "%s under [router], or a [[user]] who has that right", needs)
		}
	})
	return refusal
}

// edit changes the configuration, which stays as the agent reads it while change runs.
func (a *agent) edit(r *request, reachesOut bool, change func(*router.Config) error) error {
	return a.router.Update(func(config *router.Config) error {
		if reachesOut {
			if err := a.mayConfigure(r); err != nil {
				return err
			}
		}
		if config.Listeners == nil {
			config.Listeners = make([]router.ListenerConfig, 1) // which is what nil means
		}
		return change(config)
	})
}

// removeAt removes an element of the list that a configuration has at some place.
func removeAt[T any](i int, list func(*router.Config) *[]T) func(*router.Config) {
	return func(config *router.Config) { *list(config) = slices.Delete(*list(config), i, i+1) }
}

// valueOr returns what p points to, or else the fallback.
func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}
