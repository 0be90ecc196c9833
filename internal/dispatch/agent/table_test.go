package agent

import (
	"iter"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
)

// numbers is a table of integers, which notes how much is done under the lock.
type numbers struct {
	table[int64, int64]
	present     map[int64]bool
	work, worst int
}

func newNumbers(n int64) *numbers {
	s := &numbers{present: map[int64]bool{}}
	for i := range n {
		s.present[i] = true
	}
	s.do = func(f func(*core.Core, time.Time)) {
		s.work = 0
		f(nil, time.Time{})
		s.worst = max(s.worst, s.work)
	}
	s.keys = func(*core.Core) iter.Seq[int64] {
		return func(yield func(int64) bool) {
			for key := range maps.Keys(s.present) {
				if s.work++; !yield(key) {
					return
				}
			}
		}
	}
	s.describe = func(_ *core.Core, key int64) (int64, bool) {
		s.work++
		return key, s.present[key]
	}
	s.parse = parseID
	s.columns = map[string]func(*int64) any{
		"key": func(n *int64) any { return *n }, "name": func(n *int64) any { return "n" + formatID(*n) },
	}
	return s
}

func (s *numbers) page(offset, count int) (keys []int64) {
	for get := range s.rows(&offset) {
		if keys = append(keys, get("key").(int64)); len(keys) == count {
			break
		}
	}
	return keys
}

func TestPagingByOffsetMissesNoRowThatStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // a listing expires by the clock
		const total, count = 5000, 500
		s := newNumbers(total)
		var listed []int64
		for page := s.page(0, count); ; page = s.page(len(listed), count) {
			if listed = append(listed, page...); len(page) < count {
				break
			}
			// One that has been listed goes, as does a run of those that are next.
			delete(s.present, page[0])
			for i := range int64(2 * rowsPerLock) {
				delete(s.present, page[count-1]+1+i)
			}
		}
		assert.IsIncreasing(t, listed)
		stayed := 0
		for _, key := range listed {
			stayed += countIf(s.present[key])
		}
		assert.Len(t, s.present, stayed)
		assert.LessOrEqual(t, s.worst, keysPerLock, "the core is never locked for long")
		assert.Nil(t, s.listing, "nothing is kept after the last page")
	})
}

func TestSearchByNameLeavesAListingAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // a listing expires by the clock
		s := newNumbers(10)
		require.Equal(t, []int64{0, 1}, s.page(0, 2))
		delete(s.present, 0)
		assert.Equal(t, int64(7), s.find("name", "n7")("key"))
		assert.Nil(t, s.find("name", "n0"))
		assert.Equal(t, []int64{2, 3}, s.page(2, 2))
	})
}
