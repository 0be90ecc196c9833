package fanout_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/fanout"
)

var biases = []fanout.Bias{
	fanout.Closest, fanout.Spread, fanout.Balanced, fanout.Latency, fanout.Weighted, fanout.RoundRobin, fanout.Sorted,
}

func single(bias fanout.Bias) fanout.Mode { return fanout.Mode{Fanout: fanout.Single, Bias: bias} }

func TestFanoutText(t *testing.T) {
	for name, want := range map[string]fanout.Fanout{"multiple": fanout.Multiple, "single": fanout.Single, "group": fanout.Group} {
		var got fanout.Fanout
		require.NoError(t, got.UnmarshalText([]byte(strings.ToUpper(name))))
		assert.Equal(t, want, got)
		assert.Equal(t, name, got.String())
	}
}

func TestBiasAndModeText(t *testing.T) {
	for i, name := range []string{"closest", "spread", "balanced", "latency", "weighted", "round_robin", "sorted"} {
		upper := strings.ToUpper(name)
		for _, spelling := range []string{name, strings.ReplaceAll(upper, "_", "-"), "T_IPC_LB_" + upper, "t-ipc-lb-" + name} {
			var mode fanout.Mode
			require.NoError(t, mode.UnmarshalText([]byte(spelling)))
			assert.Equal(t, single(biases[i]), mode)
			var bias fanout.Bias
			require.NoError(t, bias.UnmarshalText([]byte(spelling)))
			assert.Equal(t, biases[i], bias)
		}
		assert.Equal(t, name, biases[i].String())
		assert.Equal(t, name, single(biases[i]).String())
	}
}

func TestModeNoneIsMultiple(t *testing.T) {
	for _, spelling := range []string{"none", "T_IPC_LB_NONE"} {
		mode := single(fanout.Sorted)
		require.NoError(t, mode.UnmarshalText([]byte(spelling)))
		assert.Equal(t, fanout.Mode{Fanout: fanout.Multiple, Bias: fanout.DefaultBias}, mode)
		assert.Equal(t, "none", mode.String())
	}
}

func TestValuesWithoutASpelling(t *testing.T) {
	assert.Equal(t, "closest", single(fanout.DefaultBias).String())
	assert.Equal(t, "group/spread", fanout.Mode{Fanout: fanout.Group}.String())
	assert.Equal(t, "multiple/latency", fanout.Mode{Bias: fanout.Latency}.String())
	assert.Equal(t, "Fanout(9)", fanout.Fanout(9).String())
	assert.Equal(t, "Bias(9)", fanout.Bias(9).String())
}

func TestUnknownNames(t *testing.T) {
	require.EqualError(t, new(fanout.Fanout).UnmarshalText([]byte("all\n")),
		`unknown fanout "all\n"; valid values are multiple, single and group`)
	require.EqualError(t, new(fanout.Bias).UnmarshalText([]byte("T_IPC_LB_SORTD")),
		`unknown bias "T_IPC_LB_SORTD"; did you mean "sorted"?`)
	require.EqualError(t, new(fanout.Bias).UnmarshalText([]byte("none")),
		`unknown bias "none"; valid values are closest, spread, balanced, latency, weighted, round_robin and sorted`)
	for _, text := range []string{"", "default", "T_IPC_LB_", strings.Repeat("x", 1<<20)} {
		err := new(fanout.Mode).UnmarshalText([]byte(text))
		require.ErrorContains(t, err, "valid values are none, closest,")
		assert.Less(t, len(err.Error()), 200)
	}
}

func TestReadingAModeDoesNotAllocate(t *testing.T) {
	var mode fanout.Mode
	spelling := "T_IPC_LB_ROUND_ROBIN"
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		var onStack [32]byte
		if err := mode.UnmarshalText(onStack[:copy(onStack[:], spelling)]); err != nil {
			t.Error(err)
		}
	}))
}
