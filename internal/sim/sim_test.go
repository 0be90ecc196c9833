package sim_test

import (
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/sim"
)

var (
	firstSeed = flag.Uint64("sim.seed", 1, "the first seed of TestSeeds")
	runs      = flag.Uint64("sim.runs", 200, "how many seeds TestSeeds tries")
	traced    = flag.Bool("sim.trace", false, "print all that happens")
)

func TestSeeds(t *testing.T) {
	for i := range *runs {
		t.Run(fmt.Sprint(*firstSeed+i), func(t *testing.T) {
			t.Parallel()
			wantPasses(t, *firstSeed+i)
		})
	}
}

func wantPasses(t *testing.T, seed uint64) {
	t.Helper()
	var trace io.Writer
	if *traced {
		trace = t.Output()
	}
	if err := sim.Run(seed, trace); err != nil {
		t.Errorf("seed %d, %v\nreplay it: go test ./internal/sim -run TestSeeds -sim.seed=%[1]d -sim.runs=1 -sim.trace", seed, err)
	}
}

// The trace has every record on every cable and all that the clients do and see, with its time.
func TestSameSeedGivesSameRun(t *testing.T) {
	for seed := range *runs / 20 {
		seed += *firstSeed
		var first, second strings.Builder
		require.NoError(t, sim.Run(seed, &first))
		require.NoError(t, sim.Run(seed, &second))
		require.Contains(t, first.String(), "parcel")
		require.Equal(t, first.String(), second.String(), "seed %d", seed)
	}
}
