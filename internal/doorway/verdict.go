package doorway

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const maxUserLength = 1024

// A Verdict is what an [AuthService] says of a client that it has authenticated.
type Verdict struct {
	User, Mechanism string

	// Restricted says that the client may use only the addresses in Send and
	// Receive, where a final "*" stands for any rest.
	Restricted    bool
	Send, Receive []string
}

// readVerdict takes the client's accepted login, and the properties of the service's open.
func readVerdict(init *wire.SASLInit, properties wire.Value) (Verdict, error) {
	identity, err := properties.Lookup("authenticated-identity")
	if err != nil {
		return Verdict{}, fmt.Errorf("the properties of its open: %w", err)
	}
	v := Verdict{User: claimedUser(init), Mechanism: init.Mechanism}
	if !identity.IsNull() {
		v.User = subjectOf(identity)
	}
	if v.User == "" || len(v.User) > maxUserLength || !utf8.ValidString(v.User) {
		return Verdict{}, fmt.Errorf("its open needs an authenticated-identity whose sub is a name of at most %d bytes", maxUserLength)
	}
	if refused, _ := properties.Lookup("amqp:connection-establishment-failed"); !refused.IsNull() {
		return Verdict{}, errors.New("it refused the connection after the login")
	}
	rights, err := properties.Lookup("address-authz")
	if err == nil && !rights.IsNull() {
		err = v.restrict(rights)
	}
	if err != nil {
		return Verdict{}, fmt.Errorf("address-authz in its open: %w", err)
	}
	return v, nil
}

// subjectOf reads a name, or a map that has one under "sub".
func subjectOf(identity wire.Value) string {
	if _, isName := identity.Text(); !isName {
		identity, _ = identity.Lookup("sub") // anything but a map names nobody
	}
	name, _ := identity.Text()
	return string(name)
}

var scramEscapes = strings.NewReplacer("=2C", ",", "=3D", "=")

// claimedUser returns the name that a client logged in with, if its mechanism shows that.
func claimedUser(init *wire.SASLInit) string {
	switch m := init.Mechanism; {
	case m == anonymous:
		return access.Anonymous
	case m == plain: // RFC 4616 §2
		if fields := bytes.Split(init.Response, []byte{0}); len(fields) == 3 {
			return string(fields[1])
		}
	case strings.HasPrefix(m, "SCRAM-"): // RFC 5802 §7
		if fields := strings.Split(string(init.Response), ","); len(fields) > 2 && strings.HasPrefix(fields[2], "n=") {
			return scramEscapes.Replace(fields[2][len("n="):])
		}
	}
	return ""
}

// restrict reads a map from addresses to lists of rights.
func (v *Verdict) restrict(rights wire.Value) error {
	v.Restricted = true
	entries := rights.Map()
	for entries.More() {
		address, isText := entries.Next().Text()
		granted, err := entries.Next().Texts()
		if err != nil || !isText {
			return errors.New("it must map addresses to lists of strings")
		}
		if slices.Contains(granted, "send") {
			v.Send = append(v.Send, string(address))
		}
		if slices.Contains(granted, "recv") {
			v.Receive = append(v.Receive, string(address))
		}
	}
	return entries.Err()
}
