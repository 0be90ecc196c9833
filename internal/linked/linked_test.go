package linked

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestListAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var list List[int]
	var model []*Node[int]
	for value := range 2000 {
		n, i := &Node[int]{Value: value}, random.IntN(len(model)+1)
		switch step := random.IntN(5); {
		case step == 0:
			list.PushBack(n)
			model = append(model, n)
		case step == 1 && i == 0:
			list.InsertAfter(nil, n)
			model = slices.Insert(model, 0, n)
		case step == 1:
			list.InsertAfter(model[i-1], n)
			model = slices.Insert(model, i, n)
		case i == len(model):
		case step == 2:
			list.Rotate()
			model = append(model[1:], model[0])
		default:
			list.Remove(model[i])
			model = slices.Delete(model, i, i+1)
		}

		require.Equal(t, len(model), list.Len())
		forward, backward := list.Front(), list.Back()
		for i := range model {
			require.Same(t, model[i], forward)
			require.Same(t, model[len(model)-1-i], backward)
			forward, backward = forward.Next(), backward.Prev()
		}
		require.Nil(t, forward)
		require.Nil(t, backward)
	}
}

func TestLoopMayRemoveWhatItWasGiven(t *testing.T) {
	var list List[int]
	nodes := []Node[int]{{Value: 0}, {Value: 1}, {Value: 2}, {Value: 3}}
	for i := range nodes {
		list.PushBack(&nodes[i])
	}
	for i := range list.All() {
		if i != 2 {
			list.Remove(&nodes[i])
		}
	}
	require.Equal(t, []int{2}, slices.Collect(list.All()))
}
