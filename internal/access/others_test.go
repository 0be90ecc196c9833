package access

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneUserStandsForAllOtherNames(t *testing.T) {
	ann, others := &User{Name: "ann"}, &User{Name: Others, Manage: ManageRead}
	users := NewUsers(ann, others)
	assert.Same(t, ann, users.Rights("ann"))
	assert.Same(t, others, users.Rights("bob"))
	assert.Nil(t, users.Find(Anonymous), "who did not authenticate has no name")
	assert.Nil(t, NewUsers(ann).Find("bob"))
}
