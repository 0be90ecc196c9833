package client

import "net"

func (c *Conn) Socket() net.Conn { return c.socket }
