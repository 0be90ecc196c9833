package core

import (
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/linkopt"
)

// A Stage is one of the addresses that hide behind a name: a phase from 0 to [MaxPhase], or [Fallback].
//
// Phase 0 has the name itself. The others have a suffix that begins with "?",
// which no client can put in a name, and are ordinary addresses from there on.
type Stage uint8

const (
	// MaxPhase is the last phase.
	MaxPhase Stage = 9
	// Fallback takes the messages of any phase that has no consumer.
	Fallback = MaxPhase + 1
)

const (
	phaseSuffix    = "?phase="
	fallbackSuffix = "?fallback"
)

// Of returns the name of this stage of an address.
func (s Stage) Of(name string) string {
	switch s {
	case 0:
		return name
	case Fallback:
		return name + fallbackSuffix
	default:
		return name + phaseSuffix + strconv.Itoa(int(s))
	}
}

// SplitStage undoes [Stage.Of].
func SplitStage(staged string) (name string, s Stage) {
	i := strings.IndexByte(staged, '?')
	if i < 0 {
		return staged, 0
	}
	name, suffix := staged[:i], staged[i:]
	if suffix == fallbackSuffix {
		return name, Fallback
	}
	if digit, ok := strings.CutPrefix(suffix, phaseSuffix); ok && len(digit) == 1 && '1' <= digit[0] && digit[0] <= '9' {
		return name, Stage(digit[0] - '0')
	}
	return staged, 0
}

// baseName returns the name that clients, rules and permissions know the address by.
func (a *address) baseName() string {
	if a.stage == 0 {
		return a.name
	}
	name, _ := SplitStage(a.name)
	return name
}

// followFallback has the address hold its fallback for as long as its rule gives it one.
func (a *address) followFallback(wanted bool) {
	switch wanted = wanted && a.stage != Fallback && isMobile(a.name); {
	case wanted && a.fallback == nil:
		a.fallback = a.core.address(Fallback.Of(a.baseName()))
		a.fallback.hold()
	case !wanted && a.fallback != nil:
		a.fallback.release()
		a.fallback = nil
	}
}

// fallsBack reports whether the sender's messages for an address go to its fallback just now.
func (s *sender) fallsBack(a *address) bool {
	return a.fallback != nil && !s.options.Fallback && !a.hasConsumer() && a.fallback.hasConsumer()
}

// reviewPhases is for a fallback, whose consumers are enough to give the senders of every phase credit.
func (a *address) reviewPhases() {
	for phase := range MaxPhase + 1 {
		if other := a.core.addresses[phase.Of(a.baseName())]; other != nil {
			other.reviewSenders()
		}
	}
}

// stageOf returns the stage that a link attaches to. The nth waypoint receives from the phase before n, and sends to n.
func (r *Rule) stageOf(sends bool, chosen linkopt.Stage) Stage {
	switch waypoint := Stage(chosen.Waypoint); {
	case sends && waypoint > 0:
		return waypoint
	case sends:
		return r.SendPhase
	case chosen.Fallback:
		return Fallback
	case waypoint > 0:
		return waypoint - 1
	}
	return r.ReceivePhase
}
