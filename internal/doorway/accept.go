package doorway

import (
	"errors"
	"log/slog"
	"net"
	"os"
	"syscall"
	"time"
)

// retryPause follows a failure to accept.
const retryPause = 50 * time.Millisecond

// Accept hands each connection to serve, which must not block, until the listener
// is closed. While the process is out of file descriptors, it closes new
// connections at once, so that their clients can try another router.
func Accept(l net.Listener, log *slog.Logger, serve func(net.Conn)) {
	var complaints Ration
	complain := func(message string, err error) {
		if withheld, ok := complaints.Take(); ok {
			log.Error(message, withCount([]any{"address", l.Addr().String(), "error", err}, withheld)...)
		}
	}
	var spare spareDescriptor
	_ = spare.hold() // it is tried again with each connection
	defer spare.release()
	for {
		conn, err := l.Accept()
		switch {
		case err == nil:
			if err := spare.hold(); isOutOfDescriptors(err) {
				conn.Close()
				complain("connection refused: out of file descriptors; raise their limit (ulimit -n, LimitNOFILE) or lower max_connections", err)
			} else {
				serve(conn)
			}
		case errors.Is(err, net.ErrClosed):
			return
		case isOutOfDescriptors(err) && spare.file != nil:
			spare.release()
		default:
			complain("cannot accept a connection", err)
			time.Sleep(retryPause)
		}
	}
}

func isOutOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// A spareDescriptor is given up when there is no other, since even to refuse a connection takes one.
type spareDescriptor struct{ file *os.File }

func (s *spareDescriptor) hold() (err error) {
	if s.file == nil {
		s.file, err = os.Open(os.DevNull)
	}
	return err
}

func (s *spareDescriptor) release() {
	if s.file != nil {
		s.file.Close()
		s.file = nil
	}
}
