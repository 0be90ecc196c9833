package router

import (
	"math"

	"github.com/signalbox-router/signalbox/addr"
	"github.com/signalbox-router/signalbox/fanout"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/version"
)

// This file turns an effective Config into what the core takes.

func (c Config) coreSettings() core.Settings {
	// On a 32-bit machine the address space is the tighter limit.
	memoryLimit := int(min(c.Router.MemoryLimit, math.MaxInt/2))
	settings := core.Settings{
		ID:             c.Router.ID,
		Version:        version.String(),
		MemoryLimit:    memoryLimit,
		MaxMessageSize: int(min(c.Router.MaxMessageSize, int64(memoryLimit/8))),
		MaxConnections: c.Router.MaxConnections,
		MaxLinks:       c.Router.MaxLinks,
		LogLevel:       c.Log.Level.Level(),
	}
	for _, rule := range c.Addresses {
		r := rule.coreSettings()
		settings.Rules.Add(r.Pattern, r)
	}
	return settings
}

func (r AddressRule) coreSettings() *core.Rule {
	pattern, _ := addr.ParsePattern(r.Pattern) // Effective has parsed it before
	return &core.Rule{
		Pattern:             pattern,
		Mode:                fanout.Mode{Fanout: *r.Fanout, Bias: *r.Bias},
		ModeBySubject:       r.LBModeBySubject,
		FailWithoutConsumer: r.NoConsumer == NoConsumerFail,
		Linger:              *r.Linger,
		ReleaseUndelivered:  r.Undelivered == UndeliveredRelease,
		DropForSlowConsumer: r.SlowConsumer == SlowConsumerDrop,
		StallTimeout:        *r.StallTimeout,
	}
}

func (l ListenerConfig) coreSettings() core.Listener {
	return core.Listener{
		Options:      endpoint.Options{MaxFrameSize: l.MaxFrameSize, IdleTimeout: *l.IdleTimeout},
		LinkCapacity: l.LinkCapacity,
	}
}

// inMemorySettings returns those of the first listener, or of the default one.
func inMemorySettings(c Config) core.Listener {
	if len(c.Listeners) == 0 {
		c, _ = Config{}.Effective() // the zero Config is valid
	}
	return c.Listeners[0].coreSettings()
}
