package amqpfix

import (
	"errors"
	"strconv"
	"strings"

	"github.com/Azure/go-amqp"
)

// A LoginFailure is why SASL did not succeed.
type LoginFailure struct {
	// Offered lists the server's mechanisms, if the client's is not among them.
	Offered []string
	// Temporary says that the server could not check the credentials, and may be able to later.
	Temporary bool
	// Reason is what the server added to its outcome, if anything.
	Reason string
}

// The codes of a sasl-outcome that do not blame the client (AMQP 1.0 §5.3.3.6).
const saslSys, saslSysTemp = 2, 4

// FailedLogin finds a failure of SASL in err. Go-amqp v1.7.0 reports those only in words.
func FailedLogin(err error) (LoginFailure, bool) {
	for ; err != nil; err = errors.Unwrap(err) {
		if list, ok := strings.CutPrefix(err.Error(), "no supported auth mechanism (["); ok {
			return LoginFailure{Offered: strings.Fields(strings.TrimSuffix(list, "])"))}, true
		}
		// It says PLAIN whatever the mechanism.
		if rest, ok := strings.CutPrefix(err.Error(), "SASL PLAIN auth failed with code "); ok {
			number, reason, _ := strings.Cut(rest, ": ")
			code, _ := strconv.ParseUint(number, 0, 8)
			return LoginFailure{Temporary: code == saslSys || code == saslSysTemp, Reason: reason}, true
		}
	}
	return LoginFailure{}, false
}

// Denial returns the error with which a server has turned a client away, by SASL or
// otherwise, for who it is. It returns nil for any other error.
func Denial(err error) *amqp.Error {
	if remote, ok := errors.AsType[*amqp.Error](err); ok && remote.Condition == amqp.ErrCondUnauthorizedAccess {
		return remote
	}
	failure, ok := FailedLogin(err)
	if !ok || failure.Temporary {
		return nil
	}
	description := "the server refused the credentials"
	if len(failure.Offered) > 0 {
		description = "the server takes only SASL " + strings.Join(failure.Offered, " or ")
	}
	return &amqp.Error{Condition: amqp.ErrCondUnauthorizedAccess, Description: description}
}
