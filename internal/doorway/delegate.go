package doorway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// serviceTimeout bounds a service's part in one login, whatever time the listener gives its clients.
	serviceTimeout = 30 * time.Second
	maxChallenges  = 16

	// authorizeCapability asks a service for a client's rights.
	authorizeCapability = "ADDRESS-AUTHZ"
)

var errServiceTimeout = fmt.Errorf("the login was not over within %v", serviceTimeout)

// ErrLoginRefused is in the error for a client whose login was wrong, as opposed to one that could not be checked.
var ErrLoginRefused = errors.New("the login is refused")

// An AuthService is an AMQP server that authenticates clients for the router:
//
//	client ⇄ router ⇄ service   SASL, passed on both ways but for a good outcome
//	         router ⇄ service   open, whose answer has the client's name and rights
//	client ← router             the outcome
type AuthService struct {
	Name       string
	Dialer     *Dialer // whose own login is not used
	Address    string
	Realm      string   // in place of the client's host name, unless it is empty
	Mechanisms []string // nil for all that the service offers
}

// A delegation is one client's login.
type delegation struct {
	*AuthService
	client    net.Conn
	clientErr error // the client's own fault, as opposed to the service's
	waiting   bool  // the client has sent its choice, and has had no outcome
	verdict   Verdict
	outcome   []byte // the service's frame, if it was good
}

// authenticate takes a client from its protocol header to the outcome of SASL.
func (s *AuthService) authenticate(ctx context.Context, client net.Conn) (*Verdict, error) {
	header, err := readHeader(client)
	if err == nil {
		_, err = io.WriteString(client, wire.HeaderSASL) // §2.2: also the layer that we insist on
	}
	if err != nil {
		return nil, err
	}
	if header != wire.HeaderSASL {
		return nil, fmt.Errorf("%w: the listener has an auth_service, so a client must use SASL", ErrLoginRefused)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, serviceTimeout, errServiceTimeout)
	defer cancel()
	d := &delegation{AuthService: s, client: client}
	service, err := s.Dialer.connect(ctx, s.Address, d.run)
	if err != nil {
		return nil, d.fail(err)
	}
	SocketOf(service).Close()
	_, err = client.Write(d.outcome)
	return &d.verdict, err
}

func (d *delegation) fail(err error) error {
	if d.waiting {
		outcome := &wire.SASLOutcome{Code: wire.SASLTemporary}
		if d.clientErr != nil {
			outcome.Code = wire.SASLFailed
		}
		_ = send(d.client, "", wire.FrameSASL, outcome) // it is refused whether it hears or not
	}
	return cmp.Or(d.clientErr, fmt.Errorf("the auth service %q at %s: %w", d.Name, d.Address, err))
}

// blame notes an error, if there is one, as the client's.
func (d *delegation) blame(err error) error {
	d.clientErr = err
	return err
}

func (d *delegation) run(service net.Conn) error {
	init, err := d.negotiate(service)
	if err != nil {
		return err
	}
	init.Hostname = cmp.Or(d.Realm, init.Hostname)
	if err := send(service, "", wire.FrameSASL, &init); err != nil {
		return err
	}
	if err := d.converse(service); err != nil {
		return err
	}
	properties, err := exchangeOpens(service, init.Hostname)
	if err == nil {
		d.verdict, err = readVerdict(&init, properties)
	}
	return err
}

// negotiate returns the client's choice among the service's mechanisms.
func (d *delegation) negotiate(service net.Conn) (init wire.SASLInit, err error) {
	offered, err := greet(service)
	if err != nil {
		return init, err
	}
	usable := slices.DeleteFunc(slices.Clone(offered), func(m string) bool {
		// By EXTERNAL the service would take any client for the router, whose certificate it has seen.
		return strings.EqualFold(m, external) || d.Mechanisms != nil && !slices.Contains(d.Mechanisms, m)
	})
	if len(usable) == 0 {
		return init, fmt.Errorf("it offers the SASL mechanisms %.200q, of which the listener may use none", strings.Join(offered, " "))
	}
	if err := send(d.client, "", wire.FrameSASL, &wire.SASLMechanisms{Mechanisms: usable}); err != nil {
		return init, d.blame(err)
	}
	if err := expect(d.client, wire.FrameSASL, wire.CodeSASLInit, &init); err != nil {
		return init, d.blame(err)
	}
	if d.waiting = true; !slices.Contains(usable, init.Mechanism) {
		return init, d.blame(fmt.Errorf("%w: the SASL mechanism %.40q is not offered", ErrLoginRefused, init.Mechanism))
	}
	return init, nil
}

// converse passes challenges and responses on until the service has an outcome.
func (d *delegation) converse(service net.Conn) error {
	for range maxChallenges {
		f, err := readFrame(service, wire.FrameSASL)
		if err != nil {
			return err
		}
		if f.code != wire.CodeSASLChallenge {
			return d.takeOutcome(f)
		}
		response, err := d.challenge(f)
		if err != nil {
			return d.blame(err)
		}
		if _, err := service.Write(response.whole); err != nil {
			return err
		}
	}
	return fmt.Errorf("it sent %d challenges, and no outcome", maxChallenges)
}

func (d *delegation) challenge(f handshakeFrame) (response handshakeFrame, err error) {
	if _, err = d.client.Write(f.whole); err == nil {
		response, err = readFrame(d.client, wire.FrameSASL)
	}
	if err == nil && response.code != wire.CodeSASLResponse {
		err = fmt.Errorf("%v arrived in place of %v", response.code, wire.CodeSASLResponse)
	}
	return response, err
}

func (d *delegation) takeOutcome(f handshakeFrame) error {
	var outcome wire.SASLOutcome
	switch err := f.decode(wire.CodeSASLOutcome, &outcome); {
	case err != nil:
		return err
	case outcome.Code == wire.SASLFailed:
		return d.blame(fmt.Errorf("%w by the auth service %q", ErrLoginRefused, d.Name))
	case outcome.Code != wire.SASLOK:
		return fmt.Errorf("it could not check the login (SASL code %d)", outcome.Code)
	}
	d.outcome = f.whole
	return nil
}

// exchangeOpens returns the properties of the service's open, and closes the connection again.
func exchangeOpens(service net.Conn, hostname string) (wire.Value, error) {
	open := wire.Open{ContainerID: rand.Text(), Hostname: hostname, MaxFrameSize: maxFrameSize, DesiredCapabilities: []string{authorizeCapability}}
	if err := send(service, wire.HeaderAMQP, wire.FrameAMQP, &open); err != nil {
		return nil, err
	}
	switch header, err := readHeader(service); {
	case err != nil:
		return nil, err
	case header != wire.HeaderAMQP:
		return nil, fmt.Errorf("it sent %q in place of the AMQP header", header)
	}
	if err := expect(service, wire.FrameAMQP, wire.CodeOpen, &open); err != nil {
		return nil, err
	}
	_ = send(service, "", wire.FrameAMQP, &wire.Close{}) // it may have hung up already
	return open.Properties, nil
}
