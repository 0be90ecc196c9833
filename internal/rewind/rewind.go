// Package rewind gives a connection back the bytes that were read to tell its protocol.
package rewind

import (
	"errors"
	"net"
)

// Conn returns a connection that yields head, and then what follows on conn.
func Conn(conn net.Conn, head []byte) net.Conn { return &rewound{conn, head} }

type rewound struct {
	net.Conn
	head []byte
}

func (r *rewound) Read(b []byte) (int, error) {
	if len(r.head) == 0 {
		return r.Conn.Read(b)
	}
	n := copy(b, r.head)
	r.head = r.head[n:]
	return n, nil
}

// NetConn returns the connection beneath, as that of a tls.Conn does.
func (r *rewound) NetConn() net.Conn { return r.Conn }

func (r *rewound) CloseWrite() error {
	if half, ok := r.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
