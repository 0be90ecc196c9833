package router

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

const (
	defaultHost         = "127.0.0.1"
	defaultPort         = 5672
	defaultLinkCapacity = 1000
	defaultMaxFrameSize = 128 << 10
	defaultIdleTimeout  = 16 * time.Second

	maxLinkCapacity = 1_000_000
	minMaxFrameSize = 512 // AMQP 1.0 §2.7.1
	maxMaxFrameSize = 16 << 20

	// Half of the idle timeout is advertised, as a 32-bit number of milliseconds.
	minIdleTimeout = 10 * time.Millisecond
	maxIdleTimeout = 30 * 24 * time.Hour
)

func resolveListeners(s setting, listeners []ListenerConfig) []ListenerConfig {
	if listeners == nil {
		listeners = []ListenerConfig{{}}
	}
	effective := make([]ListenerConfig, len(listeners))
	taken := make(map[hostPort]setting)
	for i, l := range listeners {
		listen := s.index(i).field("listen")
		at := resolveListen(listen, l.Listen)
		if first, twice := taken[at]; twice && at.port != 0 {
			listen.errorf("%s is already used %s", at, first.place())
		} else {
			taken[at] = listen
		}
		effective[i] = l.resolve(s.index(i), at)
	}
	return effective
}

func (l ListenerConfig) resolve(s setting, at hostPort) ListenerConfig {
	return ListenerConfig{
		Listen:       at.String(),
		LinkCapacity: count(s.field("link_capacity"), l.LinkCapacity, defaultLinkCapacity, maxLinkCapacity),
		MaxFrameSize: size(s.field("max_frame_size"), l.MaxFrameSize, defaultMaxFrameSize, minMaxFrameSize, maxMaxFrameSize),
		IdleTimeout:  resolveIdleTimeout(s.field("idle_timeout"), l.IdleTimeout),
		Auth:         resolveAuth(s.field("auth"), l.Auth, at),
	}
}

func resolveListen(s setting, text string) hostPort {
	at, err := hostPort{defaultHost, defaultPort}, error(nil)
	if given(s, text) {
		at, err = parseHostPort(text, defaultPort)
	}
	if err != nil {
		s.errorf("%v", err)
	}
	if s.failed() {
		return hostPort{host: defaultHost} // clashes with no other listener, and needs no auth
	}
	return at
}

func resolveIdleTimeout(s setting, d *time.Duration) *time.Duration {
	if d != nil && *d != 0 {
		within(s, *d, minIdleTimeout, maxIdleTimeout, tomlfile.FormatDuration)
	}
	return duration(s, d, defaultIdleTimeout)
}

func resolveAuth(s setting, methods []AuthMethod, at hostPort) []AuthMethod {
	switch {
	case methods == nil && at.isLoopback():
		return []AuthMethod{AuthAnonymous}
	case methods == nil:
		s.errorf(`must be set, since other machines can reach %s; to admit anyone who can, write auth = ["anonymous"]`, at)
	case len(methods) == 0:
		s.errorf(`is empty, so no client could connect; to admit anyone, write auth = ["anonymous"]`)
	}
	effective := make([]AuthMethod, len(methods))
	for i, method := range methods {
		if effective[i] = word(s.index(i), method, "", AuthAnonymous); effective[i] == "" {
			s.index(i).errorf("is empty")
		}
	}
	slices.Sort(effective)
	return slices.Compact(effective)
}

// A hostPort is where a socket listens, or is dialled. An empty host is every interface.
type hostPort struct {
	host string // an IP address in its normal form, or a name in lower case
	port uint16
}

func (a hostPort) String() string {
	return net.JoinHostPort(a.host, strconv.Itoa(int(a.port)))
}

// isLoopback reports whether only this machine can connect. It resolves no
// name, so that a file is valid or not wherever it is checked.
func (a hostPort) isLoopback() bool {
	ip, err := netip.ParseAddr(a.host)
	return a.host == "localhost" || err == nil && ip.IsLoopback()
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
