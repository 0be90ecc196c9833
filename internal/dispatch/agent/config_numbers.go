package agent

import (
	"fmt"
	"slices"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
)

// identities hands out the numbers of all types, each only once.
type identities struct{ last int64 }

// newIdentities leaves out 1, which is the router's.
func newIdentities() *identities { return &identities{last: 1} }

// A numbering gives identities to the entries of one type, which a configuration holds only by
// position. An entry keeps its own for as long as it stays the same, through reloads too.
type numbering struct {
	*identities
	section string
	unnamed int
	known   map[string][]tag // by an entry's attributes; entries that are alike have theirs in order
}

// A tag is what a [numbering] has given to an entry.
type tag struct{ identity, name string }

func (i *identities) of(t *schema.Type) *numbering {
	return &numbering{identities: i, section: t.Section}
}

// assign takes all entries that there are now. It also names those that have no name.
func (n *numbering) assign(entries []entry) {
	former := n.known
	n.known = make(map[string][]tag, len(entries))
	for _, e := range entries {
		key := fmt.Sprintf("%#v", e.entity) // in the order of the keys
		var t tag
		if alike := former[key]; len(alike) > 0 {
			t, former[key] = alike[0], alike[1:]
		} else {
			t = n.newTag(e.text("name"))
		}
		n.known[key] = append(n.known[key], t)
		e.entity["identity"], e.entity["name"] = t.identity, t.name
	}
}

func (n *numbering) newTag(name string) tag {
	if name == "" {
		name = fmt.Sprintf("%s/%d", n.section, n.unnamed)
		n.unnamed++
	}
	n.last++
	return tag{formatID(n.last), name}
}

// forget keeps the identity of an entry that was removed from passing to one that is alike.
func (n *numbering) forget(identity string) {
	for key, tags := range n.known {
		n.known[key] = slices.DeleteFunc(tags, func(t tag) bool { return t.identity == identity })
	}
}
