package queue

// An ending is how an attempt ended.
type ending uint8

const (
	accepted    ending = iota
	rejected           // with a state
	released           // by the member
	modified           // by the member
	declined           // modified, with undeliverable-here
	vanished           // the member detached, or its router is out of reach
	notStarted         // within the accept time
	notFinished        // within the complete time
	interrupted        // the member's router shut down
	returned           // the member never had it
	unfit              // too large for the member, or for the way there
	unreadable         // its message could not be loaded
	endings
)

// What each ending means for the task, unless it is final.
var consequences = [endings]struct {
	usesAttempt, pauses, refuses, inDoubt bool
	cause                                 string
}{
	released:    {pauses: true, cause: "the member released it"},
	modified:    {usesAttempt: true, pauses: true, cause: "the member asked for a retry"},
	declined:    {usesAttempt: true, pauses: true, refuses: true, cause: "the member cannot do it"},
	vanished:    {usesAttempt: true, inDoubt: true, cause: "the member went away"},
	notStarted:  {usesAttempt: true, inDoubt: true, cause: "the accept time passed"},
	notFinished: {usesAttempt: true, inDoubt: true, cause: "the complete time passed"},
	interrupted: {inDoubt: true, cause: "the member's router shut down"},
	unfit:       {refuses: true, cause: "the message is too large for the member, or for a router on the way"},
	unreadable:  {usesAttempt: true, pauses: true, cause: "the ledger could not read the message"},
}

func (e ending) isFinal() bool { return e == accepted || e == rejected }
