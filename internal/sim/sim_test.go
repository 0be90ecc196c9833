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
	firstSeed = flag.Uint64("sim.seed", 1, "the first seed")
	runs      = flag.Uint64("sim.runs", 200, "how many seeds TestSeeds tries")
	queueRuns = flag.Uint64("sim.queues", 100, "how many seeds TestQueues tries")
	traced    = flag.Bool("sim.trace", false, "print all that happens")
)

type simulator func(seed uint64, trace io.Writer) error

func TestSeeds(t *testing.T) { wantSeedsPass(t, sim.Run, *runs, "sim.runs") }

func TestQueues(t *testing.T) { wantSeedsPass(t, sim.RunQueues, *queueRuns, "sim.queues") }

func wantSeedsPass(t *testing.T, run simulator, count uint64, countFlag string) {
	t.Helper()
	test := t.Name()
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			var trace io.Writer
			if *traced {
				trace = t.Output()
			}
			if err := run(seed, trace); err != nil {
				t.Errorf("seed %d, %v\nreplay it: go test ./internal/sim -run %s -sim.seed=%[1]d -%[4]s=1 -sim.trace", seed, err, test, countFlag)
			}
		})
	}
}

func TestSameSeedGivesSameRun(t *testing.T) {
	t.Run("messages", func(t *testing.T) { wantSameRuns(t, sim.Run, *runs/20, "parcel") })
	t.Run("tasks", func(t *testing.T) { wantSameRuns(t, sim.RunQueues, *queueRuns/20, " queue(") })
}

// wantSameRuns compares traces, which have every record on every cable and all that the clients do and see, with its time.
func wantSameRuns(t *testing.T, run simulator, count uint64, record string) {
	t.Helper()
	for seed := range count {
		seed += *firstSeed
		var first, second strings.Builder
		require.NoError(t, run(seed, &first))
		require.NoError(t, run(seed, &second))
		require.Contains(t, first.String(), record)
		require.Equal(t, first.String(), second.String(), "seed %d", seed)
	}
}
