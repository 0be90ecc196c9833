package idlist

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A model is a List beside the plain slice of ids that it must agree with.
// Each value is its id, negated.
type model struct {
	t      *testing.T
	random *rand.Rand
	list   List[int64]
	ids    []int64
	last   int64
}

func (m *model) append() {
	m.last += []int64{1, 1, 1, 2, 1 << 40}[m.random.IntN(5)]
	m.list.Append(m.last, -m.last)
	m.ids = append(m.ids, m.last)
}

// someID returns an id that is in the list, or beside one.
func (m *model) someID() int64 {
	if len(m.ids) == 0 {
		return m.last
	}
	return m.ids[m.random.IntN(len(m.ids))] + m.random.Int64N(3) - 1
}

func (m *model) put() {
	id := m.someID()
	m.list.Put(id, -id)
	if i, found := slices.BinarySearch(m.ids, id); !found {
		m.ids, m.last = slices.Insert(m.ids, i, id), max(m.last, id)
	}
}

func (m *model) take() {
	first := m.someID()
	last := first + []int64{-1, 0, 3, 1 << 50}[m.random.IntN(4)]
	id, value, ok := m.list.Take(first, last)
	i, _ := slices.BinarySearch(m.ids, first)
	require.Equal(m.t, i < len(m.ids) && m.ids[i] <= last, ok)
	if ok {
		require.Equal(m.t, [2]int64{m.ids[i], -m.ids[i]}, [2]int64{id, value})
		m.ids = slices.Delete(m.ids, i, i+1)
	}
}

func (m *model) change(appendsInTen int) {
	switch {
	case m.random.IntN(10) >= appendsInTen:
		m.take()
	case m.random.IntN(4) == 0:
		m.put()
	default:
		m.append()
	}
	m.list.Trim()
	require.Equal(m.t, len(m.ids), m.list.Len())
}

// iterate changes the list from within a loop over it.
func (m *model) iterate(appendsInTen int) {
	next := m.someID()
	for id, value := range m.list.From(next) {
		i, _ := slices.BinarySearch(m.ids, next)
		require.Equal(m.t, [2]int64{m.ids[i], -m.ids[i]}, [2]int64{id, value})
		next = id + 1
		for range m.random.IntN(4) {
			m.change(appendsInTen)
		}
	}
	i, _ := slices.BinarySearch(m.ids, next)
	require.Empty(m.t, m.ids[i:], "the loop ended early")
}

func TestListAgreesWithASlice(t *testing.T) {
	for seed := range uint64(30) {
		m := &model{t: t, random: rand.New(rand.NewPCG(seed, 0))}
		for _, appendsInTen := range []int{9, 5, 1, 8, 0} {
			for range 300 {
				m.change(appendsInTen)
			}
			m.iterate(min(appendsInTen, 4))
		}
	}
}

func TestIdsMayLieAsFarApartAsTheyCan(t *testing.T) {
	var l List[string]
	l.Append(math.MinInt64, "lowest")
	l.Append(math.MaxInt64, "highest")
	_, value, _ := l.Take(1, math.MaxInt64)
	require.Equal(t, "highest", value)
	for id := range l.From(0) {
		require.Fail(t, "nothing is left from 0 on", "got %d", id)
	}
}

func TestOneOldValueDoesNotMakeTheListGrow(t *testing.T) {
	var l List[int]
	l.Append(0, 0)
	id := int64(0)
	churn := func() {
		for range 10_000 {
			id++
			l.Append(id, 0)
			l.Remove(id)
		}
	}
	require.Zero(t, testing.AllocsPerRun(3, churn))
	require.Less(t, cap(l.entries), 100)

	l.Remove(0)
	l.Trim()
	require.Nil(t, l.entries)
}

func TestRemovedValuesAreNotKeptAlive(t *testing.T) {
	var l List[*int]
	for id := range int64(1000) {
		l.Append(id, new(int))
	}
	for id := range int64(999) {
		l.Remove(id + 1)
	}
	for _, e := range l.entries[1:cap(l.entries)] {
		require.Nil(t, e.value)
	}
}
