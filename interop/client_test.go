package interop

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A client is one connection to a router. Only its test's goroutine may use it.
type client struct {
	t       *testing.T
	library *library
	driver  driver
	events  chan event
	unread  []event // taken from events while another was awaited
	links   int
}

// maxEvents is more than any scenario causes, so that no driver waits for its test.
const maxEvents = 1 << 13

func (l *library) connect(t *testing.T, r *router) *client {
	t.Helper()
	return l.connectWith(t, connectOptions{Address: r.address})
}

func (l *library) connectWith(t *testing.T, options connectOptions) *client {
	t.Helper()
	c := &client{t: t, library: l, events: make(chan event, maxEvents)}
	c.driver = l.start(t, func(e event) { c.events <- e })
	c.driver.do(command{Verb: doConnect, Connect: options})
	c.await("", onOpened)
	return c
}

// await removes and returns the link's oldest event of one of the kinds.
// It fails as soon as the end of the link or the connection shows that none will come.
func (c *client) await(link string, kinds ...eventKind) event {
	c.t.Helper()
	timeout := time.After(patience)
	for i := 0; ; i++ {
		if i == len(c.unread) {
			select {
			case e := <-c.events:
				c.unread = append(c.unread, e)
			case <-timeout:
				c.t.Fatalf("%s: no %v on link %q; unread: %+v", c.library.name, kinds, link, c.unread[:min(i, 10)])
			}
		}
		switch e := c.unread[i]; {
		case e.Link == link && slices.Contains(kinds, e.Kind):
			c.unread = slices.Delete(c.unread, i, i+1)
			return e
		case e.Kind == onClosed, e.Kind == onDetached && e.Link == link:
			c.t.Fatalf("%s: %s in place of %v on link %q: %+v", c.library.name, e.Kind, kinds, link, e.Error)
		}
	}
}

// awaitClose waits for the connection to end, and returns the router's reason.
func (c *client) awaitClose() amqpError {
	c.t.Helper()
	return c.await("", onClosed).Error
}

// sync returns once the router has seen all that the client could send so far.
// It takes two round trips, since a library may put an attach ahead of other frames.
func (c *client) sync() {
	c.t.Helper()
	c.receiverWith(linkOptions{Dynamic: true}, 0).detach()
}

type link struct {
	*client
	name    string
	address string // as the router's attach gave it
}

func (c *client) startAttach(role verb, options linkOptions) link {
	c.links++
	l := link{client: c, name: fmt.Sprint("link-", c.links)}
	l.do(command{Verb: role, Attach: options})
	return l
}

func (c *client) attach(role verb, options linkOptions) link {
	c.t.Helper()
	l := c.startAttach(role, options)
	l.address = c.await(l.name, onAttached).Address
	return l
}

// refusal attaches a link that the router must refuse, and returns its reason.
func (c *client) refusal(role verb, options linkOptions) amqpError {
	c.t.Helper()
	e := c.await(c.startAttach(role, options).name, onAttached, onDetached)
	require.Equal(c.t, onDetached, e.Kind, "the link must be refused")
	return e.Error
}

func (l link) do(c command) {
	c.Link = l.name
	l.driver.do(c)
}

type sender struct{ link }

func (c *client) sender(address string) sender {
	c.t.Helper()
	return c.senderWith(linkOptions{Address: address})
}

func (c *client) senderWith(options linkOptions) sender {
	c.t.Helper()
	return sender{c.attach(doAttachSender, options)}
}

// send does not wait for credit, nor for outcomes.
func (s sender) send(messages ...message) {
	for _, m := range messages {
		s.do(command{Verb: doSend, Message: m})
	}
}

// outcome waits for the outcome of the only message that lacks one.
func (s sender) outcome() outcome {
	s.t.Helper()
	return s.await(s.name, onOutcome).Outcome
}

// outcomes waits for n outcomes, and returns their gists by message id.
func (s sender) outcomes(n int) map[string]outcome {
	s.t.Helper()
	byID := map[string]outcome{}
	for range n {
		e := s.await(s.name, onOutcome)
		byID[e.ID] = e.Outcome.gist()
	}
	return byID
}

func (s sender) wantAccepted(messages ...message) {
	s.t.Helper()
	require.Equal(s.t, all(messages, accepted), s.outcomes(len(messages)))
}

type receiver struct{ link }

func (c *client) receiver(address string, credit int) receiver {
	c.t.Helper()
	return c.receiverWith(linkOptions{Address: address}, credit)
}

func (c *client) receiverWith(options linkOptions, credit int) receiver {
	c.t.Helper()
	r := receiver{c.attach(doAttachReceiver, options)}
	if credit > 0 {
		r.grant(credit)
	}
	return r
}

func (r receiver) grant(credit int) { r.do(command{Verb: doGrant, Credit: uint32(credit)}) }

func (r receiver) drain() {
	r.t.Helper()
	r.do(command{Verb: doDrain})
	r.await(r.name, onDrained)
}

func (r receiver) detach() {
	r.t.Helper()
	r.do(command{Verb: doDetach})
	require.Zero(r.t, r.await(r.name, onDetached).Error)
}

// receive waits for n messages, and leaves them unsettled.
func (r receiver) receive(n int) []message {
	r.t.Helper()
	messages := make([]message, n)
	for i := range messages {
		messages[i] = r.await(r.name, onMessage).Message
	}
	return messages
}

func (r receiver) settle(m message, o outcome) { r.do(command{Verb: doSettle, ID: m.ID, Outcome: o}) }

// accept waits for n messages, and accepts each as it comes.
func (r receiver) accept(n int) []message {
	r.t.Helper()
	messages := make([]message, n)
	for i := range messages {
		messages[i] = r.receive(1)[0]
		r.settle(messages[i], accepted)
	}
	return messages
}

// numbered returns n messages, whose ids start with prefix and sort in their order.
func numbered(prefix string, n int) []message {
	messages := make([]message, n)
	for i := range messages {
		id := fmt.Sprintf("%s-%04d", prefix, i)
		messages[i] = message{ID: id, Text: "Grüße ✉ " + id}
	}
	return messages
}

// all gives each message the same outcome, in the form of [sender.outcomes].
func all(messages []message, o outcome) map[string]outcome {
	byID := map[string]outcome{}
	for _, m := range messages {
		byID[m.ID] = o
	}
	return byID
}
