package mesh

import (
	"iter"
	"maps"
)

// Addresses yields the addresses that have entries, in no order. The directory may
// change meanwhile: an address that comes or goes may be left out, or yielded twice.
func (d *Directory) Addresses() iter.Seq[string] { return maps.Keys(d.addresses) }
