package fanout

import (
	"fmt"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// A Fanout says how many consumers of an address get each message.
type Fanout uint8

const (
	// Multiple gives a copy to each link that names no group, and to one link
	// of each group.
	Multiple Fanout = iota
	// Single gives the message to one link. Groups play no part.
	Single
	// Group is Multiple, with the links that name no group as one more group.
	Group
)

// A Bias says which link is chosen, under [Single] or inside a group.
type Bias uint8

const (
	// DefaultBias is Closest under Single, and Spread inside groups.
	DefaultBias Bias = iota
	// Closest takes turns among the ready links of the lowest path cost. It
	// waits for those rather than use a link that costs more.
	Closest
	// Spread takes turns among the ready links.
	Spread
	// Balanced chooses the ready link with the lowest sum of unsettled
	// messages and path cost. Equals take turns.
	Balanced
	// Latency chooses the ready link that is expected to accept soonest.
	Latency
	// Weighted chooses the ready link with the fewest unsettled messages.
	// Equals take turns.
	Weighted
	// RoundRobin goes round a fixed circle, which a link enters when it is
	// first ready. It waits for a link that is not ready, unless told to skip it.
	RoundRobin
	// Sorted chooses the link with the lowest name, bytewise, and waits for it.
	// Unnamed links come last. Of equals, the oldest is chosen.
	Sorted
)

// A Mode is the way in which one message finds its links.
type Mode struct {
	Fanout Fanout
	Bias   Bias
}

// The names of the values, by index. A mode is spelled like its bias.
var (
	fanoutNames = []string{Multiple: "multiple", Single: "single", Group: "group"}
	biasNames   = []string{
		DefaultBias: "default", Closest: "closest", Spread: "spread", Balanced: "balanced",
		Latency: "latency", Weighted: "weighted", RoundRobin: "round_robin", Sorted: "sorted",
	}
	modeNames = append([]string{DefaultBias: "none"}, biasNames[Closest:]...)
)

// String returns the fanout's name, such as "single".
func (f Fanout) String() string {
	if int(f) >= len(fanoutNames) {
		return fmt.Sprintf("Fanout(%d)", uint8(f))
	}
	return fanoutNames[f]
}

// UnmarshalText reads a fanout's name, in any letter case.
func (f *Fanout) UnmarshalText(text []byte) error {
	i := spell.Index(text, fanoutNames)
	if i < 0 {
		return unknownError("fanout", text, fanoutNames)
	}
	*f = Fanout(i)
	return nil
}

// String returns the bias's name, such as "round_robin".
func (b Bias) String() string {
	if int(b) >= len(biasNames) {
		return fmt.Sprintf("Bias(%d)", uint8(b))
	}
	return biasNames[b]
}

// UnmarshalText reads a bias's name: in any letter case, with "-" or "_", and
// with or without the prefix "T_IPC_LB_".
func (b *Bias) UnmarshalText(text []byte) error {
	i := spell.Index(trimConstantPrefix(text), biasNames)
	if i < 0 {
		return unknownError("bias", text, biasNames[Closest:])
	}
	*b = Bias(i)
	return nil
}

// within returns the bias that b stands for in a scope.
func (b Bias) within(scope Scope) Bias {
	switch {
	case b != DefaultBias:
		return b
	case scope == AnyLink:
		return Closest
	default:
		return Spread
	}
}

// String returns the word by which a message asks for m: "none" for the zero Mode, and the name of the
// bias under [Single]. For a mode that only a rule can give, it returns both parts, as in "group/latency".
func (m Mode) String() string {
	switch {
	case m == Mode{}:
		return modeNames[DefaultBias]
	case m.Fanout == Single:
		return m.Bias.within(AnyLink).String()
	}
	return m.Fanout.String() + "/" + m.Bias.within(ItsGroup).String()
}

// UnmarshalText reads the mode that a message asks for, spelled as freely as a
// [Bias]. "none" means [Multiple], and a bias means [Single] with that bias.
// It allocates only for an error, which does not alias text.
func (m *Mode) UnmarshalText(text []byte) error {
	switch i := spell.Index(trimConstantPrefix(text), modeNames); {
	case i < 0:
		return unknownError("mode", text, modeNames)
	case Bias(i) == DefaultBias:
		*m = Mode{}
	default:
		*m = Mode{Fanout: Single, Bias: Bias(i)}
	}
	return nil
}

// trimConstantPrefix removes the prefix that modes have as SmartSockets constants.
func trimConstantPrefix(text []byte) []byte {
	const prefix = "T_IPC_LB_"
	if len(text) > len(prefix) && spell.Equal(text[:len(prefix)], prefix) {
		return text[len(prefix):]
	}
	return text
}

func unknownError(kind string, text []byte, valid []string) error {
	// One byte over the limit is enough to show that there was more.
	text = text[:min(len(text), spell.MaxWord+1)]
	hint := spell.Hint(string(trimConstantPrefix(text)), valid)
	return fmt.Errorf("unknown %s %s; %s", kind, spell.Quote(string(text)), hint)
}
