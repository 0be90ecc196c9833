package router

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

// checkReloadable returns an error that names every change from c to next that
// needs a restart. Both are effective.
func (c Config) checkReloadable(next Config) error {
	var found changes
	found.router(c.Router, next.Router)
	found.http(c.HTTP, next.HTTP)
	found.mesh(c.Mesh, next.Mesh)
	if len(found) == 0 {
		return nil
	}
	return fmt.Errorf("a restart is needed to change %s", strings.Join(found, "; "))
}

// changes describe the keys that differ, among those that a running router cannot change.
type changes []string

func (c *changes) router(old, next Settings) {
	c.text("router.id", old.ID, next.ID)
	c.add("router.memory_limit", tomlfile.FormatSize(old.MemoryLimit), tomlfile.FormatSize(next.MemoryLimit))
	c.add("router.max_message_size", tomlfile.FormatSize(old.MaxMessageSize), tomlfile.FormatSize(next.MaxMessageSize))
	c.text("router.vocabulary", string(old.Vocabulary), string(next.Vocabulary))
	c.text("router.data_dir", old.DataDir, next.DataDir)
}

func (c *changes) http(old, next *HTTPConfig) {
	if old == nil || next == nil {
		c.add("[http]", presence(old), presence(next))
		return
	}
	c.text("http.listen", old.Listen, next.Listen)
	c.text("http.tls", old.TLS, next.TLS)
	c.add("http.insecure", strconv.FormatBool(old.Insecure), strconv.FormatBool(next.Insecure))
	c.add("http.hosts", fmt.Sprintf("%q", old.Hosts), fmt.Sprintf("%q", next.Hosts))
}

func (c *changes) mesh(old, next *MeshConfig) {
	if old == nil || next == nil {
		c.add("[mesh]", presence(old), presence(next))
		return
	}
	c.text("mesh.listen", old.Listen, next.Listen)
	c.text("mesh.advertise", old.Advertise, next.Advertise)
	c.text("mesh.topology", string(old.Topology), string(next.Topology))
	c.text("mesh.role", string(old.Role), string(next.Role))
	c.text("mesh.zone", old.Zone, next.Zone)
	c.add("mesh.cross_zone_cost", strconv.Itoa(old.CrossZoneCost), strconv.Itoa(next.CrossZoneCost))
	c.add("mesh.link_timeout", tomlfile.FormatDuration(old.LinkTimeout), tomlfile.FormatDuration(next.LinkTimeout))
}

func (c *changes) text(key, old, next string) { c.add(key, strconv.Quote(old), strconv.Quote(next)) }

func (c *changes) add(key, old, next string) {
	if old != next {
		*c = append(*c, fmt.Sprintf("%s from %s to %s", key, old, next))
	}
}

func presence[T HTTPConfig | MeshConfig](table *T) string {
	if table == nil {
		return "absent"
	}
	return "present"
}
