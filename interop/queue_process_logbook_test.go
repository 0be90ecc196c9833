package interop

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A deed is what an entry of a logbook tells of.
type deed string

const (
	// A witness writes these.
	deedBegan   deed = "began"
	deedDid     deed = "did"    // and is about to accept
	deedFailed  deed = "failed" // and is about to give the task back
	deedHolding deed = "holding"

	// The test writes these.
	deedAccepted deed = "accepted" // the sender has the outcome
	deedLost     deed = "lost"     // the worker, or its router, is about to be killed
)

// A logEntry is a line of a logbook. The numbers of a key's messages count from 0.
type logEntry struct {
	deed   deed
	worker string
	key    string
	number int
	fence  string
}

func (e logEntry) String() string {
	return strings.Join([]string{string(e.deed), e.worker, e.key, strconv.Itoa(e.number), e.fence}, ",")
}

func (e logEntry) as(d deed) logEntry {
	e.deed = d
	return e
}

// write makes one write, which a pipe keeps whole.
func (e logEntry) write(w io.Writer) error {
	_, err := io.WriteString(w, e.String()+"\n")
	return err
}

func parseLogEntry(line string) (logEntry, error) {
	fields := strings.Split(line, ",")
	if len(fields) != 5 {
		return logEntry{}, fmt.Errorf("%q is not an entry", line)
	}
	number, err := strconv.Atoi(fields[3])
	return logEntry{deed(fields[0]), fields[1], fields[2], number, fields[4]}, err
}

// A logbook is one pipe that the test and all its witnesses write to. So its entries are in the
// order of real time without a clock, and a killed process loses none that it has written.
type logbook struct {
	t    *testing.T
	pipe *os.File

	mu       sync.Mutex
	entries  []logEntry // only ever appended to
	accepted int        // how many of the entries say so
	grown    chan struct{}
	ended    chan struct{}
}

func newLogbook(t *testing.T) *logbook {
	t.Helper()
	from, to, err := os.Pipe()
	require.NoError(t, err)
	l := &logbook{t: t, pipe: to, grown: make(chan struct{}, 1), ended: make(chan struct{})}
	go l.read(from)
	t.Cleanup(func() { l.close() })
	return l
}

func (l *logbook) read(pipe *os.File) {
	defer close(l.ended)
	defer pipe.Close()
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		e, err := parseLogEntry(lines.Text())
		assert.NoError(l.t, err)
		l.mu.Lock()
		l.entries = append(l.entries, e)
		if e.deed == deedAccepted {
			l.accepted++
		}
		l.mu.Unlock()
		select {
		case l.grown <- struct{}{}:
		default:
		}
	}
}

func (l *logbook) note(e logEntry) { assert.NoError(l.t, e.write(l.pipe)) }

// close returns all entries. Every witness must have ended.
func (l *logbook) close() []logEntry {
	l.pipe.Close()
	<-l.ended
	return l.entries
}

func (l *logbook) countAccepted() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.accepted
}

func (l *logbook) soFar() []logEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries
}

// await calls cause, and returns the first entry from then on that is wanted.
func (l *logbook) await(what string, cause func(), wanted func(logEntry) bool) logEntry {
	l.t.Helper()
	seen := len(l.soFar())
	cause()
	for timeout := time.After(patience); ; {
		fresh := l.soFar()[seen:]
		if i := slices.IndexFunc(fresh, wanted); i >= 0 {
			return fresh[i]
		}
		seen += len(fresh)
		select {
		case <-l.grown:
		case <-timeout:
			l.t.Fatalf("waited in vain for %s, with %d tasks accepted", what, l.countAccepted())
		}
	}
}

// awaitAccepted waits until n tasks in all are accepted, for as long as there is progress.
func (l *logbook) awaitAccepted(n int) {
	l.t.Helper()
	timeout := time.NewTimer(patience)
	for count := l.countAccepted(); count < n; {
		select {
		case <-l.grown:
		case <-timeout.C:
			l.t.Fatalf("work has stopped with %d of %d tasks accepted", count, n)
		}
		if now := l.countAccepted(); now > count {
			count = now
			timeout.Reset(patience)
		}
	}
}

func (l *logbook) awaitMoreAccepted(n int) {
	l.t.Helper()
	l.awaitAccepted(l.countAccepted() + n)
}
