package conf

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDroppingBeginsAtTheLargestLinkCapacity(t *testing.T) {
	for text, want := range map[string]int{
		"router {|}":                    250,
		"listener {|linkCapacity: 20|}": 20,
		"listener {|linkCapacity: 20|}|listener {|port: 1|}":                  250,
		"listener {|}|connector {|role: route-container|linkCapacity: 5000|}": 5000,
	} {
		c, _ := convert(t, text)
		assert.Equal(t, want, c.Addresses[0].MaxBehind, text)
	}
}
