package management

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/record"
)

// A Report is what one router knows of an address. It travels as JSON in the
// reply to EXPLAIN, so that a client can join those of several routers with
// [Report.Tell]. They may run other releases: add fields, but change none.
type Report struct {
	Address string `json:"address"`
	Router  string `json:"router"` // empty if it is standalone
	Builtin bool   `json:"builtin,omitzero"`
	Deleted bool   `json:"deleted,omitzero"`

	// The rule, in words.
	Rule            []string `json:"rule"`
	Mode            string   `json:"mode"`
	WithoutConsumer string   `json:"without_consumer"` // what becomes of a message then
	NeedsConsumer   bool     `json:"needs_consumer"`
	FallsBack       bool     `json:"falls_back,omitzero"`

	// Each list is cut short; the numbers are not.
	Senders       int        `json:"senders"` // on this router
	Consumers     int        `json:"consumers"`
	Taps          int        `json:"taps"`
	NextCopies    int        `json:"next_copies"`
	ConsumerLinks []link     `json:"consumer_links,omitzero"`
	TapLinks      []link     `json:"tap_links,omitzero"`
	Next          []nextCopy `json:"next,omitzero"`
	WaitedFor     []link     `json:"waited_for,omitzero"`
	HeldSenders   []link     `json:"held_senders,omitzero"`

	Waiting    int           `json:"waiting,omitzero"`
	Memory     int           `json:"memory,omitzero"`
	MemoryFull bool          `json:"memory_full,omitzero"`
	Lingering  int           `json:"lingering,omitzero"`
	LingerLeft time.Duration `json:"linger_left,omitzero"`

	Queues        []queueReport `json:"queues,omitzero"`
	QueueCount    int           `json:"queue_count,omitzero"`
	LoneSenders   []link        `json:"lone_senders,omitzero"` // never have two tasks in flight
	LedgerFailure string        `json:"ledger_failure,omitzero"`

	LinkRoutes []linkRoute `json:"link_routes,omitzero"`
	AutoLinks  []autoLink  `json:"auto_links,omitzero"`

	// Other routers, by id.
	Hosts       []string `json:"hosts,omitzero"` // have consumers, taps or a part in a queue, and can tell more of them
	Unreachable []string `json:"unreachable,omitzero"`
	RulesDiffer []string `json:"rules_differ,omitzero"`
	NoUplink    bool     `json:"no_uplink,omitzero"` // this one is an edge, and alone
}

// A link is a client's link, anywhere in the mesh.
type link struct {
	Router string `json:"router,omitzero"`
	ID     int64  `json:"id"` // on that router
	Name   string `json:"name"`
	Group  string `json:"group,omitzero"`
	Rough  bool   `json:"rough,omitzero"` // as seen from another router, which can only guess its credit

	Ready       bool          `json:"ready,omitzero"` // a consumer can take a message
	Credit      int           `json:"credit,omitzero"`
	NoCreditFor time.Duration `json:"no_credit_for,omitzero"`
	Unsettled   int           `json:"unsettled,omitzero"`

	Capacity  int           `json:"capacity,omitzero"`
	Paused    bool          `json:"paused,omitzero"`
	PausedFor time.Duration `json:"paused_for,omitzero"`

	Seen   uint64 `json:"seen,omitzero"`
	Missed uint64 `json:"missed,omitzero"`
}

func (l link) is(other link) bool { return l.Router == other.Router && l.ID == other.ID }

// isStandIn reports whether l stands for whatever consumes an address whose name points to l's router.
func (l link) isStandIn() bool { return l.Rough && l.ID == record.AnyTarget }

// A nextCopy is a [core.NextCopy].
type nextCopy struct {
	Link    link `json:"link"`
	OfGroup bool `json:"of_group,omitzero"` // it was chosen among the link's group
	OfAll   bool `json:"of_all,omitzero"`   // or among all links
	Open    bool `json:"open,omitzero"`
}

// ParseReport reads the "report" of a reply to EXPLAIN.
func ParseReport(text string) (*Report, error) {
	r := new(Report)
	return r, json.Unmarshal([]byte(text), r)
}

func (r *Report) encode() string {
	text, _ := json.Marshal(r) // it holds only strings, integers and booleans
	return string(text)
}

func newReport(e *core.Explanation, routes []core.RouteInfo) *Report {
	r := &Report{
		Address: e.Name, Builtin: e.Builtin, Deleted: e.Deleted,
		Rule: ruleLines(e), Mode: modeSummary(e.Rule.Mode),
		WithoutConsumer: fateWithoutConsumer(e.Rule), NeedsConsumer: !e.Rule.FailWithoutConsumer,
		Senders: e.Senders, Consumers: e.Consumers, Taps: e.Taps, NextCopies: e.NextCopies,
		Waiting: e.Waiting, Memory: e.Memory, MemoryFull: e.MemoryFull, Lingering: e.Lingering, LingerLeft: e.LingerLeft,
		Hosts: e.Routers,
	}
	if e.Name == core.EventsAddress {
		r.Rule, r.WithoutConsumer = eventsLines, "is not kept, since nobody listens"
	}
	if e.FallsBackTo != "" {
		r.FallsBack, r.WithoutConsumer = true, "goes to the fallback, "+strconv.Quote(e.FallsBackTo)
	}
	r.noteRoutes(routes)
	r.addContainers(e)
	r.ConsumerLinks, r.TapLinks = r.links(e.ConsumerLinks), r.links(e.TapLinks)
	r.WaitedFor, r.HeldSenders = r.links(e.WaitedFor), r.links(e.HeldSenders)
	for _, next := range e.Next {
		r.Next = append(r.Next, nextCopy{r.link(&next.Link), next.Scope == fanout.ItsGroup, next.Scope == fanout.AnyLink, next.Open})
	}
	return r
}

func (r *Report) noteRoutes(routes []core.RouteInfo) {
	var isEdge, hasCompany bool
	for _, route := range routes {
		switch {
		case route.Self && route.Boot != 0:
			r.Router, isEdge = route.ID, route.Edge
		case !route.Reachable:
			r.Unreachable = append(r.Unreachable, route.ID)
		default:
			hasCompany = true
		}
		if route.RulesDiffer {
			r.RulesDiffer = append(r.RulesDiffer, route.ID)
		}
	}
	r.NoUplink = isEdge && !hasCompany
}

func (r *Report) links(infos []core.LinkInfo) (links []link) {
	for i := range infos {
		links = append(links, r.link(&infos[i]))
	}
	return links
}

func (r *Report) link(info *core.LinkInfo) link {
	l := link{
		Router: r.Router, ID: info.ID, Name: displayName(info), Group: info.Group,
		Ready: info.Credit > 0 && !info.Blocked, Credit: info.Credit, NoCreditFor: info.NoCreditFor, Unsettled: info.Unsettled,
		Capacity: info.Capacity, Paused: info.Paused, PausedFor: info.PausedFor, Seen: info.Out, Missed: info.Lost,
	}
	if info.Router != "" {
		// The guess at its credit runs down unless it is polled, so only an unanswered poll means much.
		l.Router, l.Rough, l.Ready = info.Router, true, !info.Blocked && info.NoCreditFor == 0
	}
	return l
}
