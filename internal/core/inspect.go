package core

import (
	"cmp"
	"iter"
	"time"

	"github.com/signalbox-router/signalbox/internal/idlist"
)

// A Page selects rows of a listing, which are in the order of their ids.
// Ids are never used twice, so paging by After misses no row that stays.
type Page struct {
	After int64 // start behind this id
	Skip  int   // and then pass over this many rows
	Limit int   // keep it small: the lock is held meanwhile
}

// listPage describes the values on a page, but for those of which listed says false. It overwrites the buffer, which may be nil.
func listPage[T, Info any](buffer []Info, list *idlist.List[T], p Page, listed func(T) bool, describe func(T) Info) []Info {
	rows := buffer[:0]
	for _, value := range list.From(p.After + 1) {
		switch {
		case len(rows) >= p.Limit:
			return rows
		case listed != nil && !listed(value):
		case p.Skip > 0:
			p.Skip--
		default:
			rows = append(rows, describe(value))
		}
	}
	return rows
}

// RouterInfo describes the router as a whole.
type RouterInfo struct {
	ID, Version                   string
	Uptime                        time.Duration
	Connections, Links, Addresses int
	MemoryUsed, MemoryLimit       int // by buffered messages, in bytes
	Draining                      bool
	Counts                        // of its own clients; see [RuleMetrics]
}

// ID returns the router's.
func (c *Core) ID() string { return c.settings.ID }

// ShownVersion returns the version that clients are told, which is the vocabulary's if it has one.
func (c *Core) ShownVersion() string {
	return cmp.Or(c.settings.Vocabulary.Version, c.settings.Version)
}

// Router describes the router. Like all descriptions, it is as of the last [Core.Advance].
func (c *Core) Router() RouterInfo {
	return RouterInfo{
		ID: c.settings.ID, Version: c.settings.Version, Uptime: c.now(),
		Connections: c.openConns, Links: c.links.Len(), Addresses: c.addressList.Len(),
		MemoryUsed: c.memory.used, MemoryLimit: c.memory.limit, Draining: c.IsDraining(), Counts: c.totals(),
	}
}

// AddressInfo describes an address.
type AddressInfo struct {
	ID                       int64
	Name                     string
	Rule                     *Rule // never changed
	Senders, Consumers, Taps int   // links; consumers and taps in the whole mesh
	RemoteConsumers          int   // of those, on other routers
	Queues, Members          int   // in the whole mesh
	Tasks                    int   // of this router's senders, in all queues
	Waiting                  int   // deliveries
	Memory                   int   // bytes
	Counts
}

// Addresses lists the addresses that are in use, but for the built-in ones.
func (c *Core) Addresses(p Page, buffer []AddressInfo) []AddressInfo {
	return listPage(buffer, &c.addressList, p, (*address).isOfClients, (*address).info)
}

func (a *address) isOfClients() bool {
	return a.dynamic == nil || a.dynamic.private == nil || !a.dynamic.private.isOurOwn()
}

func (a *address) info() AddressInfo {
	info := AddressInfo{
		ID: a.id, Name: a.name, Rule: a.rule,
		Senders: a.senders.Len(), Consumers: a.consumers.Len(), Taps: a.countTaps(), RemoteConsumers: a.remoteConsumers(),
		Waiting: a.waiting, Memory: a.account.used, Counts: a.counts.total(),
	}
	for _, q := range a.queues {
		members, tasks := q.Size()
		info.Queues, info.Members, info.Tasks = info.Queues+1, info.Members+members, info.Tasks+tasks
	}
	if a.remote != nil {
		info.Memory += a.remote.account.used
		for _, f := range a.remote.flows {
			info.Taps += len(f.taps)
		}
	}
	return info
}

// A LinkRole is what a client does on a link.
type LinkRole string

// The roles of links.
const (
	RoleSender   LinkRole = "sender"
	RoleConsumer LinkRole = "consumer"
	RoleTap      LinkRole = "tap"
	RoleMember   LinkRole = "member"
)

// LinkInfo describes a link.
type LinkInfo struct {
	ID, ConnectionID int64
	Role             LinkRole
	LinkName         string // from its attach
	Container        string
	Address          string // empty for an anonymous sender
	Router           string // of a consumer on another router, which only an Explanation shows
	Cost             int    // of the path to that router
	Name, Group      string // its options
	Queue            string // of a member
	Peer             int64  // of a routed link: the id of its other half, if that is on this router

	Credit      int
	NoCreditFor time.Duration // if Credit is 0
	Unsettled   int           // a sender's messages in its window; a consumer's without an outcome
	Capacity    int           // its listener's link_capacity
	Presettled  uint64        // messages that crossed it so
	Counts

	// Of a sender.
	Stuck     int  // messages that have had no outcome for [StuckAfter]; only [Core.Link] counts them
	Paused    bool // its connection is not read, for want of memory
	PausedFor time.Duration

	// Of a consumer or a tap.
	Waiting int  // deliveries that are meant for it alone
	Blocked bool // a consumer has credit, but its socket or its session's window is full

	// Of a consumer.
	Share   int    // its even part, rounded up, of the deliveries that wait for whichever consumer is ready first
	Dropped uint64 // pre-settled deliveries that were given up because it was slow; each counts at one consumer
}

// Links lists links.
func (c *Core) Links(p Page, buffer []LinkInfo) []LinkInfo {
	return listPage(buffer, &c.links, p, attachedLink.isOfClient, attachedLink.info)
}

// LinkIDs yields those of the links. The core may do other work between any two.
func (c *Core) LinkIDs() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for id, l := range c.links.From(0) {
			if l.isOfClient() && !yield(id) {
				return
			}
		}
	}
}

// StuckAfter is how long a message may lack an outcome, or a link credit, before that is worth showing.
const StuckAfter = 10 * time.Second

// Link describes one link.
func (c *Core) Link(id int64) (LinkInfo, bool) {
	l, ok := c.links.Get(id)
	if !ok || !l.isOfClient() {
		return LinkInfo{}, false
	}
	info := l.info()
	if s, ok := l.(*sender); ok {
		info.Stuck = s.countReceivedBefore(c.now() - StuckAfter)
	}
	return info, true
}

// countReceivedBefore counts among the messages that have no outcome.
func (s *sender) countReceivedBefore(moment time.Duration) (n int) {
	for m := s.messages.head; m != nil; m = m.next {
		if m.receivedAt < moment {
			n++
		}
	}
	for _, t := range s.trains.From(0) {
		if t.receivedAt < moment {
			n += t.waiting.len()
		}
	}
	return n
}

func (l *clientLink) isOfClient() bool { return !l.conn.isOurOwn() }

func (c *localConsumer) isOfClient() bool { return c.outlet.isOfClient() }

// creditHolder is an *endpoint.Inbound or an *endpoint.Outbound.
type creditHolder interface {
	Name() string
	Credit() int
	CreditSpentAt() time.Duration
}

func (l *clientLink) describe(role LinkRole, link creditHolder, counts Counts) LinkInfo {
	info := LinkInfo{
		ID: l.id, ConnectionID: l.conn.id, Role: role, LinkName: link.Name(), Container: l.conn.container,
		Credit: link.Credit(), Capacity: l.conn.listener.LinkCapacity, Presettled: l.presettled, Counts: counts,
	}
	if l.address != nil {
		info.Address = l.address.name
	}
	if info.Credit == 0 {
		info.NoCreditFor = l.conn.core.now() - link.CreditSpentAt()
	}
	return info
}

func (s *sender) info() LinkInfo {
	info := s.describe(RoleSender, s.link, s.counts)
	info.Unsettled, info.Paused = s.held, s.paused
	if s.paused {
		info.PausedFor = s.core.now() - s.heldUpSince()
	}
	return info
}

func (c *localConsumer) info() LinkInfo {
	info := c.outlet.describe(RoleConsumer, c.outlet.link, c.counts.total())
	info.Name, info.Group, info.Waiting = c.outlet.name, c.group.name, c.backlog.len
	info.Unsettled, info.Blocked = c.member.Unsettled(), !c.ready && info.Credit > 0
	info.Share, info.Dropped = c.share(), c.dropped
	return info
}

// share divides what waits for any of the address's consumers among those on this router, where it can be seen.
func (c *localConsumer) share() int {
	if c.isRetired() {
		return 0
	}
	a := c.address
	local := a.consumers.Len() - a.remoteConsumers()
	return a.any.shareOf(local) + c.group.shared.shareOf(c.group.links)
}

func (s *sharedBacklogs) shareOf(consumers int) int {
	consumers = max(consumers, 1)
	return (s.open.length() + s.nearest.length() + consumers - 1) / consumers
}

func (a *address) remoteConsumers() (n int) {
	if a.remote != nil {
		for _, f := range a.remote.flows {
			n += f.consumers
		}
	}
	return n
}

// info says what this router knows. The credit is what it expects the consumer to have left.
func (c *remoteConsumer) info() LinkInfo {
	p := c.flow.peer
	info := LinkInfo{
		ID: c.link, Role: RoleConsumer, Container: c.details.Container, Address: c.address.name,
		Router: p.ID(), Cost: p.Cost(), Name: c.details.Name, Group: c.group.name,
		Unsettled: c.holding, Counts: c.counts.total(), Waiting: c.backlog.len,
		Blocked: c.flow.stalled || !p.Reachable(),
	}
	if c.details.FirstCredit > 0 && !c.recalled {
		info.Credit = max(int(c.limit-c.sent), 0)
	}
	if info.Credit == 0 && c.poll != 0 {
		info.NoCreditFor = p.core.now() - c.polledAt
	}
	return info
}

func (t *tap) info() LinkInfo {
	info := t.describe(RoleTap, t.link, t.counts)
	info.Name, info.Waiting = t.name, t.backlog.len
	return info
}
