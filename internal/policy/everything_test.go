package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyABareWildcardCoversEveryAddress(t *testing.T) {
	all := []string{"a", "*"}
	assert.True(t, Granted(all, all).CoverEveryAddress())
	assert.False(t, Granted(all, []string{"a*"}).CoverEveryAddress())
	assert.False(t, Granted(nil, all).CoverEveryAddress())

	for pattern, covers := range map[string]bool{"#": true, "*": false, "a.#": false, "{user}.#": false, "#.{user}": false} {
		rights := Granted(all, nil)
		require.NoError(t, rights.Receive.AddPattern(pattern))
		assert.Equal(t, covers, rights.CoverEveryAddress(), pattern)
	}
	rights := Granted(all, nil)
	require.NoError(t, rights.Receive.AddName("{user}*"))
	assert.False(t, rights.CoverEveryAddress())
}
