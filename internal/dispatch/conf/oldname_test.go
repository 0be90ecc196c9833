package conf

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOldNameIsReportedAsDeprecated(t *testing.T) {
	result, err := Translate(Options{}, Source{Name: "f", Data: []byte("linkRoute {\nprefix: a\ndir: in\ncontainerId: b\n}\n")})
	require.NoError(t, err)
	require.Len(t, result.Warnings, 1)
	assert.EqualError(t, result.Warnings[0],
		"f:3: linkRoute.dir: Attribute 'dir' of entity 'linkRoute' has been deprecated. Use 'direction' instead")
}
