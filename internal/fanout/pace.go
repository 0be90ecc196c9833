package fanout

import (
	"math"
	"time"
)

const (
	// staleAfter is how long a link's pace is trusted without a settlement.
	staleAfter = time.Second
	// slowPace is assumed of a link that fails, and of one whose first message
	// is still outstanding.
	slowPace = time.Second
	// failureGrowth multiplies the pace at each failure, so that a failing link
	// soon ranks below its peers however slow they are.
	failureGrowth = 4
	// Differences below fastestPace are noise. slowestPace prevents overflow.
	fastestPace = 10 * time.Microsecond
	slowestPace = 30 * 24 * time.Hour

	// untried is the score of a link about which nothing is known. It is below
	// all others.
	untried = 0
)

// A pace is what is known of a link's time from hand-over to settlement.
type pace struct {
	// estimate is a peak EWMA: it rises to a slower sample at once, and falls
	// halfway to a faster one. It is 0 before the first.
	estimate  time.Duration
	settledAt time.Duration // of the latest sample

	// waitingSince is the latest settlement, or the hand-over that ended an idle
	// spell. The oldest outstanding message, if any, was sent no later.
	waitingSince time.Duration
	failing      bool // the latest outcome was not accepted
}

func (p *pace) learn(took, now time.Duration, accepted bool) {
	switch {
	case !accepted:
		p.estimate = min(max(took, slowPace, failureGrowth*p.estimate), slowestPace)
	case took >= p.estimate || p.failing || now-p.settledAt >= staleAfter:
		// A penalty or an old estimate would only delay the link's recovery.
		p.estimate = min(max(took, fastestPace), slowestPace)
	default:
		p.estimate = max((p.estimate+took)/2, fastestPace)
	}
	p.settledAt, p.waitingSince, p.failing = now, now, !accepted
}

// repeat is learn for n more samples like the latest.
func (p *pace) repeat(n int, took time.Duration) {
	if p.failing {
		for range n {
			p.learn(took, p.settledAt, false)
		}
	} else if took < p.estimate {
		p.estimate = max(took+(p.estimate-took)>>n, fastestPace)
	}
}

// score ranks the time until one more message would be accepted, given that
// the outstanding ones have seen no settlement for the time waited. A score is
// a logarithm in steps of half an octave, so links that are about as fast as
// each other are equals, and take turns.
func (p *pace) score(unsettled int, waited time.Duration) int {
	each := p.estimate
	if unsettled > 0 {
		if each == 0 {
			each = slowPace
		}
		each = max(each, waited)
	}
	// The exponent and the first bit of the fraction; untried for 0.
	const dropBits = 51
	return int(math.Float64bits(float64(each)*float64(unsettled+1)) >> dropBits)
}
