package dq_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
)

func TestOnErrorNames(t *testing.T) {
	for value, name := range map[dq.OnError]string{dq.Block: "block", dq.Park: "park", dq.Skip: "skip"} {
		text, err := value.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, name, string(text))

		var read dq.OnError
		require.NoError(t, read.UnmarshalText([]byte(strings.ToUpper(name))))
		assert.Equal(t, value, read)
	}

	assert.EqualError(t, new(dq.OnError).UnmarshalText([]byte("parked")), `unknown value "parked"; did you mean "park"?`)
	for value, want := range map[dq.OnError]string{0: "OnError(0)", dq.Skip + 1: "OnError(4)"} {
		_, err := value.MarshalText()
		assert.ErrorContains(t, err, want)
	}
}
