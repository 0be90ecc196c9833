// Package source says which peers count as one where a limit is per source address, and which are this machine.
package source

import (
	"net"
	"net/netip"
)

// Group returns the addresses that share their limits with ip: itself for IPv4,
// and for IPv6 its /64, all of which one machine commonly holds.
func Group(ip netip.Addr) netip.Prefix {
	ip = ip.Unmap()
	group, _ := ip.Prefix(min(ip.BitLen(), 64)) // the length fits, and the zero address has the zero group
	return group
}

// Of returns the address of a connection's peer, or the zero address if it is not TCP.
func Of(conn net.Conn) netip.Addr {
	if remote, ok := conn.RemoteAddr().(*net.TCPAddr); ok {
		return remote.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}

// IsLoopback reports whether a host is "localhost" or a loopback address. It resolves
// no name, so that a configuration is valid or not wherever it is checked.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host) // the zero address is not loopback
	return host == "localhost" || ip.IsLoopback()
}
