package conf

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

// Where Cyrus SASL looks unless it is told otherwise.
const (
	defaultCyrusFolder = "/etc/sasl2"
	defaultCyrusStore  = "a Cyrus sasldb"
)

// mechListLabel is the router's label that keeps mech_list, for the listeners that are created later.
const mechListLabel = "mech_list"

// cyrus is what matters of the settings of Cyrus SASL. Its zero value is a Cyrus with none.
type cyrus struct {
	mechanisms mechanisms // mech_list
	hasUsers   bool       // some passwords would be right
	store      string     // where those are, for messages; empty if it is not known
}

// readCyrus reads the settings that a router entity points to. They need not exist.
func (t *translator) readCyrus(e *schema.Entity) error {
	if t.offline {
		if e.Has("saslConfigDir") || e.Has("saslConfigName") {
			t.warnf(e, "saslConfigDir", "the settings of Cyrus SASL are not read, so neither their mech_list nor the users of a sasldb "+
				"are converted; check the key auth of each listener, and add a [[user]] for whoever has a password")
		}
		return nil
	}
	for _, folder := range filepath.SplitList(cmp.Or(e.String("saslConfigDir"), defaultCyrusFolder)) {
		data, err := tomlfile.ReadFile(filepath.Join(folder, e.String("saslConfigName")+".conf"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return e.Errorf("saslConfigDir", "%v", err)
		}
		t.cyrus = parseCyrus(string(data))
		break
	}
	if len(t.cyrus.mechanisms) > 0 {
		t.setLabel(mechListLabel, strings.Join(t.cyrus.mechanisms, " "))
	}
	return nil
}

func parseCyrus(text string) cyrus {
	settings := make(map[string]string)
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(line, ":"); ok {
			settings[strings.ToLower(strings.TrimSpace(key))] = strings.TrimSpace(value)
		}
	}
	c := cyrus{mechanisms: mechanismsOf(settings["mech_list"])}
	method, plugin := cmp.Or(settings["pwcheck_method"], "auxprop"), cmp.Or(settings["auxprop_plugin"], "sasldb")
	switch path := cmp.Or(settings["sasldb_path"], "/etc/sasldb2"); {
	case method != "auxprop":
		c.hasUsers, c.store = true, "Cyrus SASL's "+strconv.Quote(method)
	case plugin != "sasldb":
		c.hasUsers, c.store = true, "Cyrus SASL's "+strconv.Quote(plugin)
	default:
		_, err := os.Stat(path)
		c.hasUsers, c.store = !errors.Is(err, fs.ErrNotExist), "the Cyrus sasldb "+strconv.Quote(path)
	}
	return c
}

// offered returns the mechanisms with secrets that a listener which names some would offer.
func (c cyrus) offered(named mechanisms) mechanisms {
	switch {
	case len(named) > 0:
		return slices.DeleteFunc(named.withSecrets(), func(name string) bool { return !c.mechanisms.allow(name) })
	case len(c.mechanisms) > 0:
		return c.mechanisms.withSecrets()
	}
	return mechanisms{plain}
}
