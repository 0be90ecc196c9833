package bench

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMediansTakeEachFigureByItself(t *testing.T) {
	assert.Equal(t, Result{2, 20, 200, 0.2, 6}, Medians([]Result{{3, 10, 200, 0.3, 5}, {1, 20, 900, 0.1, 7}, {2, 90, 100, 0.2, 6}}))
}

func TestQuantile(t *testing.T) {
	values := make([]int, 200)
	for i := range values {
		values[i] = 200 - i
	}
	for q, want := range map[float64]int{0: 1, 0.5: 100, 0.99: 198, 1: 200} {
		assert.Equal(t, want, Quantile(values, q))
	}
	assert.Zero(t, Quantile([]int(nil), 0.5))
}

func TestWriteTable(t *testing.T) {
	c := Comparison{Server: Result{1500000, 410.26, 900, 0, 0}, Relay: Result{4000000, 150, 320, 0.12, 9.5}}
	var out strings.Builder
	require.NoError(t, c.WriteTable(&out))
	assert.Equal(t, ""+
		"        MESSAGES/S  OF RELAY  P50 µs  P99 µs  CPU µs/MESSAGE  PEAK MiB\n"+
		"server  1,500,000   37.5%     410.3   900.0   -               -\n"+
		"relay   4,000,000   100.0%    150.0   320.0   0.120           9.5\n", out.String())
}
