package wire

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

var symbolFields = []struct {
	name, encoded string
	want          []string
}{
	{"absent", "", nil},
	{"null", "\x40", nil},
	{"a symbol", "\xa3\x01a", []string{"a"}},
	{"a string", "\xb1\x00\x00\x00\x01a", []string{"a"}},
	{"a number", "\x52\x01", nil},
	{"a narrow array", "\xe0\x07\x02\xa3\x01a\x02bc", []string{"a", "bc"}},
	{"a wide array", "\xf0\x00\x00\x00\x0f\x00\x00\x00\x02\xb3\x00\x00\x00\x01a\x00\x00\x00\x01b", []string{"a", "b"}},
	{"an array of strings", "\xe0\x04\x01\xa1\x01a", []string{"a"}},
	{"an array of numbers", "\xe0\x03\x01\x52\x00", nil},
	{"an empty array", "\xe0\x02\x00\xa3", nil},
	{"an array without a constructor", "\xe0\x01\x00", nil},
	{"an array that ends in an element", "\xe0\x06\x02\xa3\x01a\x05b", []string{"a"}},
	{"an array that ends in a length", "\xe0\x04\x01\xb3\x00\x00", nil},
	{"an element of 4 GiB", "\xe0\x07\x01\xb3\xff\xff\xff\xffa", nil},
	{"a list", "\xc0\x07\x02\xa3\x01a\xa1\x01b", []string{"a", "b"}},
	{"a list with a number", "\xc0\x08\x03\xa3\x01a\x43\xa3\x01b", []string{"a"}},
}

func TestSymbols(t *testing.T) {
	for _, tt := range symbolFields {
		symbols := Value(tt.encoded).Symbols()
		assert.Equal(t, tt.want, slices.Collect(symbols), tt.name)
		calls := 0
		symbols(func(string) bool { calls++; return false })
		assert.Equal(t, min(len(tt.want), 1), calls, "%s: it stops when it is told to", tt.name)
	}
}
