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
	var changes []string
	fixed := func(key, old, now string) {
		if old != now {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", key, old, now))
		}
	}
	text, size := strconv.Quote, tomlfile.FormatSize

	fixed("router.id", text(c.Router.ID), text(next.Router.ID))
	fixed("router.memory_limit", size(c.Router.MemoryLimit), size(next.Router.MemoryLimit))
	fixed("router.max_message_size", size(c.Router.MaxMessageSize), size(next.Router.MaxMessageSize))
	fixed("router.data_dir", text(c.Router.DataDir), text(next.Router.DataDir))
	switch old, now := c.Mesh, next.Mesh; {
	case old != nil && now != nil:
		fixed("mesh.listen", text(old.Listen), text(now.Listen))
		fixed("mesh.advertise", text(old.Advertise), text(now.Advertise))
		fixed("mesh.topology", text(string(old.Topology)), text(string(now.Topology)))
		fixed("mesh.role", text(string(old.Role)), text(string(now.Role)))
		fixed("mesh.zone", text(old.Zone), text(now.Zone))
		fixed("mesh.cross_zone_cost", strconv.Itoa(old.CrossZoneCost), strconv.Itoa(now.CrossZoneCost))
		fixed("mesh.link_timeout", tomlfile.FormatDuration(old.LinkTimeout), tomlfile.FormatDuration(now.LinkTimeout))
	case old != nil:
		changes = append(changes, "[mesh] from present to absent")
	case now != nil:
		changes = append(changes, "[mesh] from absent to present")
	}

	if len(changes) == 0 {
		return nil
	}
	return fmt.Errorf("a restart is needed to change %s", strings.Join(changes, "; "))
}
