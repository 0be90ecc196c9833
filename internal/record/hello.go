package record

import "github.com/signalbox-router/signalbox/internal/wire"

// NewestVersionProperty is the one, in an open, that names the last version of these records that its sender speaks.
const NewestVersionProperty = "signalbox:newest-version"

// IsRouter reports whether an open is that of a router which wants a mesh link.
func IsRouter(open *wire.Open) bool {
	version, _ := open.Properties.Lookup(NewestVersionProperty)
	_, ok := version.Uint()
	return ok
}
