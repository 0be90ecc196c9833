package doorway

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/signalbox-router/signalbox/internal/rewind"
)

const (
	maxRequestSize = 32 << 10 // browsers send their cookies

	// bufferSize is small, since an idle connection keeps two. Longer reads and writes bypass them.
	bufferSize = 2 << 10

	maxCauseLength = 300 // a cause may quote the request
)

var subprotocols = []string{"amqp", "AMQPWSB10", "binary"}

// takeHTTP reads an HTTP request. It makes the arrival the WebSocket that this asks for,
// or else, if the options allow other requests, puts it back for an HTTP server to read.
func (a *Arrival) takeHTTP(options Options) error {
	var head bytes.Buffer
	limited := &io.LimitedReader{R: io.TeeReader(a.Conn, &head), N: maxRequestSize}
	in := bufio.NewReaderSize(limited, bufferSize)
	request, err := http.ReadRequest(in)
	switch {
	case err != nil && limited.N == 0:
		return refuseHTTP(a.Conn, http.StatusRequestHeaderFieldsTooLarge,
			fmt.Errorf("the request's headers are over the limit of %dKiB", maxRequestSize>>10))
	case isHangUp(err):
		return err
	case err != nil: // its text could quote credentials
		return refuseHTTP(a.Conn, http.StatusBadRequest, errors.New("the request is neither AMQP nor valid HTTP"))
	}
	switch protocol := request.Header.Get("Upgrade"); {
	case options.HTTP && !strings.Contains(strings.ToLower(protocol), "websocket"):
		a.Conn, a.HTTP = rewind.Conn(a.Conn, head.Bytes()), true
		return nil
	case !options.WebSocket:
		return refuseHTTP(a.Conn, http.StatusForbidden, errors.New("this listener takes no WebSocket; to allow that, give it websocket = true"))
	case protocol == "":
		return refuseHTTP(a.Conn, http.StatusUpgradeRequired, errors.New("this port speaks AMQP 1.0, directly or over WebSocket; "+
			"the console, metrics and health checks are on the port of [http]"))
	}
	limited.R, a.WebSocket = a.Conn, true // or the WebSocket would keep the request
	a.Conn, err = upgrade(a.Conn, request, in, originPolicy{listed: options.Origins, underTLS: a.TLS})
	return err
}

// upgrade answers a request that was read from in, and returns the WebSocket that it asks for.
func upgrade(conn net.Conn, request *http.Request, in *bufio.Reader, origins originPolicy) (net.Conn, error) {
	if origin := request.Header.Get("Origin"); origin != "" && !origins.admits(origin, request.Host) {
		return nil, refuseHTTP(conn, http.StatusForbidden,
			fmt.Errorf("pages from %.100q may not connect; to allow them, add that to the listener's origins", origin))
	}
	reply := &upgradeReply{header: http.Header{}, carrier: &carrier{Conn: conn}, in: in}
	ws, err := websocket.Accept(reply, request, &websocket.AcceptOptions{
		Subprotocols:       subprotocols,
		InsecureSkipVerify: true, // of the origin, by a rule that DNS rebinding defeats
	})
	switch {
	case err == nil:
		return newWebSocket(ws, reply.carrier), nil
	case reply.status < http.StatusBadRequest || isHangUp(err):
		return nil, err
	}
	err = fmt.Errorf("%.*s", maxCauseLength, err)
	_ = respond(conn, reply.status, reply.header, err.Error()) // it is refused whether it hears or not
	return nil, err
}

// refuseHTTP tells the peer the cause, if it still listens, and returns it.
func refuseHTTP(conn net.Conn, status int, cause error) error {
	header := http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "X-Content-Type-Options": {"nosniff"}}
	if status == http.StatusUpgradeRequired {
		header.Set("Upgrade", "websocket")
	}
	_ = respond(conn, status, header, cause.Error())
	return cause
}

// respond sends a response in one write. One that has a text is the connection's last.
func respond(conn net.Conn, status int, header http.Header, text string) error {
	response := http.Response{StatusCode: status, ProtoMajor: 1, ProtoMinor: 1, Header: header}
	if text != "" {
		response.Body, response.ContentLength, response.Close = io.NopCloser(strings.NewReader(text+"\n")), int64(len(text)+1), true
	}
	var b bytes.Buffer
	if err := response.Write(&b); err != nil {
		return err
	}
	_, err := b.WriteTo(conn)
	return err
}

// An upgradeReply is as much of an HTTP server as [websocket.Accept] needs.
type upgradeReply struct {
	header  http.Header
	status  int
	carrier *carrier
	in      *bufio.Reader
}

func (r *upgradeReply) Header() http.Header    { return r.header }
func (r *upgradeReply) WriteHeader(status int) { r.status = status }

// Write drops the text of an error, which Accept also returns.
func (r *upgradeReply) Write(b []byte) (int, error) { return len(b), nil }

func (r *upgradeReply) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	err := respond(r.carrier, r.status, r.header, "")
	return r.carrier, bufio.NewReadWriter(r.in, bufio.NewWriterSize(r.carrier, bufferSize)), err
}
