package router

import "github.com/signalbox-router/signalbox/internal/tomlfile"

// ValidateOffline returns the mistakes that [Config.Effective] would, except those
// in the files that c names. It opens none of them, so it suits a configuration
// that is meant for another machine.
func (c Config) ValidateOffline() error {
	report := tomlfile.Report{Offline: true}
	c.resolve(&report)
	return report.Err()
}

// offline reports whether the files that settings name must be left alone.
func (s setting) offline() bool { return s.report.Offline }
