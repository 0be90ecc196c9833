package router

import (
	"fmt"
	"slices"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// A PolicyConfig holds what the virtual hosts of a router have in common.
type PolicyConfig struct {
	// Enforce says whether clients must be admitted by a virtual host. By
	// default they must if there is any, or an ImportDir.
	Enforce *bool `toml:"enforce"`

	// DefaultVhost names the virtual host for clients that match no other.
	// While none has that name, they are refused.
	DefaultVhost string `toml:"default_vhost"`

	// NamePatterns makes the names and aliases of virtual hosts patterns, as in "#.example.com".
	NamePatterns bool `toml:"name_patterns"`

	// MaxMessageSize is the default of the virtual hosts, in bytes. Zero is no
	// limit but that of [Settings].
	MaxMessageSize int64 `toml:"max_message_size,size"`

	// CheckUserID says whether a message's user-id must be its sender's, on the
	// connections that neither a virtual host nor an authentication service governs.
	// By default it must if clients can be told apart.
	CheckUserID *bool `toml:"check_user_id"`

	// ImportDir is a folder with more virtual hosts, in another router's format.
	// A router refuses it unless [Config.ImportVhosts] has read it.
	ImportDir string `toml:"import_dir,path"`

	imported string // the ImportDir that was read
}

// ImportVhosts adds the virtual hosts that read finds in the policy's
// ImportDir, if it has one. They replace those of the same name.
func (c *Config) ImportVhosts(read func(dir string) ([]VhostConfig, error)) error {
	if c.Policy == nil || c.Policy.ImportDir == "" {
		return nil
	}
	found, err := read(c.Policy.ImportDir)
	if err != nil {
		return err
	}
	kept := slices.DeleteFunc(slices.Clone(c.Vhosts), func(v VhostConfig) bool {
		return slices.ContainsFunc(found, func(f VhostConfig) bool { return f.Name == v.Name })
	})
	p := *c.Policy
	p.imported = p.ImportDir
	c.Policy, c.Vhosts = &p, slices.Concat(kept, found)
	return nil
}

// resolvePolicy fills in the effective Policy and Vhosts.
func (c Config) resolvePolicy(root setting, effective *Config) {
	if c.Policy == nil && len(c.Vhosts) == 0 {
		return
	}
	var p PolicyConfig
	if c.Policy != nil {
		p = *c.Policy
	}
	effective.Policy = p.resolve(root.field("policy"), len(c.Vhosts) > 0)
	names := hostnames{taken: map[string]setting{}, arePatterns: p.NamePatterns}
	for i, v := range c.Vhosts {
		effective.Vhosts = append(effective.Vhosts, v.resolve(root.field("vhost").index(i), names))
	}
}

func (p PolicyConfig) resolve(s setting, hasVhosts bool) *PolicyConfig {
	effective := &PolicyConfig{
		Enforce:        new(hasVhosts || p.ImportDir != ""),
		DefaultVhost:   p.DefaultVhost,
		NamePatterns:   p.NamePatterns,
		MaxMessageSize: size(s.field("max_message_size"), p.MaxMessageSize, 0, 0, maxMemoryLimit),
		ImportDir:      resolveFolder(s.field("import_dir"), p.ImportDir),
	}
	if p.Enforce != nil {
		*effective.Enforce = *p.Enforce
	}
	if p.CheckUserID != nil {
		effective.CheckUserID = new(*p.CheckUserID)
	}
	if p.imported == p.ImportDir {
		effective.imported = effective.ImportDir
	}
	return effective
}

// hostnames keeps two virtual hosts from answering to one name.
type hostnames struct {
	taken       map[string]setting
	arePatterns bool
}

func (h hostnames) claim(s setting, name string) {
	key, err := h.keyOf(name)
	switch first, twice := h.taken[key]; {
	case err != nil:
		s.errorf("%v", err)
	case twice && h.arePatterns:
		s.errorf("%s matches the same names as another; the pattern conflicts with the one %s", spell.Quote(name), first.place())
	case twice:
		s.errorf("%s is the name or an alias of a virtual host already, %s", spell.Quote(name), first.place())
	default:
		h.taken[key] = s
	}
}

// keyOf returns a text that is equal for names which mean the same.
func (h hostnames) keyOf(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	if err := checkName(name); err != nil || !h.arePatterns {
		return name, err
	}
	pattern, err := addr.ParsePattern(name)
	if err != nil {
		return "", fmt.Errorf("with name_patterns it is a pattern: %w", err)
	}
	return pattern.String(), nil
}
