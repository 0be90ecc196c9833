package router

// sockets are the places where a configuration listens, each with its key.
type sockets struct {
	byAddress map[hostPort]setting // by [hostPort.bound]
	byPort    map[uint16]setting
}

func newSockets() sockets { return sockets{map[hostPort]setting{}, map[uint16]setting{}} }

// resolve returns where a key says to listen, and takes that place.
func (t sockets) resolve(s setting, text string, port uint16) hostPort {
	at, err := hostPort{defaultHost, port}, error(nil)
	if given(s, text) {
		at, err = parseHostPort(text, port)
	}
	if err != nil {
		s.errorf("%v", err)
	}
	if s.failed() {
		return hostPort{host: defaultHost} // clashes with nothing, and needs no guarding
	}
	if first, clash := t.clash(at); clash {
		s.errorf("%s is already used %s", at, first.place())
	} else if at.port != 0 {
		t.byAddress[at.bound()], t.byPort[at.port] = s, s
	}
	return at
}

// clash returns the key of a socket that would keep another from listening at at.
func (t sockets) clash(at hostPort) (first setting, found bool) {
	if at.isWildcard() {
		first, found = t.byPort[at.port]
	} else if first, found = t.byAddress[at.bound()]; !found {
		first, found = t.byAddress[hostPort{port: at.port}]
	}
	return first, found
}

// bound returns one spelling for all that listen in the same place.
func (a hostPort) bound() hostPort {
	switch {
	case a.isWildcard():
		a.host = ""
	case a.host == "localhost":
		a.host = defaultHost
	}
	return a
}
