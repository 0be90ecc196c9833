package core

import "slices"

// A Peering picks containers: connections whose role lets them serve link routes and auto links.
type Peering struct {
	Connection string // the name of their listener or connector; or else
	Container  string // their container id
}

func (p Peering) matches(c *Conn) bool {
	return p.Connection != "" && p.Connection == c.listener.Label || p.Container != "" && p.Container == c.container
}

// joinContainers follows the open of a connection.
func (c *Conn) joinContainers() {
	if c.listener.Role == RoleContainer {
		c.core.containers = append(c.core.containers, c)
		c.core.reviewContainers()
	}
}

// leaveContainers follows the close of any connection.
func (c *Conn) leaveContainers() {
	c.dropOwnRoutes()
	if i := slices.Index(c.core.containers, c); i >= 0 {
		c.core.containers = slices.Delete(c.core.containers, i, i+1)
		c.core.reviewContainers()
	}
}

// reviewContainers has link routes and auto links follow a change, at the end of the batch.
func (c *Core) reviewContainers() { c.containersChanged = true }

func (c *Core) followContainers() {
	c.containersChanged = false
	c.reviewLinkRoutes()
	c.reviewAutoLinks()
}
