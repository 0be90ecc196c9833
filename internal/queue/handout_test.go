package queue

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
)

func TestHandoutCrossesToMembersRouter(t *testing.T) {
	q := newPlot(t, nil).queue
	sent := Handout{Origin: others[0], Position: aMoment, Member: dq.MemberID{Router: ourselves.ID, Link: 7}, Term: aTerm, Number: 9, Attempt: 2, Size: 1}
	read := Handout{Stored: true, Key: "the last", Lane: 3}
	require.NoError(t, q.ParseHandout(&read, others[0], q.AppendHandout(nil, &sent)))
	require.Equal(t, sent, read, "the two routers are known without being said")
	require.Error(t, q.ParseHandout(&read, others[0], nil))
}

func TestTaskIDNamesRouterAndPosition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	last := Handout{Origin: Router{Name: "eu-1"}}
	replaced := last.AppendTaskID(nil)
	for shift := range 63 {
		h := Handout{Origin: Router{Name: "eu-1"}, Position: random.Int64() >> shift}
		id := string(h.AppendTaskID(nil))
		require.Equal(t, fmt.Sprintf("eu-1/%016x", h.Position), id)
		position, ok := positionOf(id)
		require.True(t, ok)
		require.Equal(t, h.Position, position)

		h.ReplaceTaskID(replaced, last.Position)
		require.Equal(t, id, string(replaced))
		last = h
	}
}

func TestFenceSortsByEpochRouterHandoutAndIndex(t *testing.T) {
	ascending := []Handout{
		{Term: Term{Epoch: 9, Router: 9}, Number: 9, Index: 9},
		{Term: Term{Epoch: 9, Router: 9}, Number: 9, Index: 16},
		{Term: Term{Epoch: 9, Router: 9}, Number: 16},
		{Term: Term{Epoch: 9, Router: 1 << 63}},
		{Term: Term{Epoch: 16, Router: 1}},
		{Term: Term{Epoch: 1 << 47, Router: 1}},
	}
	last := ""
	for _, h := range ascending {
		fence := string(h.AppendFence(nil))
		require.Greater(t, fence, last)
		last = fence
	}
	require.Equal(t, "000000000009-0000000000000009-000000000009-000010", string(ascending[1].AppendFence(nil)))
}
