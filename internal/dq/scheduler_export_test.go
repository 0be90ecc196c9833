package dq

import (
	"maps"
	"time"
)

// LaneOf returns the lane of a key among count.
func LaneOf(key string, count int) int { return laneNumber(hashKey(key), count) }

// RemoveOne removes a task.
func (s *Scheduler) RemoveOne(id TaskID, now time.Duration) {
	s.Remove(id.Origin, []int64{id.Position}, now)
}

// Kept counts, by kind, whatever the scheduler still keeps for tasks, keys and members.
func (s *Scheduler) Kept() map[string]int {
	kept := map[string]int{
		"tasks":           s.tasks.len(),
		"members":         len(s.members.byID),
		"tiers":           len(s.members.tiers),
		"adoptions":       len(s.adopted),
		"keys":            len(s.keys) + len(s.deferred) + s.lanes.keys.Len(),
		"offers":          s.plain.len() + s.offers.len() + s.gathering.len(),
		"pauses":          s.pauses.len(),
		"stranded":        len(s.stranded.groups) + len(s.stranded.excludedBy),
		"parked messages": s.parkedMessages,
	}
	for i := range s.lanes.lanes {
		kept["feeds"] += len(s.lanes.lanes[i].feeds)
	}
	maps.DeleteFunc(kept, func(_ string, count int) bool { return count == 0 })
	return kept
}
