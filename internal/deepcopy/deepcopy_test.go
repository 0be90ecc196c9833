package deepcopy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

type tree struct {
	Size     *int
	Names    []string
	Branches map[string]*tree
	Pair     [2][]int
	Loose    any
	hidden   int
}

func sample() tree {
	return tree{
		Size: new(1), Pair: [2][]int{{1}, {}}, Loose: []int{1}, hidden: 7,
		Branches: map[string]*tree{"a": {Names: []string{"x"}}, "none": nil},
	}
}

func TestCopyIsEqualAndKeepsNilApartFromEmpty(t *testing.T) {
	assert.Equal(t, sample(), Of(sample()))
}

func TestChangingACopyLeavesTheOriginal(t *testing.T) {
	original := sample()
	c := Of(original)
	*c.Size, c.Pair[0][0], c.Loose.([]int)[0], c.Branches["a"].Names[0] = 2, 2, 2, "y"
	delete(c.Branches, "none")
	assert.Equal(t, sample(), original)
}
