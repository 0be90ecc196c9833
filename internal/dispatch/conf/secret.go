package conf

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

// secret reads an attribute that gives a password, or says where one is. It returns either that or a file.
func (t *translator) secret(e *schema.Entity, attribute string) (password router.Secret, file string, err error) {
	text := e.String(attribute)
	switch form, rest, hasForm := strings.Cut(text, ":"); {
	case !hasForm:
	case form == "file":
		return "", absolute(rest), nil
	case form == "pass":
		text = rest
	case form == "literal" && e.Type == schema.SSLProfile:
		text = strings.TrimLeft(rest, " ")
	case form == "env":
		name, lookUp := strings.TrimSpace(rest), os.LookupEnv
		if t.offline {
			lookUp = tomlfile.Variable
		}
		value, ok := lookUp(name)
		if !ok {
			return "", "", e.Errorf(attribute, "the environment variable %s is not set", spell.Quote(name))
		}
		text = value
	}
	return router.Secret(text), "", nil
}

// absolute makes a path start at the working directory, as in Dispatch. In TOML it would start at the file's folder.
func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil && path != "" {
		return whole
	}
	return path
}
