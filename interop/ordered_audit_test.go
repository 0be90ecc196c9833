package interop

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An orderAudit holds a logbook against the promises of an ordered queue. It asks no router anything.
type orderAudit struct {
	keys map[string]*keyAudit
	lost map[string]bool // by worker

	accepted, failures, repeats int
}

// A keyAudit is what has happened to a key so far.
type keyAudit struct {
	last      logEntry // the latest beginning or end of work
	first     int      // the number with which the latest hand-out began
	completed int      // each number below has been done at least once
	accepted  map[int]bool
}

// auditOrder returns the first broken promise.
func auditOrder(entries []logEntry, sent int) (*orderAudit, error) {
	a := &orderAudit{keys: map[string]*keyAudit{}, lost: map[string]bool{}}
	for i, e := range entries {
		if err := a.take(e); err != nil {
			return a, fmt.Errorf("entry %d (%v), after (%v): %w", i, e, a.keys[e.key].last, err)
		}
	}
	if a.accepted != sent {
		return a, fmt.Errorf("%d of %d messages were accepted", a.accepted, sent)
	}
	return a, nil
}

func (a *orderAudit) take(e logEntry) error {
	if e.deed == deedLost {
		a.lost[e.worker] = true
		return nil
	}
	k := a.keys[e.key]
	if k == nil {
		k = &keyAudit{accepted: map[int]bool{}}
		a.keys[e.key] = k
	}
	if a.lost[e.worker] && e.fence < k.last.fence {
		return nil // it has yet to notice, and a store that heeds fences refuses its work
	}
	switch e.deed {
	case deedBegan:
		if err := a.begin(k, e); err != nil {
			return err
		}
		k.last = e
	case deedDid:
		k.last, k.completed = e, max(k.completed, e.number+1)
	case deedFailed:
		k.last = e
		a.failures++
	case deedAccepted:
		if e.number >= k.completed || k.accepted[e.number] {
			return errors.New("accepted twice, or before it was done")
		}
		k.accepted[e.number] = true
		a.accepted++
	default:
	}
	return nil
}

func (a *orderAudit) begin(k *keyAudit, e logEntry) error {
	newHandOut := handOutOf(e.fence) != handOutOf(k.last.fence)
	// The outcomes of a lost worker's last hand-out may not have arrived.
	inDoubt := newHandOut && a.lost[k.last.worker]
	earliest := k.last.number
	if inDoubt {
		earliest = k.first
	} else if k.last.deed == deedDid {
		earliest++
	}
	switch {
	case e.fence <= k.last.fence:
		return errors.New("the fence has not grown")
	case k.last.deed == deedBegan && !inDoubt:
		return errors.New("the key is in progress twice")
	case e.number > k.completed:
		return fmt.Errorf("it overtakes message %d", k.completed)
	case e.number < earliest || k.accepted[e.number]:
		return errors.New("it is repeated, but was not in doubt")
	case e.number < k.completed:
		a.repeats++
	}
	if newHandOut {
		k.first = e.number
	}
	return nil
}

// handOutOf returns the part of a fence that the messages of a package share.
func handOutOf(fence string) string { return fence[:strings.LastIndexByte(fence, '-')+1] }

func TestOrderAudit(t *testing.T) {
	t.Parallel()
	// Worker v does messages 0 and 1 of a key in one package.
	const both = "began,v,k,0,1-0 did,v,k,0,1-0 began,v,k,1,1-1 did,v,k,1,1-1 "
	const lose, acceptBoth = "lost,v,,0, ", "accepted,,k,0, accepted,,k,1, "
	for name, tt := range map[string]struct{ entries, want string }{
		"in order":             {both + acceptBoth, ""},
		"retried":              {"began,w,k,0,0-0 failed,w,k,0,0-0 " + both + acceptBoth, ""},
		"repeated in doubt":    {both + lose + "began,w,k,0,2-0 did,w,k,0,2-0 began,w,k,1,3-0 did,w,k,1,3-0 " + acceptBoth, ""},
		"late and fenced off":  {"began,u,k,0,0-0 lost,u,,0, " + both + "did,u,k,0,0-0 began,u,k,1,0-1 " + acceptBoth, ""},
		"swapped":              {"began,v,k,1,1-0", "overtakes message 0"},
		"past a failure":       {"began,v,k,0,1-0 failed,v,k,0,1-0 began,v,k,1,1-1", "overtakes message 0"},
		"past fenced-off work": {"began,v,k,0,1-0 " + lose + "began,w,k,0,2-0 failed,w,k,0,2-0 did,v,k,0,1-0 began,w,k,1,3-0", "overtakes message 0"},
		"at two workers":       {"began,v,k,0,1-0 began,w,k,0,2-0", "in progress twice"},
		"the same fence":       {"began,v,k,0,1-0 did,v,k,0,1-0 began,w,k,1,1-0", "fence has not grown"},
		"a lower fence":        {"began,v,k,0,1-0 did,v,k,0,1-0 began,w,k,1,0-0", "fence has not grown"},
		"repeated for nothing": {both + "began,w,k,1,2-0", "not in doubt"},
		"repeated if accepted": {both + lose + acceptBoth + "began,w,k,1,2-0", "not in doubt"},
		"repeated from before": {both + "began,v,k,2,2-0 " + lose + "began,w,k,1,3-0", "not in doubt"},
		"accepted early":       {"began,v,k,0,1-0 accepted,,k,0,", "before it was done"},
		"accepted twice":       {both + "accepted,,k,0, accepted,,k,0,", "accepted twice"},
		"never accepted":       {both + "accepted,,k,0,", "1 of 2 messages"},
	} {
		t.Run(name, func(t *testing.T) {
			var entries []logEntry
			for line := range strings.FieldsSeq(tt.entries) {
				e, err := parseLogEntry(line)
				require.NoError(t, err)
				entries = append(entries, e)
			}
			if _, err := auditOrder(entries, 2); tt.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tt.want)
			}
		})
	}
}
