// Package access says what each user may do. It knows nothing of AMQP, or of how users prove who they are.
package access

import (
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/addr"
)

// Anonymous is the name of every client that did not authenticate.
const Anonymous = "anonymous"

// Others is the name of the user who stands for every client that authenticated with a name that no user has.
const Others = "*"

// placeholder stands for the user's name in a pattern.
const placeholder = "{user}"

// Manage is a right to management. Each includes those before it.
type Manage uint8

// The rights to management.
const (
	ManageNone Manage = iota
	ManageRead
	ManageWrite
	ManageConfigure
)

// String returns the right as the configuration spells it.
func (m Manage) String() string { return [...]string{"none", "read", "write", "configure"}[m] }

// A User is a name and its rights. Once among [Users], it never changes.
type User struct {
	Name           string
	PasswordHash   string // empty if it has no password
	Manage         Manage
	MaxConnections int // 0: any number

	unbounded     bool // it may use every address
	permittedAll  bool // by the pattern "#", in both directions
	send, receive addr.Table[struct{}]
}

// Permit lets the user send to and receive from the addresses that match some patterns,
// which are in normal form. It returns those that can match nothing: "{user}" is one
// literal word, and the user's name is not.
func (u *User) Permit(send, receive []string) (void []string) {
	u.permittedAll = slices.Contains(send, "#") && slices.Contains(receive, "#")
	return append(u.permit(&u.send, send), u.permit(&u.receive, receive)...)
}

func (u *User) permit(table *addr.Table[struct{}], patterns []string) (void []string) {
	isWord := !strings.ContainsAny(u.Name, "./") && addr.Check(u.Name) == nil
	for _, text := range patterns {
		pattern, err := addr.ParsePattern(strings.ReplaceAll(text, placeholder, u.Name))
		if err != nil || !isWord && strings.Contains(text, placeholder) {
			void = append(void, text)
		} else {
			table.Add(pattern, struct{}{})
		}
	}
	return void
}

// MaySend reports whether the user's patterns let it send to a normalised address.
func (u *User) MaySend(address string) bool { return u.unbounded || matches(&u.send, address) }

// MayReceive reports whether the user's patterns let it receive from a normalised address.
func (u *User) MayReceive(address string) bool { return u.unbounded || matches(&u.receive, address) }

func matches(table *addr.Table[struct{}], address string) bool {
	_, ok := table.Lookup(address)
	return ok
}

// Users are all the users of a router. Nil is none. They never change, so they may be shared.
type Users struct {
	byName  map[string]*User
	highest Manage
}

// NewUsers takes users with distinct names.
func NewUsers(users ...*User) *Users {
	all := &Users{byName: make(map[string]*User, len(users))}
	for _, u := range users {
		all.byName[u.Name], all.highest = u, max(all.highest, u.Manage)
	}
	return all
}

// IsOpen reports whether there is no user at all, so that whoever is admitted may send, receive and read.
func (us *Users) IsOpen() bool { return us == nil || len(us.byName) == 0 }

// Find returns the user with a name, or else the one for [Others], or nil.
func (us *Users) Find(name string) *User {
	if us == nil {
		return nil
	}
	if u := us.byName[name]; u != nil || name == Anonymous {
		return u
	}
	return us.byName[Others]
}

// HighestManage returns the highest right to management that any user has.
func (us *Users) HighestManage() Manage {
	if us == nil {
		return ManageNone
	}
	return us.highest
}

var (
	anybody = &User{Manage: ManageRead, unbounded: true}
	nobody  = &User{}
)

// Rights returns the user whose rights a client of the given name has. It is never nil.
func (us *Users) Rights(name string) *User {
	switch u := us.Find(name); {
	case us.IsOpen():
		return anybody
	case u != nil:
		return u
	}
	return nobody
}

// MayUseEveryAddress reports whether no address is closed to the user, as none is to a router.
func (u *User) MayUseEveryAddress() bool { return u.unbounded || u.permittedAll }
