package router

import (
	"errors"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
)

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
	if err := r.reconfigure(load); err != nil {
		r.engine.inspect((*core.Core).ReloadRefused)
		r.log.Error("the reload is refused and nothing has changed: mend the cause, and reload again", "cause", err)
		return err
	}
	<-r.engine.when(func(c *core.Core) bool { return !c.IsReviewing() })
	r.log.Info("reloaded the configuration")
	return nil
}

func (r *Router) reconfigure(load func() (Config, error)) error {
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
	if err := r.commit(next); err != nil {
		next.abandon()
		return err
	}
	r.exchangeListeners(former, next)
	return nil
}

// commit asks the last two that can refuse, and then installs the setup.
func (r *Router) commit(next *setup) (err error) {
	commitMesh := func() {}
	if r.mesh != nil {
		if commitMesh, err = r.mesh.prepareReload(next.config); err != nil {
			return err
		}
	}
	settings, listeners := next.config.coreSettings(next.users), next.coreListeners()
	r.engine.do(func(c *core.Core, now time.Time) { err = c.Reload(settings, listeners, now) })
	if err == nil {
		r.install(next)
		commitMesh()
	}
	return err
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
