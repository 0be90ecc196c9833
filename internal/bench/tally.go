package bench

import "fmt"

// A tally sets what was sent against what arrived and what was settled.
type tally struct {
	expected, received uint64 // deliveries
	awaited, accepted  uint64 // outcomes
	seqSum             uint32 // of the sequence numbers expected, modulo 2³²
}

func (t *tally) addSender(load *Load, sent, accepted uint64) {
	copies := uint64(1)
	if load.Copies {
		copies = uint64(load.Receivers)
	}
	t.expected += copies * sent
	t.seqSum += uint32(copies * (sent * (sent - 1) / 2))
	if !load.Presettled {
		t.awaited += sent
		t.accepted += accepted
	}
}

// drained reports whether there is nothing more to wait for.
func (t tally) drained() bool { return t.received >= t.expected && t.accepted >= t.awaited }

// check takes the sum of the sequence numbers received. Among competing
// receivers, only that shows a repeat which makes up for a loss.
func (t tally) check(seqSum uint32) error {
	switch {
	case t.received != t.expected || t.accepted != t.awaited:
		return fmt.Errorf("%w: %v", errSequence, t)
	case seqSum != t.seqSum:
		return fmt.Errorf("%w: as many arrived as were sent, but not the same ones", errSequence)
	}
	return nil
}

func (t tally) String() string {
	return fmt.Sprintf("%d deliveries expected and %d received, %d outcomes expected and %d received",
		t.expected, t.received, t.awaited, t.accepted)
}
