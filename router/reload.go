package router

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/deepcopy"
	"github.com/signalbox-router/signalbox/internal/logbook"
)

// Config returns a copy of the running configuration as it was given, with what [Router.Update] has changed.
func (r *Router) Config() Config { return deepcopy.Of(r.current().given) }

// Effective returns a copy of the running configuration, in the form that [Config.Effective] describes.
func (r *Router) Effective() Config { return deepcopy.Of(r.current().config) }

// Update calls edit with [Router.Config], and applies the result as [Router.Reload] does, except
// that a listener which is removed keeps its connections until the next reload.
// No other change comes between, so edit must not call Update, Reload or Reread.
//
// After an error, edit's own included, nothing has changed.
func (r *Router) Update(edit func(*Config) error) error {
	err := r.reconfigure(byUpdate, func() (Config, error) {
		config := r.Config()
		err := edit(&config)
		return config, err
	})
	if err == nil {
		r.log.Info("updated the configuration")
	}
	return err
}

// Reload gives a running router another configuration: rules, users, TLS, listeners, mesh links
// and logging. It closes what is no longer permitted, and touches no other connection.
//
// After an error nothing has changed. A change that needs a restart is one, and is named.
func (r *Router) Reload(config Config) error {
	return r.reloadFrom(func() (Config, error) { return config, nil })
}

// Reread is [Router.Reload] with what [Options.LoadConfig] returns.
func (r *Router) Reread() error {
	if r.loadConfig == nil {
		return r.reloadFrom(func() (Config, error) {
			return Config{}, errors.New("the router was started without a configuration file, so there is none to read again")
		})
	}
	return r.reloadFrom(r.loadConfig)
}

func (r *Router) reloadFrom(load func() (Config, error)) error {
	if err := r.reconfigure(byReload, load); err != nil {
		r.engine.inspect((*core.Core).ReloadRefused)
		r.log.Error("the reload is refused and nothing has changed: mend the cause, and reload again", "cause", err)
		return err
	}
	r.log.Info("reloaded the configuration")
	return nil
}

// A changeKind tells a whole new configuration from an edit of the running one.
type changeKind int

const (
	byReload changeKind = iota
	byUpdate
)

// reconfigure returns once what is no longer permitted has been closed.
func (r *Router) reconfigure(kind changeKind, load func() (Config, error)) error {
	err := r.exchangeSetup(kind, load)
	if err == nil {
		<-r.engine.when(func(c *core.Core) bool { return !c.IsReviewing() })
	}
	return err
}

func (r *Router) exchangeSetup(kind changeKind, load func() (Config, error)) error {
	// Held while loading, so that of two reloads the one that read later wins.
	r.reloading.Lock()
	defer r.reloading.Unlock()
	given, err := load()
	if err != nil {
		return err
	}
	config, err := given.Effective()
	if err != nil {
		return err
	}
	if given.Router.ID == "" && r.hasDefaultID {
		config.Router.ID = r.id // whatever the first listener is now
	}
	r.turning.Lock()
	defer r.turning.Unlock()
	if r.stopping.Err() != nil {
		return ErrClosed
	}
	former := r.current()
	if err := former.config.checkReloadable(config); err != nil {
		return err
	}
	next, err := r.prepare(config, former.listeners)
	if err != nil {
		return err
	}
	next.given = deepcopy.Of(given)
	if kind == byUpdate {
		next.earlier = former.knownListeners()
	}
	if err := r.commit(kind, next); err != nil {
		next.abandon()
		return err
	}
	r.exchangeListeners(former, next)
	return nil
}

// knownListeners returns the settings of all listeners that may have connections, by name.
func (s *setup) knownListeners() map[string]*core.Listener {
	known := map[string]*core.Listener{}
	maps.Copy(known, s.earlier)
	maps.Copy(known, s.coreListeners())
	return known
}

// commit asks the last that can refuse, and then installs the setup.
func (r *Router) commit(kind changeKind, next *setup) (err error) {
	commitMesh := func() {}
	if r.mesh != nil {
		if commitMesh, err = r.mesh.prepareReload(next.config); err != nil {
			return err
		}
	}
	var sink logbook.Sink // nil to keep the present one
	if kind == byReload || next.config.Log != r.current().config.Log {
		if sink, err = r.logSwitch.open(next.config.Log); err != nil {
			return err
		}
	}
	settings, listeners := next.config.coreSettings(next.users), next.knownListeners()
	apply := (*core.Core).Reload
	if kind == byUpdate {
		apply = (*core.Core).Update
	}
	r.engine.do(func(c *core.Core, now time.Time) { err = apply(c, settings, listeners, now) })
	if err != nil {
		if sink != nil {
			sink.Close()
		}
		return err
	}
	if sink != nil {
		r.logSwitch.set(next.config.Log, sink)
	}
	r.install(next)
	commitMesh()
	return nil
}

func (r *Router) exchangeListeners(former, next *setup) {
	for _, l := range former.listeners {
		if !slices.Contains(next.listeners, l) {
			l.Close()
			r.log.Info("no longer listening", "address", l.Addr().String())
		}
	}
	if r.started.Load() {
		for _, l := range next.bound {
			r.accept(l)
		}
	}
}
