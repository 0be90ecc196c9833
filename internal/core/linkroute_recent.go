package core

import (
	"maps"
	"time"
)

// routeMemory is how long a connection remembers a route after its last link on it has ended.
const routeMemory = 2 * time.Second

// usedRoutes are those on which a connection has links, or has just had one. Another router's route vanishes
// with its container, and a client that attached again at once would get an ordinary link that leads nowhere.
type usedRoutes map[groupKey]routeUse

type routeUse struct {
	links int
	until time.Duration
}

func (u routeUse) hasLapsed(now time.Duration) bool { return u.links == 0 && u.until <= now }

// count notes that a link on a route has come or gone.
func (u *usedRoutes) count(route groupKey, change int, now time.Duration) {
	if *u == nil {
		*u = usedRoutes{}
	}
	use, known := (*u)[route]
	if !known {
		maps.DeleteFunc(*u, func(_ groupKey, other routeUse) bool { return other.hasLapsed(now) })
	}
	(*u)[route] = routeUse{use.links + change, now + routeMemory}
}

func (u usedRoutes) match(name string, sends bool, now time.Duration) bool {
	for route, use := range u {
		if route.inbound == sends && !use.hasLapsed(now) && name != "" && isMobile(name) && route.pattern.Match(name) {
			return true
		}
	}
	return false
}
