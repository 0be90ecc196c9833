package linkopt

import (
	"math/bits"
	"strings"

	"github.com/signalbox-router/signalbox/internal/fanout"
)

// A Set holds some of the link options and of the modes. The option "lb-mode" stands for every mode.
type Set uint32

// Sets have a bit for each option of a receiver, in the order of their table, and then these.
const (
	undeliveredBit Set = 1 << 15
	firstModeBit       = 16
	everyMode      Set = 0xffff << firstModeBit
)

// Keys returns the key of every link option.
func Keys() []string { return append(receiverOptions.keys(), lbMode, undelivered) }

// SetOf returns the options and modes with the given names. It passes over any other word.
func SetOf(words ...string) (s Set) {
	for _, word := range words {
		var mode fanout.Mode
		switch i := receiverOptions.index(word); {
		case i >= 0:
			s |= 1 << i
		case word == lbMode:
			s |= everyMode
		case word == undelivered:
			s |= undeliveredBit
		case mode.UnmarshalText([]byte(word)) == nil:
			s |= SetOfMode(mode)
		}
	}
	return s
}

// SetOfMode returns the set of one mode that a message can ask for.
func SetOfMode(m fanout.Mode) Set { return 1 << (firstModeBit + m.Bias) }

// Given returns the options that the link has set.
func (r Receiver) Given() (s Set) {
	m := r.Member
	for i, given := range [...]bool{ // in the order of receiverOptions
		r.Name != "", r.Group != "", r.Tap, r.Queue != "", m.SchedulerWeight != nil, m.Heartbeat != nil, m.Activation != nil,
		m.Weight != nil, m.AcceptTime != nil, m.CompleteTime != nil, m.Tasks != nil, m.ConfirmStart, r.Waypoint > 0, r.Fallback,
	} {
		if given {
			s |= 1 << i
		}
	}
	return s
}

// Given returns the options that the link has set.
func (s Sender) Given() (set Set) {
	set = Receiver{Stage: s.Stage}.Given()
	if s.HasMode {
		set |= SetOfMode(s.Mode)
	}
	if s.HasUndelivered {
		set |= undeliveredBit
	}
	return set
}

// String names the members of the set, as a refusal does.
func (s Set) String() string {
	var names []string
	for ; s != 0; s &= s - 1 {
		switch i := bits.TrailingZeros32(uint32(s)); {
		case i < len(receiverOptions):
			names = append(names, `link option "`+receiverOptions[i].key+`"`)
		case 1<<i == undeliveredBit:
			names = append(names, `link option "`+undelivered+`"`)
		case i == firstModeBit:
			names = append(names, `the `+lbMode+` "none"`)
		default:
			names = append(names, `the `+lbMode+` "`+fanout.Bias(i-firstModeBit).String()+`"`)
		}
	}
	return strings.Join(names, " and ")
}
