//go:build unix

package interop

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/rabbit"
)

// rabbitHome is where scripts/clients.sh installs RabbitMQ.
const rabbitHome = "rabbitmq"

// startRabbit runs a node until the test ends.
func startRabbit(t *testing.T, queues ...rabbit.Queue) *rabbit.Node {
	t.Helper()
	node, err := rabbit.New(rabbitHome, t.TempDir(), queues...)
	if errors.Is(err, rabbit.ErrNotInstalled) {
		requireInstalled(t, err)
	}
	require.NoError(t, err)
	t.Cleanup(node.Close)
	require.NoError(t, node.Start(t.Context()))
	return node
}
