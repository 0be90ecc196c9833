package router

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/password"
	"github.com/signalbox-router/signalbox/internal/spell"
)

const (
	userPlaceholder = "{user}"

	defaultUserMaxConnections = 100
)

// A UserConfig says who a user is, and what the user may do.
type UserConfig struct {
	// Name is given with a password, or is the common name of a certificate's
	// subject. The user "anonymous" stands for clients that did not authenticate,
	// and the user "*" for those whose certificate has a name that no other user has.
	Name string `toml:"name"`

	// PasswordHash is a bcrypt hash, as "signalbox passwd" prints. A user who
	// has only a certificate has none.
	PasswordHash Secret `toml:"password_hash,secret" mistaken:"password passwd pass pwd secret hash" advice:"It takes the hash that \"signalbox passwd\" prints"`

	// Send and Receive are patterns of the addresses that the user may send to
	// and receive from. "{user}" stands for Name. The default is no address.
	Send    []string `toml:"send"`
	Receive []string `toml:"receive"`

	// Manage is [ManageNone] by default.
	Manage ManageRight `toml:"manage"`

	// MaxConnections bounds the user's connections to this router. The default is 100.
	MaxConnections int `toml:"max_connections"`
}

// A ManageRight is what a user may do through management.
type ManageRight string

// The management rights. Each includes those before it.
const (
	ManageNone      ManageRight = "none"
	ManageRead      ManageRight = "read"      // see the router's state, its events and its latest log records
	ManageWrite     ManageRight = "write"     // also operate queues, reload, drain, and change routing and policy
	ManageConfigure ManageRight = "configure" // also make the changes that open sockets or files as the router
)

func (m ManageRight) resolve(s setting, fallback ManageRight) ManageRight {
	return word(s, m, fallback, ManageNone, ManageRead, ManageWrite, ManageConfigure)
}

func resolveUsers(s setting, users []UserConfig) []UserConfig {
	var effective []UserConfig
	taken := make(map[string]setting, len(users))
	for i, user := range users {
		effective = append(effective, user.resolve(s.index(i)))
		name := s.index(i).field("name")
		if first, twice := taken[user.Name]; twice {
			name.errorf("there is a user %s already, %s; merge the two", spell.Quote(user.Name), first.place())
		} else {
			taken[user.Name] = name
		}
	}
	slices.SortFunc(effective, func(a, b UserConfig) int { return strings.Compare(a.Name, b.Name) })
	return effective
}

func (u UserConfig) resolve(s setting) UserConfig {
	return UserConfig{
		Name:           resolveUserName(s.field("name"), u.Name),
		PasswordHash:   u.resolvePasswordHash(s.field("password_hash")),
		Send:           set(s.field("send"), u.Send, parsePermission),
		Receive:        set(s.field("receive"), u.Receive, parsePermission),
		Manage:         u.Manage.resolve(s.field("manage"), ManageNone),
		MaxConnections: count(s.field("max_connections"), u.MaxConnections, defaultUserMaxConnections, math.MaxInt32),
	}
}

func resolveUserName(s setting, name string) string {
	switch err := checkName(name); {
	case name == "":
		s.errorf(`must be set; the user "anonymous" stands for clients that did not authenticate`)
	case err != nil:
		s.errorf("%v", err)
	case strings.ContainsRune(name, 0):
		s.errorf("%s holds a zero byte, which SASL cannot carry", spell.Quote(name))
	case name != access.Anonymous && strings.EqualFold(name, access.Anonymous):
		s.errorf(`letter case matters in a name: write "anonymous" for clients that did not authenticate, or choose another name`)
	}
	return name
}

// resolvePasswordHash never quotes the value, which may be a password put there by mistake.
func (u UserConfig) resolvePasswordHash(s setting) Secret {
	hash := strings.TrimSpace(string(u.PasswordHash)) // a variable filled from a file ends in a newline
	switch {
	case !given(s, u.PasswordHash):
	case u.Name == access.Anonymous:
		s.errorf(`the user "anonymous" stands for clients that did not authenticate, so it has no password`)
	case u.Name == access.Others:
		s.errorf(`the user "*" stands for the names that no other user has, so it has no password`)
	case hash == "":
		s.errorf(`is empty; write what "signalbox passwd" prints, or leave the key out for a user with a certificate`)
	default:
		if err := password.Validate(hash); err != nil {
			s.errorf("%v", err)
		}
	}
	return Secret(hash)
}

// parsePermission returns the normal form of a pattern in send or receive.
func parsePermission(text string) (string, error) {
	pattern, err := normalPattern(text, addr.ParsePattern)
	if err != nil {
		return "", err
	}
	if strings.ContainsAny(strings.ReplaceAll(pattern, userPlaceholder, "-"), "{}") {
		return "", fmt.Errorf("%s has an unknown placeholder; the only one is %q", spell.Quote(text), userPlaceholder)
	}
	return pattern, nil
}
