package overlay

import (
	"log/slog"
	"slices"
	"strings"
)

// logNextHops logs the next hop to each interior router, if any has changed.
func (o *Overlay) logNextHops() {
	if !o.host.Logs(o.routesLevel) {
		o.nextHops = ""
		return
	}
	var hops []string
	for _, p := range o.peerList {
		if p.reachable && !p.IsEdge() {
			hops = append(hops, p.ID()+"/"+p.via.neighbor.ID)
		}
	}
	slices.Sort(hops)
	if text := strings.Join(hops, " "); text != o.nextHops {
		o.nextHops = text
		o.host.Log(o.routesLevel, "routes changed", slog.String("next_hops", text))
	}
}

// LogRoutesAt sets the level at which changes of next hops are logged.
func (o *Overlay) LogRoutesAt(level slog.Level) { o.routesLevel = level }
