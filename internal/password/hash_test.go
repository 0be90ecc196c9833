package password

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

func TestHashIsValidAndMatchesItsPassword(t *testing.T) {
	hash, err := Hash([]byte("pässword"))
	require.NoError(t, err)
	require.NoError(t, Validate(hash))
	assert.NoError(t, NewChecker().Check(t.Context(), netip.Addr{}, hash, []byte("pässword")))
}

func TestHashRefusesWhatCouldNotBeChecked(t *testing.T) {
	for password, want := range map[string]string{"": "empty", strings.Repeat("x", 73): "longer than 72 bytes", "a\x00b": "NUL"} {
		_, err := Hash([]byte(password))
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyTheVeryPasswordMatches(t *testing.T) {
	longest := strings.Repeat("x", maxLength)
	for right, wrong := range map[string]string{longest: longest + "y", "ab": "ab\x00ab", "secret": "Secret"} {
		hash, err := bcrypt.GenerateFromPassword([]byte(right), bcrypt.MinCost)
		require.NoError(t, err)
		c := NewChecker()
		require.NoError(t, c.Check(t.Context(), netip.Addr{}, string(hash), []byte(right)))
		require.ErrorIs(t, c.Check(t.Context(), netip.Addr{}, string(hash), []byte(wrong)), ErrWrong)
	}
}

func TestDecoyCostsAWholeComparison(t *testing.T) {
	assert.ErrorIs(t, bcrypt.CompareHashAndPassword([]byte(decoy(bcrypt.MinCost)), []byte("x")), bcrypt.ErrMismatchedHashAndPassword)
}

func TestValidate(t *testing.T) {
	for _, hash := range []string{Masked, decoy(bcrypt.MinCost), decoy(maxCost), "$2y" + decoy(5)[3:], "$2b" + decoy(12)[3:]} {
		require.NoError(t, Validate(hash), hash)
	}
	for hash, want := range map[string]string{
		"hunter2":          "is not a bcrypt hash",
		"$argon2id$v=19$m": "is not a bcrypt hash",
		decoy(10)[:59]:     "damaged",
		decoy(10) + "\n":   "damaged",
		decoy(3):           "cost from 4 to 14",
		decoy(maxCost + 1): "cost from 4 to 14",
	} {
		err := Validate(hash)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), hash)
	}
}
