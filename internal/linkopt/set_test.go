package linkopt

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachOptionThatIsGivenHasItsOwnPlaceInASet(t *testing.T) {
	for _, key := range receiverOptions.keys() {
		r, err := ParseReceiver(key+"=1", nil)
		require.NoError(t, err)
		assert.Equal(t, SetOf(key), r.Given(), key)
		assert.Equal(t, `link option "`+key+`"`, r.Given().String())
	}
	s, err := ParseSender("undelivered=reject", nil)
	require.NoError(t, err)
	assert.Equal(t, SetOf("undelivered"), s.Given())
	assert.Equal(t, `link option "undelivered"`, s.Given().String())
}

func TestLBModeStandsForEveryMode(t *testing.T) {
	for _, mode := range []string{"none", "closest", "round_robin", "sorted"} {
		s, err := ParseSender("lb-mode="+mode, nil)
		require.NoError(t, err)
		assert.Equal(t, SetOf(mode), s.Given())
		assert.Equal(t, s.Given(), s.Given()&SetOf("lb-mode"))
		assert.Zero(t, s.Given()&SetOf("weighted", "undelivered", "name"))
		assert.Equal(t, `the lb-mode "`+mode+`"`, s.Given().String())
	}
}
