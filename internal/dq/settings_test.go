package dq_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/dq"
)

func TestOnErrorNames(t *testing.T) {
	for value, name := range map[dq.OnError]string{dq.Block: "block", dq.Park: "park", dq.Skip: "skip", 0: "OnError(0)", dq.Skip + 1: "OnError(4)"} {
		assert.Equal(t, name, value.String())
	}
}
