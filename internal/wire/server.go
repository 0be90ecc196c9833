package wire

import (
	"net"
	"strconv"
)

// FailoverProperty is the property of an open that lists other servers to
// try. It is a convention of the Qpid clients, ActiveMQ and Artemis.
const FailoverProperty = "failover-server-list"

// A Server is an entry of that list.
type Server struct {
	Scheme string // empty if it is that of the present connection
	Host   string
	Port   uint16
}

// Address returns "host:port".
func (s Server) Address() string { return net.JoinHostPort(s.Host, strconv.Itoa(int(s.Port))) }

// String returns "[scheme://]host:port".
func (s Server) String() string {
	if s.Scheme == "" {
		return s.Address()
	}
	return s.Scheme + "://" + s.Address()
}

// AppendServers appends the value of [FailoverProperty].
func AppendServers(b []byte, servers []Server) []byte {
	b, list := BeginList(b)
	for _, s := range servers {
		var entry int
		b, entry = BeginMap(b)
		b = AppendString(AppendSymbol(b, "network-host"), s.Host)
		b = AppendString(AppendSymbol(b, "port"), strconv.Itoa(int(s.Port)))
		if s.Scheme != "" {
			b = AppendString(AppendSymbol(b, "scheme"), s.Scheme)
		}
		b = EndCompound(b, entry)
	}
	return EndCompound(b, list)
}

// Servers reads up to limit entries of the value of [FailoverProperty]. It skips those that name no server.
func (v Value) Servers(limit int) []Server {
	const maxHostLength, defaultPort = 255, 5672
	var servers []Server
	for entries := v.List(); entries.More() && len(servers) < limit; {
		entry := entries.Next()
		text := func(key string) string {
			value, _ := entry.Lookup(key) // a malformed entry has no keys
			if n, ok := value.Int(); ok {
				return strconv.FormatInt(n, 10)
			}
			text, _ := value.Text()
			return string(text)
		}
		s := Server{Scheme: text("scheme"), Host: text("network-host"), Port: defaultPort}
		if port := text("port"); port != "" {
			n, err := strconv.ParseUint(port, 10, 16)
			if s.Port = uint16(n); err != nil {
				continue
			}
		}
		if s.Host != "" && s.Port != 0 && len(s.Host)+len(s.Scheme) <= maxHostLength {
			servers = append(servers, s)
		}
	}
	return servers
}
