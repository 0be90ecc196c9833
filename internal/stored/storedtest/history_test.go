package storedtest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheck(t *testing.T) {
	for name, c := range map[string]struct {
		handouts [][]int // of the accepted tasks 0 to 3, the one in doubt, 4, and the rejected one, 5
		want     error
	}{
		"each once":                     {[][]int{{0}, {1}, {2}, {3}}, nil},
		"the one in doubt too":          {[][]int{{0, 1, 2, 3, 4}}, nil},
		"the last task again":           {[][]int{{0}, {1}, {1}, {1}, {2}, {3}}, nil},
		"the last package again":        {[][]int{{0}, {1, 2}, {1, 2, 3}}, nil},
		"the last package one by one":   {[][]int{{0, 1, 2}, {1}, {2}, {3}}, nil},
		"one is missing":                {[][]int{{0}, {1}, {3}}, ErrLost},
		"two are swapped":               {[][]int{{0}, {2}, {1}, {3}}, ErrReordered},
		"swapped within a package":      {[][]int{{0, 1, 2}, {0, 2, 1, 3}}, ErrReordered},
		"a gap is filled later":         {[][]int{{0, 2}, {1, 2, 3}}, ErrReordered},
		"the task before last again":    {[][]int{{0}, {1}, {0}, {1}, {2}, {3}}, ErrReordered},
		"the package before last again": {[][]int{{0, 1}, {2, 3}, {1, 2, 3}}, ErrReordered},
		"the rejected one":              {[][]int{{0, 1, 2, 3, 5}}, ErrPhantom},
		"one that was never sent":       {[][]int{{0, 1, 2, 3, 6}}, ErrPhantom},
	} {
		var h History
		for range 6 {
			if number, _ := h.send("key"); number < 4 {
				h.accept(number)
			}
		}
		h.reject(5)
		for _, numbers := range c.handouts {
			handout := h.newHandout()
			for _, number := range numbers {
				h.complete(number, handout, "id")
			}
		}
		assert.ErrorIs(t, h.Check(), c.want, name)
	}
}

func TestCheckNoticesANewID(t *testing.T) {
	var h History
	number, _ := h.send("")
	h.complete(number, 1, "A/1")
	h.complete(number, 2, "A/2")
	assert.ErrorIs(t, h.Check(), ErrRenamed)
}

func TestWhatFollowsAFreezeDoesNotCount(t *testing.T) {
	var h History
	number, _ := h.send("")
	h.accept(number)
	h.Freeze(func() {})
	h.complete(number, 1, "A/1")
	assert.ErrorIs(t, h.Check(), ErrLost)
}
