package access

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlaceholderIsOneLiteralWord(t *testing.T) {
	for name, own := range map[string]string{
		"ann": "in.ann.x", "ann*": "in.ann*.x", "zoë": "in/zoë",
		"*": "", "#": "", ">": "", "a.b": "", "a/b": "", "ann.": "", "#.ann": "",
	} {
		u := &User{Name: name}
		void := u.Permit([]string{"out"}, []string{"in.{user}.#"})

		assert.True(t, u.MaySend("out"), name)
		assert.False(t, u.MayReceive("out"), name)
		for _, others := range []string{"in.bob.x", "in.a.b", "in.a", "in", "in.bob.ann", "in.{user}.x"} {
			assert.False(t, u.MayReceive(others), "%q receives from %q", name, others)
		}
		if own == "" {
			assert.Equal(t, []string{"in.{user}.#"}, void, name)
		} else {
			assert.Empty(t, void, name)
			assert.True(t, u.MayReceive(own), name)
			assert.False(t, u.MaySend(own), name)
		}
	}
}

func TestWithoutUsersAnybodyMaySendReceiveAndRead(t *testing.T) {
	for _, users := range []*Users{nil, NewUsers()} {
		rights := users.Rights("ann")
		assert.True(t, rights.MaySend("a") && rights.MayReceive("a"))
		assert.Equal(t, ManageRead, rights.Manage)
	}
}

func TestWithUsersAStrangerMayDoNothing(t *testing.T) {
	rights := NewUsers(&User{Name: "ann"}).Rights(Anonymous)
	assert.False(t, rights.MaySend("a") || rights.MayReceive("a"))
	assert.Equal(t, ManageNone, rights.Manage)
}
