package record

// A Run is a [NoteRun]: small messages of one flow for one link, that need nothing else of a [Parcel].
// Each is a target of its own.
type Run struct {
	Flow       int64
	Target     Target
	Presettled bool
	Messages   []byte // each after its length
}

const (
	runPresettled = 1 << iota
	runMetered
	runFlagBits = iota
)

// Note returns the note, whose number holds the link and the flags.
func (r *Run) Note() Note {
	flags := flagIf(r.Presettled, runPresettled) | flagIf(r.Target.Metered, runMetered)
	return Note{Kind: NoteRun, Subject: r.Flow, Number: r.Target.Link<<runFlagBits | int64(flags), Data: r.Messages}
}

// RunOf undoes [Run.Note].
func RunOf(n *Note) Run {
	return Run{n.Subject, Target{n.Number >> runFlagBits, n.Number&runMetered != 0}, n.Number&runPresettled != 0, n.Data}
}

// MessageOverhead is what a message's length takes in a run. A fixed size is quicker to read than a varint.
const MessageOverhead = 2

// AppendMessage adds one of under 64 KiB to a run's Messages.
func AppendMessage(messages, message []byte) []byte {
	return append(be.AppendUint16(messages, uint16(len(message))), message...)
}

// CutMessage splits the first from a run's Messages. It reports false if that is not whole.
func CutMessage(messages []byte) (message, rest []byte, ok bool) {
	if len(messages) < MessageOverhead {
		return nil, nil, false
	}
	end := 2 + int(be.Uint16(messages))
	if end > len(messages) {
		return nil, nil, false
	}
	return messages[2:end:end], messages[end:], true
}
