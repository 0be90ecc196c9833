package schema

import "slices"

// This file has the notation in which the types are declared.

// extend returns derived with what it inherits from t.
func (t *Type) extend(derived Type, attributes ...[]Attribute) *Type {
	derived.Base = t
	derived.Operations = slices.Concat(derived.Operations, t.Operations)
	derived.Attributes = slices.Concat(t.Attributes, slices.Concat(attributes...))
	return &derived
}

// settable marks attributes that may be given when an entity is made.
func settable(attributes ...Attribute) []Attribute {
	for i := range attributes {
		attributes[i].Create = true
	}
	return attributes
}

// changeable marks attributes that may also be updated.
func changeable(attributes ...Attribute) []Attribute {
	for i := range attributes {
		attributes[i].Update = true
	}
	return settable(attributes...)
}

// reported groups attributes that only the router sets.
func reported(attributes ...Attribute) []Attribute { return attributes }

// counters returns integers that only the router sets.
func counters(names ...string) []Attribute {
	attributes := make([]Attribute, len(names))
	for i, name := range names {
		attributes[i] = integer(name)
	}
	return attributes
}

func text(name string) Attribute    { return Attribute{Name: name, Kind: String} }
func path(name string) Attribute    { return Attribute{Name: name, Kind: Path} }
func words(name string) Attribute   { return Attribute{Name: name, Kind: Words} }
func integer(name string) Attribute { return Attribute{Name: name, Kind: Integer} }
func boolean(name string) Attribute { return Attribute{Name: name, Kind: Boolean} }
func object(name string) Attribute  { return Attribute{Name: name, Kind: Map} }
func list(name string) Attribute    { return Attribute{Name: name, Kind: List} }

func enum(name string, values ...string) Attribute {
	return Attribute{Name: name, Kind: Enum, Values: values}
}

// or gives the default.
func (a Attribute) or(value any) Attribute {
	if n, ok := value.(int); ok {
		value = int64(n)
	}
	a.Default = value
	return a
}

func (a Attribute) once(oldName string) Attribute {
	a.OldName = oldName
	return a
}

func (a Attribute) required() Attribute {
	a.Required = true
	return a
}

func (a Attribute) secret() Attribute {
	a.Secret = true
	return a
}
