package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRunMeshFlags(t *testing.T) {
	config, err := effectiveConfig(runFlags{mesh: "7001", join: []string{"7002", "localhost"}})
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:7001", config.Mesh.Listen)
	assert.Equal(t, []string{"127.0.0.1:7002", "localhost:7672"}, config.Mesh.Join)

	config, err = effectiveConfig(runFlags{file: runConfigFile(t, "mesh = { listen = 1, join = [2, 3] }"), join: []string{"4"}})
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:1", config.Mesh.Listen)
	assert.Equal(t, []string{"127.0.0.1:4"}, config.Mesh.Join)

	_, err = runFlags{file: runConfigFile(t, "mesh.role = 'edge'"), join: []string{"4"}}.load()
	assert.NoError(t, err, "the flag supplies what the file lacks")

	_, err = runFlags{mesh: ":7672"}.load()
	assert.ErrorContains(t, err, "mesh.secret_file: must be set")
}
