// Package schema describes the entities of Qpid Dispatch 1.19: the sections of
// its configuration files, and the objects of its management protocol.
//
// A [Type] lists attributes. An [Entity] holds values that have been checked
// against one, whether they came from a file or from a management request.
package schema

import (
	"slices"
	"strings"
)

// Prefix turns a type's short name into its full one.
const Prefix = "org.apache.qpid.dispatch"

// A Type is a kind of entity.
//
// Invariant: a Type never changes once the package is initialized.
type Type struct {
	Name       string   // short, as in "router.config.address"
	Section    string   // its name in a file, as in "address"; empty if files cannot have it
	Base       *Type    // nil only for [Root]
	Operations []string // with those of Base
	Singleton  bool
	Attributes []Attribute // with those of Base, which come first
}

// An Attribute is a named value of the entities of one type.
type Attribute struct {
	Name     string
	OldName  string // still accepted in its place
	Kind     Kind
	Values   []string // of an [Enum]
	Default  any      // nil, or a value of the kind
	Required bool
	Create   bool // it may be given when the entity is made
	Update   bool // it may be changed afterwards
	Secret   bool // it is never shown
}

// FullName returns the name that management reports.
func (t *Type) FullName() string {
	if t == Management.Base {
		return t.Name // it is the standard's, not Dispatch's
	}
	return Prefix + "." + t.Name
}

// Attribute returns the attribute that has, or once had, the name. It is nil if there is none.
func (t *Type) Attribute(name string) *Attribute {
	i := slices.IndexFunc(t.Attributes, func(a Attribute) bool { return a.Name == name || a.OldName == name })
	if i < 0 || name == "" {
		return nil
	}
	return &t.Attributes[i]
}

// AttributeNames returns the present names, in the order of declaration.
func (t *Type) AttributeNames() []string {
	names := make([]string, len(t.Attributes))
	for i, a := range t.Attributes {
		names[i] = a.Name
	}
	return names
}

// Allows reports whether the type has an operation, whose name is in upper case.
func (t *Type) Allows(operation string) bool { return slices.Contains(t.Operations, operation) }

// Types returns every type, the abstract ones too.
func Types() []*Type {
	return []*Type{
		Root, Configuration, Operational, Management.Base, Management,
		Router, SSLProfile, AuthServicePlugin, Listener, Connector, Log, Address, LinkRoute, AutoLink, Exchange, Binding, Console,
		Policy, Vhost, VhostGroup, ConnectionLinkRoute,
		LogStats, RouterLink, RouterAddress, RouterNode, Connection, Allocator, VhostStats,
	}
}

// Lookup returns the type with a short or a full name, or nil.
func Lookup(name string) *Type {
	short := strings.TrimPrefix(name, Prefix+".")
	return find(func(t *Type) bool { return t.Name == short })
}

// LookupSection returns the type that a file means by name, or nil.
func LookupSection(name string) *Type {
	short := strings.TrimPrefix(name, Prefix+".")
	return find(func(t *Type) bool { return t.Section != "" && (t.Section == short || t.Name == short) })
}

// Sections returns the names of the sections that a file may have.
func Sections() []string {
	var names []string
	for _, t := range Types() {
		if t.Section != "" {
			names = append(names, t.Section)
		}
	}
	return names
}

func find(match func(*Type) bool) *Type {
	types := Types()
	if i := slices.IndexFunc(types, match); i >= 0 {
		return types[i]
	}
	return nil
}
