package overlay

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

// A Neighbor is the router at the other end of a link, as the handshake found it.
type Neighbor struct {
	ID   string
	Boot uint64 // its node
	Edge bool

	Cost     int  // as both ends agreed
	Explicit bool // the cost was configured, so the link outranks automatic ones beside it

	Timeout time.Duration // its link_timeout, which our heartbeats must meet
	Remote  string        // host:port
}

// A Link is a connection to a neighbour, after its handshake.
type Link struct {
	overlay  *Overlay
	neighbor Neighbor
	wake     func()

	down       bool
	isShortcut bool // that is not yet in use
	closedAt   time.Duration
	lastHeard  time.Duration
	lastSent   time.Duration

	dataLeft int // of the data frame that is being read
	assembly assembly
	output   output

	offered  map[mesh.Node]uint64 // versions of lists that were being fetched already
	snapshot record.Snapshot      // the parts so far
	changes  int                  // to an edge's list, since its length was checked
}

func (l *Link) node() mesh.Node { return mesh.Node(l.neighbor.Boot) }

// Remote returns the neighbour's end of the connection, as "host:port".
func (l *Link) Remote() string { return l.neighbor.Remote }

// IsUp reports whether the link has been admitted, and has not failed.
func (l *Link) IsUp() bool { return !l.down }

// AddLink adds a link, which is closed at once if [Overlay.Admit] refuses it.
// It calls wake when it has output or its status may have changed.
func (o *Overlay) AddLink(n Neighbor, wake func()) *Link {
	now := o.host.Now()
	l := &Link{overlay: o, neighbor: n, wake: wake, lastHeard: now, lastSent: now, offered: map[mesh.Node]uint64{}}
	l.output.data.pool = o.pool
	if err := o.Admit(n); err != nil {
		l.fail(err)
		return l
	}
	o.links = append(o.links, l)
	o.linksChanged = !o.deferShortcut(l) || o.linksChanged
	o.changes++
	l.log(slog.LevelInfo, "mesh link up", slog.Int("cost", n.Cost))
	l.sendVersions(record.KindOffer, o.versions())
	l.tick()
	return l
}

func (l *Link) log(level slog.Level, message string, attrs ...slog.Attr) {
	l.overlay.host.Log(level, message, append([]slog.Attr{
		slog.String("peer", l.neighbor.ID), slog.String("remote", l.neighbor.Remote),
	}, attrs...)...)
}

// Feed handles what the neighbour sent, and returns how many bytes it consumed.
// The rest are an incomplete frame, and must start the next call.
func (l *Link) Feed(b []byte) (consumed int) {
	l.lastHeard = l.overlay.host.Now()
	for !l.down {
		n, err := l.feedFrame(b[consumed:])
		if err != nil {
			l.fail(garbledError(l.neighbor.ID, err))
		} else if n == 0 {
			l.checkBacklog()
			return consumed
		}
		consumed += n
	}
	return len(b)
}

func garbledError(from string, cause error) error {
	return fmt.Errorf("a record from %q is garbled (%w): check that nothing between the routers alters their bytes, and that both run released versions",
		from, cause)
}

func (l *Link) feedFrame(b []byte) (consumed int, err error) {
	if l.dataLeft > 0 {
		n := min(len(b), l.dataLeft)
		l.dataLeft -= n
		return n, l.feedPackets(b[:n])
	}
	if len(b) < record.FrameHeaderSize {
		return 0, nil
	}
	kind, size, err := record.ParseFrameHeader(b)
	switch {
	case err != nil:
		return 0, err
	case kind == record.KindData:
		l.dataLeft = size
		return record.FrameHeaderSize, nil
	case len(b) < record.FrameHeaderSize+size:
		return 0, nil
	}
	if err := l.onControl(kind, b[record.FrameHeaderSize:][:size]); err != nil {
		return 0, fmt.Errorf("%v: %w", kind, err)
	}
	return record.FrameHeaderSize + size, nil
}

func (l *Link) onControl(kind record.Kind, body []byte) error {
	switch kind {
	case record.KindAdvert:
		return l.onAdvert(body)
	case record.KindOffer:
		return l.onOffer(body)
	case record.KindRequest:
		return l.onRequest(body)
	case record.KindDelta:
		return l.onDelta(body)
	case record.KindSnapshot:
		return l.onSnapshot(body)
	case record.KindDatagram:
		return l.onDatagram(body)
	case record.KindExpress:
		return l.onExpress(body)
	case record.KindBulletin:
		return l.onBulletin(body)
	case record.KindGoodbye:
		level := slog.LevelWarn
		if cause := string(body); cause == shuttingDown || cause == dismissed {
			level = slog.LevelInfo
		}
		l.close(level, fmt.Sprintf("the peer closed it: %.500s", body))
	default: // a heartbeat, or an optional kind of a later version
	}
	return nil
}

// tickLinks counts as silence only the time in which this router was listening. After a stall of its own, the
// neighbours' heartbeats are waiting in its sockets, and closing every link would only add to its work.
func (o *Overlay) tickLinks() {
	now := o.host.Now()
	stall := max(now-o.linksDueAt, 0)
	o.linksDueAt = endpoint.Never
	for _, l := range slices.Backward(o.links) { // a link may remove itself
		l.lastHeard = min(l.lastHeard+stall, now)
		l.tick()
	}
}

func (l *Link) tick() {
	o := l.overlay
	now := o.host.Now()
	if o.isDue(l.lastHeard + o.settings.LinkTimeout) {
		l.close(slog.LevelWarn, fmt.Sprintf("nothing arrived within the link_timeout of %v", o.settings.LinkTimeout))
		l.closedAt -= endpoint.CloseGrace // nobody is there to hang up
		return
	}
	if l.checkBacklog(); l.down {
		return
	}
	// The two ends of a silent link give it up at most an interval apart, and an
	// edge is out of reach in between, which must not be long enough for it to leave.
	const beatsPerTimeout, minInterval, maxInterval = 4, 2 * time.Millisecond, LeaveAfter / 2
	interval := min(max(l.neighbor.Timeout/beatsPerTimeout, minInterval), maxInterval)
	// A beat may go early, so that all links come to share their ticks.
	if now >= l.lastSent+interval/2 {
		l.sendControl(record.KindHeartbeat, nil)
		l.lastSent = now
	}
	o.linksDueAt = min(o.linksDueAt, l.lastSent+interval)
	o.host.WakeBy(o.linksDueAt)
}

// InputEnded says that the neighbour will send no more.
func (l *Link) InputEnded() { l.close(slog.LevelWarn, "the connection was lost") }

// The causes for which a link is closed on purpose.
const (
	shuttingDown = "the router is shutting down"
	dismissed    = "the router no longer needs it, after a reload or a change of the roster"
)

// Dismiss closes a link that the router no longer needs.
func (l *Link) Dismiss() {
	if !l.down {
		l.output.goodbye = dismissed
		l.close(slog.LevelInfo, dismissed)
	}
}

// Expel closes a link that is no longer permitted, and tells both ends' logs why.
func (l *Link) Expel(cause string) {
	if !l.down {
		l.output.goodbye = cause
		l.close(slog.LevelWarn, cause)
	}
}

// closeGracefully closes the link behind all that it holds, so that outcomes still arrive.
func (l *Link) closeGracefully() {
	l.output.goodbye, l.output.drain = shuttingDown, true
	l.close(slog.LevelDebug, shuttingDown)
}

// fail closes the link, and tells both ends' logs why.
func (l *Link) fail(cause error) {
	if !l.down {
		l.output.goodbye = cause.Error()
		l.close(slog.LevelError, cause.Error())
	}
}

func (l *Link) close(level slog.Level, cause string) {
	if l.down {
		return
	}
	o := l.overlay
	l.down, l.closedAt = true, o.host.Now()
	l.log(level, "mesh link down", slog.String("cause", cause))
	l.assembly.reset(o)
	l.snapshot = record.Snapshot{}
	o.links = slices.DeleteFunc(o.links, func(other *Link) bool { return other == l })
	o.useShortcuts() // one may be the only way now
	o.fetchElsewhere(l)
	o.changes++
	l.discardOutput()
	l.wake()
}

// Deadline returns when a closed link becomes [endpoint.Overdue]. Its owner must look at its status then.
func (l *Link) Deadline() time.Duration {
	if !l.down {
		return endpoint.Never
	}
	return l.closedAt + endpoint.CloseGrace
}

// Status returns what should be done with the link's socket. A link is never paused.
func (l *Link) Status() endpoint.Status {
	switch {
	case !l.down:
		return endpoint.Reading
	case l.overlay.host.Now() >= l.Deadline():
		return endpoint.Overdue
	case l.output.isEmpty():
		return endpoint.Finished
	}
	return endpoint.Reading
}
