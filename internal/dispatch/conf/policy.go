package conf

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

func (t *translator) policy(e *schema.Entity) error {
	t.config.Router.MaxConnections = number(e, "maxConnections")
	if t.config.Router.MaxConnections == 0 {
		return e.Errorf("maxConnections", "0 would admit no client; remove the listeners instead")
	}
	t.config.Policy = &router.PolicyConfig{
		Enforce:        new(e.Bool("enableVhostPolicy")),
		DefaultVhost:   e.String("defaultVhost"),
		NamePatterns:   e.Bool("enableVhostNamePatterns"),
		MaxMessageSize: e.Int("maxMessageSize"),
		CheckUserID:    new(false), // Dispatch leaves that to vhosts
		ImportDir:      absolute(e.String("policyDir")),
	}
	if e.Int("maxMessageSize") != 0 && !e.Bool("enableVhostPolicy") {
		t.warnf(e, "maxMessageSize", "has no effect without enableVhostPolicy, as in Dispatch")
	}
	t.came("router.max_connections", e)
	t.came("policy", e)
	return nil
}

func (t *translator) vhost(e *schema.Entity) error {
	v, warnings, err := Vhost(e)
	t.warnings = append(t.warnings, warnings...)
	t.came(tomlfile.Key("vhost").Index(len(t.config.Vhosts)), e)
	t.config.Vhosts = append(t.config.Vhosts, v)
	return err
}

// ImportVhosts adds the vhosts in the files *.json of the policy's import_dir,
// which is what policyDir becomes. The configuration may come from TOML too.
func (r *Result) ImportVhosts() error {
	var entities []*schema.Entity
	t := translator{config: &r.Config}
	err := r.Config.ImportVhosts(func(dir string) (vhosts []router.VhostConfig, err error) {
		if entities, err = t.readVhosts(dir); err != nil {
			return nil, err
		}
		var found mistakes
		for _, e := range entities {
			v, warnings, err := Vhost(e)
			vhosts, t.warnings = append(vhosts, v), append(t.warnings, warnings...)
			found.add(err)
			if slices.ContainsFunc(r.Config.Vhosts, func(other router.VhostConfig) bool { return other.Name == v.Name }) {
				t.warnf(e, "hostname", "replaces the virtual host of that name in the configuration")
			}
		}
		return vhosts, found.err()
	})
	if r.Warnings = append(r.Warnings, t.warnings...); err != nil || len(entities) == 0 {
		return err
	}
	for i, e := range entities { // they come last
		t.came(tomlfile.Key("vhost").Index(len(r.Config.Vhosts)-len(entities)+i), e)
	}
	return t.validate()
}

func (t *translator) readVhosts(dir string) (vhosts []*schema.Entity, _ error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("the folder of vhosts (policyDir, import_dir) cannot be read: %w", err)
	}
	var errs []error
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		entities, err := ReadFile(filepath.Join(dir, file.Name()))
		errs = append(errs, err)
		for _, e := range entities {
			if e.Type == schema.Vhost {
				vhosts = append(vhosts, e)
			} else {
				t.warnf(e, "", "is skipped, since only vhosts are read from this folder")
			}
		}
	}
	return vhosts, errors.Join(errs...)
}
