// Package stored is what the core, which makes no system call, and the ledger,
// which is on disk, say to each other. Times are in Unix nanoseconds.
package stored

// A Queue names a stored queue.
type Queue struct{ Address, Name string }

// An Identity is the digest by which a repeated message is known. The zero value is none.
type Identity [16]byte

// A Task is all that the ledger keeps of one, but for its message.
type Task struct {
	Position   int64  // positive, and unique in its queue; each that is added has a greater one
	Key        string // empty unless the queue is ordered and the message has a group-id
	Identity   Identity
	Expires    int64 // 0: never
	Size       int   // of the message
	Format     uint32
	DeadLetter bool // the message is one
	Progress
}

// Progress is the part of a task that changes.
type Progress struct {
	Stage              Stage
	Attempts, Releases int
	Cause              []byte // of its failure: an AMQP delivery state, of at most 1 KiB
	Since              int64  // when it last failed; a task that has once failed expires no more
}

// A Stage says how far a task has come.
type Stage uint8

// The stages.
const (
	// Live tasks are to be run.
	Live Stage = iota
	// Failed tasks have failed for good, and still stand in their key's line.
	Failed
	// Shelved tasks have left the line. They wait for a dead letter's consumer, or for an operator.
	Shelved
)

// An Op is a kind of [Write].
type Op uint8

// The kinds of write, with the fields that they use. Each may be repeated after a failure.
const (
	Add      Op = iota // Task, Body
	Update             // Task, with its new Progress
	Remove             // Task
	SetMark            // Name, Value; a nil Value deletes the mark
	Remember           // Task.Identity, until Task.Expires
)

// A Write is one change to the ledger.
type Write struct {
	Op    Op
	Queue Queue
	Task  Task
	Body  [][]byte // the message, in pieces
	Name  string
	Value []byte
}

// A Line is a selection of a queue's tasks, in the order of their positions.
type Line uint8

// The lines.
const (
	Main  Line = iota // all but the shelved ones
	OfKey             // those of Main that have one key
	Shelf             // the shelved ones
)

// A Scan asks for the next tasks of a line. Finding fewer than Limit means that there are no more.
type Scan struct {
	Queue Queue
	Line  Line
	Key   string
	After int64 // a position
	Limit int

	Found []Task
}

// An Inventory is what a ledger holds of a queue when it is opened.
type Inventory struct {
	Queue          Queue
	Tasks, Shelved int   // Tasks includes the shelved ones
	Bytes          int64 // of their messages
	LastPosition   int64 // the greatest that was ever added
	Marks          [][]byte
	Remembered     []Remembered // the soonest to expire first; at most MaxRemembered
}

// MaxRemembered is how many identities a queue keeps. The oldest go first.
const MaxRemembered = 1_000_000

// Remembered is the identity of a message that was accepted.
type Remembered struct {
	Identity Identity
	Until    int64
}
