package fleet

import (
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/record"
)

// A tally counts records, and their bytes with their frame headers.
type tally struct{ records, bytes int }

// traffic is what a router has written, for itself or for others.
type traffic struct {
	routing    tally // adverts, the directory, and catching up on both
	roster     tally // memberlist's
	heartbeats tally
}

// add counts whole frames, other than those that carry messages and their outcomes.
func (t *traffic) add(frames []byte) {
	for len(frames) > 0 {
		kind, size, err := record.ParseFrameHeader(frames)
		if err != nil {
			panic(err)
		}
		size += record.FrameHeaderSize
		switch frames = frames[size:]; kind {
		case record.KindData, record.KindExpress:
		case record.KindHeartbeat:
			t.heartbeats.add(tally{1, size})
		case record.KindDatagram:
			t.roster.add(tally{1, size})
		default:
			t.routing.add(tally{1, size})
		}
	}
}

func (t *tally) add(more tally) { t.records, t.bytes = t.records+more.records, t.bytes+more.bytes }

func (t *tally) over(n float64) string {
	return fmt.Sprintf("%.0f / %.1f", float64(t.records)/n, float64(t.bytes)/n/1024)
}

// takeTraffic describes what the routers have written since the last call, divided by a number of seconds
// if that is not 1: the mean records and KiB of each sort, and the KiB of the router that wrote most.
func (f *fleet) takeTraffic(per time.Duration) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var sum traffic
	most := 0
	for _, r := range f.routers {
		sum.routing.add(r.sent.routing)
		sum.roster.add(r.sent.roster)
		sum.heartbeats.add(r.sent.heartbeats)
		most, r.sent = max(most, r.sent.routing.bytes+r.sent.roster.bytes+r.sent.heartbeats.bytes), traffic{}
	}
	n := float64(len(f.routers)) * per.Seconds()
	return fmt.Sprintf("%s\t%s\t%s\t%.1f", sum.routing.over(n), sum.roster.over(n), sum.heartbeats.over(n), float64(most)/per.Seconds()/1024)
}
