package queue

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// A Term is a stretch of one leader's work, which begins with everybody's report.
// A leader starts a new round when it has lost track of a key.
type Term struct {
	Epoch  int64
	Router dq.RouterID
	Round  int64
}

func (t Term) precedes(other Term) bool {
	switch {
	case t.Epoch != other.Epoch:
		return t.Epoch < other.Epoch
	case t.Router != other.Router:
		return t.Router < other.Router
	}
	return t.Round < other.Round
}

// A Handout goes with a task's message from its origin to its member.
type Handout struct {
	Origin   Router
	Position int64
	Member   dq.MemberID
	Term     Term
	Number   int64 // grows within an epoch; the messages of a package share one
	Attempt  int   // from 1

	Stored     bool
	DeadLetter bool // the message is one

	// Of an ordered task.
	Key         string
	Lane        int // from 1; 0: none
	Index, Size int // in its package
}

// An attemptID tells one attempt at a task from the others.
type attemptID struct {
	link          int64 // its member's
	epoch, number int64
}

func (h *Handout) attemptID() attemptID { return attemptID{h.Member.Link, h.Term.Epoch, h.Number} }

// AppendHandout appends what the member's router must know of h.
func (q *Queue) AppendHandout(b []byte, h *Handout) []byte {
	c := &q.pool.codec
	*c = codec{b: b}
	h.walk(c)
	b, c.b = c.b, nil
	return b
}

// ParseHandout reads what another router's [Queue.AppendHandout] wrote.
func (q *Queue) ParseHandout(h *Handout, from Router, b []byte) error {
	c := &q.pool.codec
	*c = codec{b: b, reading: true}
	h.Origin, h.Member.Router = from, q.self.ID
	h.walk(c)
	c.b = nil
	return c.err
}

// AppendTaskID appends the id that users know the task by.
func (h *Handout) AppendTaskID(b []byte) []byte { return appendTaskID(b, h.Origin.Name, h.Position) }

// ReplaceTaskID changes the id that b ends with, of the same origin's task at a former position, to this one's.
// It writes only the digits that differ, which mostly is one.
func (h *Handout) ReplaceTaskID(b []byte, former int64) {
	i := len(b) - 1
	for n, changed := uint64(h.Position), uint64(h.Position^former); changed != 0; n, changed = n>>4, changed>>4 {
		b[i] = "0123456789abcdef"[n&15]
		i--
	}
}

// appendTaskID uses the router's name, so a stored task keeps its id through a restart.
func appendTaskID(b []byte, origin string, position int64) []byte {
	return appendHex(append(append(b, origin...), '/'), uint64(position), 8)
}

func taskID(origin string, position int64) string { return string(appendTaskID(nil, origin, position)) }

// AppendFence appends a text that sorts above that of every earlier hand-out, and message of its package.
func (h *Handout) AppendFence(b []byte) []byte {
	b = append(appendHex(b, uint64(h.Term.Epoch), 6), '-')
	b = append(appendHex(b, uint64(h.Term.Router), 8), '-')
	b = append(appendHex(b, uint64(h.Number), 6), '-')
	return appendHex(b, uint64(h.Index), 3)
}

// appendHex appends the given number of n's low bytes.
func appendHex(b []byte, n uint64, size int) []byte {
	var digits [16]byte
	binary.BigEndian.PutUint64(digits[:], hexDigits(uint32(n>>32)))
	binary.BigEndian.PutUint64(digits[8:], hexDigits(uint32(n)))
	return append(b, digits[16-2*size:]...)
}

// hexDigits makes all eight at once, since each ordered task has a fence: encoding/hex takes five times as long.
func hexDigits(n uint32) uint64 {
	const ones = 0x0101010101010101
	x := uint64(n)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & (0x0f * ones)
	letters := (x + 6*ones) >> 4 & ones
	return x + '0'*ones + letters*('a'-'0'-10)
}

// positionOf undoes appendTaskID.
func positionOf(task string) (int64, bool) {
	position, err := strconv.ParseInt(task[strings.LastIndexByte(task, '/')+1:], 16, 64)
	return position, err == nil
}
