// Package conf turns the configuration of Qpid Dispatch into a [router.Config].
//
//	read.go        a file, in either format, becomes entities
//	conf.go        each entity is added to the Config, by the file named after its type
//	origin.go      the router validates that, and its findings get the lines that caused them
//
// The Config is all that comes of a file, so running its TOML is running the
// file. What cannot be honoured is an error, and what changes is a warning.
package conf

import (
	"errors"
	"slices"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/router"
)

// Options say what a translation may use beside its sources.
type Options struct {
	// Offline keeps it from opening any file that they name, and from reading
	// the environment, since the result may be for another machine.
	Offline bool

	// Users may log in with a password, in place of those of a Cyrus sasldb.
	Users []router.UserConfig
}

// A Result is a configuration, and what its owner should know about it.
type Result struct {
	Config   router.Config // only what differs from the defaults
	Warnings []error       // each with its file and line
}

// A translator adds entities to a configuration.
type translator struct {
	config   *router.Config
	offline  bool
	cyrus    cyrus
	warnings []error
	origins  origins

	unusableProfiles []string // the sslProfiles that allow no version of TLS
	refusesResumable bool     // of every link route
	lacksPasswords   bool     // a listener needs users, which an offline translation cannot know
}

// A step translates the entities of one type.
type step struct {
	of        *schema.Type
	translate func(*translator, *schema.Entity) error
}

// steps are in an order that has each type after those that it refers to.
func steps() []step {
	return []step{
		{schema.Router, (*translator).router},
		{schema.Log, (*translator).log},
		{schema.Console, (*translator).console},
		{schema.Policy, (*translator).policy},
		{schema.Vhost, (*translator).vhost},
		{schema.SSLProfile, (*translator).sslProfile},
		{schema.AuthServicePlugin, (*translator).authService},
		{schema.Address, (*translator).address},
		{schema.LinkRoute, (*translator).linkRoute},
		{schema.AutoLink, (*translator).autoLink},
		{schema.Listener, (*translator).listener},
		{schema.Connector, (*translator).connector},
	}
}

// Translate returns the router that the sources describe together.
// The error is a tomlfile.Errors, with the file and line of every mistake.
func Translate(options Options, sources ...Source) (Result, error) {
	entities, err := readAll(sources)
	if err != nil {
		return Result{}, err
	}
	config := router.Config{Listeners: []router.ListenerConfig{}, Users: options.Users}
	t := translator{config: &config, offline: options.Offline}
	var found mistakes
	for _, s := range steps() {
		for _, e := range entities {
			if e.Type != s.of {
				continue
			}
			t.warnOfOldNames(e)
			err := s.translate(&t, e)
			if _, skipped := errors.AsType[skippedError](err); skipped {
				t.warnf(e, "", "%v; this section is skipped, as Dispatch skips it", err)
			} else {
				found.add(placed(e, err))
			}
		}
	}
	if len(found) == 0 {
		if found.add(t.validate()); len(found) == 0 {
			fitMaxBehind(&config) // only now, so that a bad linkCapacity is one mistake
		}
	}
	if err := found.err(); err != nil {
		return Result{}, err
	}
	result := Result{config, t.warnings}
	if !options.Offline {
		err = result.ImportVhosts()
	}
	return result, err
}

// readAll returns the entities of all sources, with a router and a policy among them.
func readAll(sources []Source) ([]*schema.Entity, error) {
	var (
		all   []*schema.Entity
		found mistakes
		whole schema.Place
	)
	for _, s := range sources {
		entities, err := Read(s)
		all, whole = append(all, entities...), schema.Place{File: s.Name}
		found.add(err)
	}
	found.add(checkUnique(all))
	// The module DEFAULT comes first, since the others are measured against it.
	if i := slices.IndexFunc(all, func(e *schema.Entity) bool { return e.Type == schema.Log && e.String("module") == "DEFAULT" }); i > 0 {
		all = slices.Concat(all[i:i+1], all[:i], all[i+1:])
	}
	for _, t := range []*schema.Type{schema.Router, schema.Policy} {
		if !slices.ContainsFunc(all, func(e *schema.Entity) bool { return e.Type == t }) {
			implied, err := schema.Make(t, whole, nil)
			all = append(all, implied)
			found.add(err)
		}
	}
	return all, found.err()
}

// checkUnique finds the sections that a configuration may have only once.
func checkUnique(entities []*schema.Entity) error {
	type identity struct {
		t    *schema.Type
		name string
	}
	var errs []error
	seen := make(map[identity]*schema.Entity)
	for _, e := range entities {
		id, attribute := identity{t: e.Type}, ""
		switch {
		case e.Type.Singleton:
		case e.Type == schema.Log:
			id.name, attribute = e.String("module"), "module"
		case e.String("name") != "":
			id.name, attribute = e.String("name"), "name"
		default:
			continue
		}
		if first := seen[id]; first != nil {
			errs = append(errs, e.Errorf(attribute, "there is one already, at %s:%d", first.File, first.Line))
		} else {
			seen[id] = e
		}
	}
	return errors.Join(errs...)
}

// Add adds one entity to a configuration, as the operation CREATE does. The
// caller validates the result, and discards the configuration after an error.
func Add(config *router.Config, e *schema.Entity) (warnings []error, _ error) {
	for _, s := range steps() {
		if s.of == e.Type && s.of.Allows("CREATE") {
			labels := config.Router.Labels
			t := translator{
				config:           config,
				cyrus:            cyrus{mechanisms: mechanismsOf(labels[mechListLabel])},
				refusesResumable: labels["allowResumableLinkRoute"] == "false",
			}
			err := s.translate(&t, e)
			return t.warnings, err
		}
	}
	if advice := refusedSections[e.Type.Section]; advice != "" {
		return nil, errors.New(advice)
	}
	return nil, errors.New("an entity of type " + e.Type.Name + " cannot be created")
}

func (t *translator) warnf(e *schema.Entity, attribute, format string, args ...any) {
	t.warnings = append(t.warnings, e.Errorf(attribute, format, args...))
}

// warnOfOldNames uses the words that alerts on Dispatch's log look for. It says
// nothing in a conversion, which does away with those names.
func (t *translator) warnOfOldNames(e *schema.Entity) {
	for _, f := range e.Fields() {
		if name := e.Type.Attribute(f.Name).Name; name != f.Name && !t.offline {
			t.warnf(e, name, "Attribute '%s' of entity '%s' has been deprecated. Use '%s' instead", f.Name, e.Type.Section, name)
		}
	}
}

// A skippedError fails a CREATE, but in a file it only costs its own section.
type skippedError string

func (e skippedError) Error() string { return string(e) }
