package router

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/source"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// A hostPort is where a socket listens, or is dialled. An empty host is every interface.
type hostPort struct {
	host string // an IP address in its normal form, or a name in lower case
	port uint16
}

func (a hostPort) String() string {
	return net.JoinHostPort(a.host, strconv.Itoa(int(a.port)))
}

// isLoopback reports whether only this machine can connect.
func (a hostPort) isLoopback() bool { return source.IsLoopback(a.host) }

func (a hostPort) isWildcard() bool {
	ip, err := netip.ParseAddr(a.host)
	return a.host == "" || err == nil && ip.IsUnspecified()
}

// isOffLoopback reports whether an address in normal form involves other machines.
func isOffLoopback(address string) bool {
	at, err := parseHostPort(address, defaultMeshPort)
	return address != "" && (err != nil || !at.isLoopback())
}

var (
	portAlone = regexp.MustCompile(`^[+-]?\d+$`)
	// A name's last label has a letter, which tells it from a mistyped IPv4 address.
	hostName = regexp.MustCompile(`^([\w-]{1,63}\.)*[\d-]*[A-Za-z_][\w-]*\.?$`)
	zoneName = regexp.MustCompile(`^[\w.-]*$`)
)

func parseHostPort(text string, fallbackPort uint16) (hostPort, error) {
	text = strings.TrimSpace(text)
	host, port, err := splitHostPort(text, fallbackPort)
	if err != nil {
		return hostPort{}, err
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return hostPort{}, fmt.Errorf("the port %s is not a number from 0 to 65535", spell.Quote(port))
	}
	switch ip, err := netip.ParseAddr(host); {
	case err == nil && zoneName.MatchString(ip.Zone()):
		host = ip.Unmap().String()
	case host == "", hostName.MatchString(host):
		host = strings.ToLower(host)
	default:
		return hostPort{}, fmt.Errorf(`%s is not a host name or an IP address; every interface is ":%d"`, spell.Quote(host), number)
	}
	return hostPort{host, uint16(number)}, nil
}

// splitHostPort is [net.SplitHostPort] with a default for a missing half.
func splitHostPort(text string, fallbackPort uint16) (host, port string, err error) {
	_, notIP := netip.ParseAddr(text)
	switch {
	case text == "":
		return "", "", errors.New("is empty; leave the key out for the default")
	case strings.Contains(text, "://"):
		return "", "", fmt.Errorf(`%s is a URL; write only "host:port"`, spell.Quote(text))
	case portAlone.MatchString(text):
		return defaultHost, text, nil
	case !strings.Contains(text, ":"), strings.HasSuffix(text, "]"):
		text += ":" + strconv.Itoa(int(fallbackPort))
	case notIP == nil:
		// Not guessed at, since "::1:5672" is an address too.
		return "", "", fmt.Errorf(`%s needs brackets around the IPv6 address, as in "[::1]:%d"`, spell.Quote(text), fallbackPort)
	}
	if host, port, err = net.SplitHostPort(text); err != nil {
		return "", "", fmt.Errorf(`%s is not "host:port", such as "127.0.0.1:%d" or "[::1]:%[2]d"`, spell.Quote(text), fallbackPort)
	}
	return host, port, nil
}

// parseDestination reads the address of an AMQP server.
func parseDestination(text string) (hostPort, error) {
	if strings.TrimSpace(text) == "" {
		return hostPort{}, errors.New(`must name a server, as "host:port"`)
	}
	at, err := parseHostPort(text, defaultPort)
	if err == nil && (at.host == "" || at.port == 0) {
		err = fmt.Errorf("%s cannot be dialled: it needs a host, and a port other than 0", spell.Quote(text))
	}
	return at, err
}

func resolveIPVersion(s setting, version int, at hostPort) int {
	switch ip, err := netip.ParseAddr(at.host); {
	case !given(s, version):
	case version != 4 && version != 6:
		s.errorf("must be 4 or 6, not %d", version)
	case err == nil && ip.Is4() != (version == 4):
		s.errorf("is %d, but %s is not an IPv%[1]d address", version, at.host)
	}
	return version
}

// network returns the name that package net has for TCP over a version of IP, or over either for 0.
func network(ipVersion int) string {
	if ipVersion == 0 {
		return "tcp"
	}
	return fmt.Sprint("tcp", ipVersion)
}
