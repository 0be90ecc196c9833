package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/signalbox-router/signalbox/internal/dispatch/agent"
	"github.com/signalbox-router/signalbox/router"
)

// gcPercent keeps resident memory near memory_limit, where Go's default would
// let it double. It costs little, as forwarding allocates nothing.
const gcPercent = 25

// A service is a router as a process runs it.
type service struct {
	load    loader
	reloads bool // there is a file to load again
	options router.Options
	ready   func(*router.Router) // if set, called once the ports are bound
}

// run returns when the router has shut down.
func (s service) run(ctx context.Context) error {
	// Before all else, since a SIGHUP would end a router that is still recovering its ledger.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	r, err := s.newRouter()
	if err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if s.ready != nil {
		s.ready(r)
	}
	served := make(chan error)
	go func() { served <- r.Serve(agent.With(ctx, r)) }()
	for {
		select {
		case err := <-served:
			return err
		case <-hangUps:
			_ = r.Reread() // it logs how that went
		}
	}
}

func (s service) newRouter() (r *router.Router, err error) {
	warn := func(warnings []error) {
		for _, warning := range warnings {
			r.Logger().Warn(warning.Error())
		}
	}
	if s.reloads {
		s.options.LoadConfig = func() (router.Config, error) {
			again, err := s.load()
			warn(again.Warnings)
			return again.Config, err
		}
	}
	first, err := s.load()
	if err != nil {
		return nil, configError(err)
	}
	if r, err = router.New(first.Config, &s.options); err != nil {
		return nil, err
	}
	warn(first.Warnings)
	return r, nil
}
