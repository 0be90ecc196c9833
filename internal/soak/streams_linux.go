package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/soak/audit"
)

var (
	interiors = []string{"a", "b", "c", "d", "e"}
	routers   = append(slices.Clip(interiors), edge)
)

const (
	edge = "edge"
	// survivor is never killed or restarted, so that a leak has the whole run to show. It also has the broker.
	survivor = "a"

	completeTime = 10 * time.Second
)

// A stream is an address with its clients.
type stream struct {
	audit.Stream
	rule    string // the keys of its [[address]] table; LANES stands for a number that reloads change
	address string // if it is not the name

	from []string // the senders' routers
	to   []string // the consumers', each perhaps with "?" and link options

	copies    bool // each consumer that names no group gets every message
	anonymous bool
	dynamic   bool // the one consumer makes up the address
	hangs     bool // members now and then exceed completeTime
	rate      int  // messages a second from each sender, if not defaultRate
	maxSize   int  // of a body, if not defaultMaxSize
}

const (
	queueRule = "[address.queue]\nmax_attempts = 0\nretry_delay = '20ms'\ntasks = 8\n"
	// A quorum keeps each key on one side of a partition.
	orderedRule = queueRule + "ordered = true\nquorum = 3\n"
	packageRule = "lanes = LANES\npackage_messages = 4\npackage_wait = '10ms'\n"
	storedRule  = "settle = 'stored'\n"
	dedupeRule  = "dedupe_window = '2m'\n"
)

func single(bias string, from, to string) stream {
	return stream{
		Stream: audit.Stream{Name: bias, TakesBack: bias != "sorted"}, rule: fmt.Sprintf("fanout = 'single'\nbias = '%s'", bias),
		from: on(from), to: on(to),
	}
}

func on(list string) []string { return strings.Fields(list) }

// streams has every kind of address and queue.
var streams = []stream{
	{Stream: audit.Stream{Name: "multiple"}, copies: true, from: on("a d"), to: on("a b e edge c?tap=true")},
	{Stream: audit.Stream{Name: "groups", TakesBack: true}, rule: "fanout = 'group'", from: on("b edge"), to: on("a c d?group=x e?group=x")},
	single("closest", "a e", "b c"),
	single("spread", "a c", "b d edge"),
	single("balanced", "b d", "a c e"),
	single("weighted", "c edge", "a b d"),
	single("latency", "a b", "c d e"),
	single("round_robin", "a e", "b c d"),
	single("sorted", "a d", "e?name=1 c?name=2 b?name=3"),
	{Stream: audit.Stream{Name: "scarce", Scarce: true}, rule: "fanout = 'single'\nbias = 'spread'", from: on("a c"), to: on("a b d e")},
	{Stream: audit.Stream{Name: "presettled", Presettled: true}, copies: true, from: on("a e"), to: on("a c edge")},
	{Stream: audit.Stream{Name: "anonymous", TakesBack: true}, anonymous: true, rule: "fanout = 'single'", from: on("a b"), to: on("d e")},
	{Stream: audit.Stream{Name: "dynamic"}, anonymous: true, dynamic: true, from: on("a edge"), to: on("c")},
	{Stream: audit.Stream{Name: "one-router"}, address: "_topo/0/d/one-router", from: on("a b"), to: on("d")},
	{Stream: audit.Stream{Name: "relayed"}, rule: "settlement = 'relay'\nlinger = '2s'", from: on("a c"), to: on("e")},
	{Stream: audit.Stream{Name: "fallback"}, rule: "fallback = true", from: on("a d"), to: on("b e?fallback=true")},
	{Stream: audit.Stream{Name: "large"}, copies: true, rate: 1, maxSize: 1 << 20, from: on("a e"), to: on("b d")},
	{Stream: audit.Stream{Name: "routed", Via: survivor, TakesBack: true}, from: on("b edge"), to: on("c e")},
	{
		Stream: audit.Stream{Name: "queue", Queue: true}, hangs: true,
		rule: fmt.Sprintf("linger = '3s'\n%scomplete_time = '%v'", queueRule, completeTime),
		from: on("a b edge"), to: on("c?scheduler-weight=3 d?scheduler-weight=2 edge"),
	},
	{Stream: audit.Stream{Name: "two-queues", Queue: true}, from: on("a c"), to: on("a?queue=x&tasks=8 b?queue=x&tasks=8 d?queue=y&tasks=8 e?queue=y&tasks=8")},
	{Stream: audit.Stream{Name: "presettled-tasks", Queue: true, Presettled: true}, rule: queueRule, from: on("a d"), to: on("b e")},
	{Stream: audit.Stream{Name: "deduped", Queue: true, Dedupes: true}, rule: queueRule + dedupeRule, from: on("a e"), to: on("a b?scheduler-weight=2 d")},
	{
		Stream: audit.Stream{Name: "ordered", Queue: true, Ordered: true}, rule: "linger = '3s'\n" + orderedRule,
		from: on("a b edge"), to: on("c?scheduler-weight=3 d?scheduler-weight=2 e"),
	},
	{
		Stream: audit.Stream{Name: "packages", Queue: true, Ordered: true}, rule: orderedRule + packageRule, rate: 5,
		from: on("a c d"), to: on("a b?scheduler-weight=3 e?scheduler-weight=2"),
	},
	{
		Stream: audit.Stream{Name: "stored", Queue: true, Stored: true}, rule: queueRule + storedRule,
		from: on("a b c"), to: on("b d?scheduler-weight=2 edge"),
	},
	{
		Stream: audit.Stream{Name: "stored-ordered", Queue: true, Stored: true, Ordered: true, Dedupes: true},
		rule:   orderedRule + storedRule + dedupeRule + packageRule, rate: 5,
		from: on("a d e"), to: on("a c?scheduler-weight=2 e?scheduler-weight=3"),
	},
}

func (s stream) sender(i int) audit.Client {
	return audit.Client{Name: s.Name + ".from-" + s.from[i], Router: s.from[i]}
}

// consumer also returns the source of its link.
func (s stream) consumer(i int) (c audit.Client, source string) {
	router, query, _ := strings.Cut(s.to[i], "?")
	c = audit.Client{Name: s.Name + ".to-" + router, Router: router}
	if s.copies {
		c.Group = router
	}
	for option := range strings.SplitSeq(query, "&") {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "group", "queue":
			c.Group = value
		case "tap":
			c.Tap = true
		}
	}
	return c, s.target() + strings.TrimPrefix(s.to[i], router)
}

func (s stream) target() string { return cmp.Or(s.address, s.Name) }

func plan(seed uint64) audit.Plan {
	p := audit.Plan{Seed: seed, Interiors: interiors, Edges: []string{edge}}
	for _, s := range streams {
		for i := range s.from {
			s.Senders = append(s.Senders, s.sender(i))
		}
		for i := range s.to {
			c, _ := s.consumer(i)
			s.Consumers = append(s.Consumers, c)
		}
		p.Streams = append(p.Streams, s.Stream)
	}
	return p
}
