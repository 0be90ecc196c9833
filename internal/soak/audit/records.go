package audit

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// The files of a run's folder. Each has one JSON value a line.
const (
	PlanFile   = "plan.json"
	FaultsFile = "faults.jsonl"
	RestsFile  = "rests.jsonl"
)

// ClientFile names the file of a client's events.
func ClientFile(client string) string { return filepath.Join("clients", client+".jsonl") }

// A Time counts from the start of the run, on one clock for all records.
type Time = time.Duration

// A Plan says who took part in a run.
type Plan struct {
	Seed      uint64
	Interiors []string // linked each to each
	Edges     []string // linked to each interior router
	Streams   []Stream
}

// A Stream is an address with its clients, and what kind of address it is.
type Stream struct {
	Name      string
	Senders   []Client
	Consumers []Client

	Presettled bool   `json:",omitzero"`
	TakesBack  bool   `json:",omitzero"` // a message goes to another consumer when its way is slow
	Scarce     bool   `json:",omitzero"` // consumers run out of credit, so messages wait for one and go to another
	Via        string `json:",omitzero"` // the router of the container, if the links are routed
	Queue      bool   `json:",omitzero"`
	Ordered    bool   `json:",omitzero"`
	Stored     bool   `json:",omitzero"`
	Dedupes    bool   `json:",omitzero"`
}

// A Client has one link at a time, always to the same router.
type Client struct {
	Name, Router string
	// Group is shared by the consumers of which just one is to get each message, such as the members of a queue.
	Group string `json:",omitzero"`
	Tap   bool   `json:",omitzero"`
}

// An EventKind is what a client has done or seen.
type EventKind string

// The kinds of event.
const (
	Attached EventKind = "attached"
	Detached EventKind = "detached"
	Sent     EventKind = "sent"    // noted before the first byte is written
	Settled  EventKind = "settled" // a sender has its outcome, or knows that none will come
	Handled  EventKind = "handled" // noted before the consumer settles
)

// An Outcome is how a consumer settled, or what a sender was told. Any other is a violation.
type Outcome string

// The outcomes that a run may have.
const (
	Accepted    Outcome = "accepted"
	Rejected    Outcome = "rejected" // by a consumer
	Retry       Outcome = "retry"    // a member has modified or released a task
	Overdue     Outcome = "overdue"  // a member has accepted a task after its complete time
	InDoubt     Outcome = "signalbox:in-doubt"
	Undelivered Outcome = "signalbox:undelivered"
	Written     Outcome = "written" // all that is known of a pre-settled message
	LinkLost    Outcome = "link-lost"
)

// An ID names one sending of a message. A sender that sends a message again counts a further try.
type ID struct {
	Sender string `json:"from,omitzero"`
	Number int    `json:"n,omitzero"`
	Try    int    `json:"try,omitzero"`
}

func (id ID) String() string { return fmt.Sprintf("%s #%d try %d", id.Sender, id.Number, id.Try) }

// An Event is a line of a client's file.
type Event struct {
	At   Time      `json:"at"`
	Kind EventKind `json:"is"`
	ID
	Key      string  `json:"key,omitzero"`
	Checksum uint32  `json:"sum,omitzero"` // of the body
	Began    Time    `json:"began,omitzero"`
	Fence    string  `json:"fence,omitzero"`
	Outcome  Outcome `json:"outcome,omitzero"`
	Detail   string  `json:"detail,omitzero"`
}

// A FaultKind is what was done to routers, their network or a client.
type FaultKind string

// The kinds of fault.
const (
	Kill      FaultKind = "kill"
	Freeze    FaultKind = "freeze"
	Restart   FaultKind = "restart" // a drain and a start
	Partition FaultKind = "partition"
	Cut       FaultKind = "cut"
	Delay     FaultKind = "delay"
	Reload    FaultKind = "reload"
	Drop      FaultKind = "drop"  // a client's socket is closed
	Start     FaultKind = "start" // of the run
	Stall     FaultKind = "stall" // the machine stood still, unasked
	Failure   FaultKind = "failure"
)

// injected lists the kinds that every run must have.
var injected = []FaultKind{Kill, Freeze, Restart, Partition, Cut, Delay, Reload, Drop}

// A Fault is a line of the fault log. A [Failure] is a router's own: it exited, or did not start or stop.
type Fault struct {
	Kind       FaultKind
	Begin, End Time
	Routers    []string    `json:",omitzero"`
	Links      [][2]string `json:",omitzero"` // from, to
	Clients    []string    `json:",omitzero"`
	Late       bool        `json:",omitzero"` // the drain reached its timeout
	Detail     string      `json:",omitzero"`
}

// A Rest ends a round: the faults are mended, the senders have paused, and all has had time to settle.
type Rest struct {
	Mended, At Time
	Samples    []Sample
}

// A Sample is what a router held at a rest.
type Sample struct {
	Router     string
	Started    Time
	Heap       int // live bytes, without the next
	Cached     int // live bytes of the pool of buffers and the ledger's index, which fill up to a limit
	Resident   int
	Goroutines int
	Files      int // that are open, beside Tables
	Tables     int // of the ledger's index, which keeps them open in a cache
	Links      int
	Buffered   int // bytes of messages, beyond what it counted before the first was sent
	Tasks      int // waiting, running or stored
}

func readLines[T any](dir, name string) ([]T, error) {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var values []T
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		var value T
		if err := json.Unmarshal(lines.Bytes(), &value); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file.Name(), len(values)+1, err)
		}
		values = append(values, value)
	}
	return values, lines.Err()
}
