package web

import (
	"context"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path"
	"strings"
)

// Pages say what is served on the port of an AMQP listener.
type Pages struct {
	Health, Metrics bool
	Root            string // the folder of all other paths; "" for none
}

// A pageConn is a connection that came through an AMQP listener.
type pageConn struct {
	net.Conn
	pages Pages
}

type pagesKey struct{}

func (s *Server) configurePages() {
	s.configure(&s.pages, only(http.MethodGet, http.HandlerFunc(s.servePage)))
	s.pages.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, pagesKey{}, conn.(*pageConn).pages)
	}
	// The listener sees only a connection's first request, and a later one might be for a WebSocket.
	s.pages.SetKeepAlivesEnabled(false)
}

// ServePages answers one request on a connection whose TLS handshake is over, and closes it. It does not wait.
func (s *Server) ServePages(conn net.Conn, pages Pages) {
	l := &listenerOfOne{conn: &pageConn{conn, pages}}
	_ = s.pages.Serve(l) // it ends at the second Accept, or at once if the server is closed
	if !l.accepted {
		hangUp(l.conn)
	}
}

// A listenerOfOne brings one connection to an [http.Server].
type listenerOfOne struct {
	conn     net.Conn
	accepted bool
}

func (l *listenerOfOne) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *listenerOfOne) Addr() net.Addr { return l.conn.LocalAddr() }
func (l *listenerOfOne) Close() error   { return nil }

func (s *Server) servePage(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	switch pages := r.Context().Value(pagesKey{}).(Pages); {
	case pages.Health && r.URL.Path == "/healthz":
		s.probe(w, r, "OK")
	case pages.Metrics && r.URL.Path == "/metrics":
		s.serveMetrics(w, r)
	case pages.Root == "" || !serveFile(w, r, pages.Root):
		writeLine(w, http.StatusNotFound, "there is no such page")
	}
}

// serveFile reports whether the request names a regular file, or a folder with an index.html.
// Nothing outside the root counts, even behind a symbolic link, nor does what is hidden by a dot.
func serveFile(w http.ResponseWriter, r *http.Request, folder string) bool {
	name := path.Clean("/" + r.URL.Path)
	if strings.Contains(name, "/.") {
		return false
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return false
	}
	defer root.Close()
	files, name := root.FS(), path.Join(".", name)
	if !isRegular(files, name) && !isRegular(files, path.Join(name, "index.html")) {
		return false
	}
	http.FileServerFS(files).ServeHTTP(w, r)
	return true
}

func isRegular(files fs.FS, name string) bool {
	info, err := fs.Stat(files, name)
	return err == nil && info.Mode().IsRegular()
}
