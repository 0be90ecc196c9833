package interop

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/amqpfix"
)

// A goDriver drives go-amqp, within the test's own process.
type goDriver struct {
	t       *testing.T
	ctx     context.Context
	report  func(event)
	running sync.WaitGroup

	socket    net.Conn
	conn      *amqp.Conn
	session   *amqp.Session
	senders   map[string]*goSender
	receivers map[string]*goReceiver
}

type goSender struct {
	*amqp.Sender
	queue chan *amqp.Message
}

type goReceiver struct {
	*amqp.Receiver
	settleSecond bool
	unsettled    sync.Map // *amqp.Message by id
}

func startGoDriver(t *testing.T, report func(event)) driver {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	return &goDriver{t: t, ctx: ctx, report: report, senders: map[string]*goSender{}, receivers: map[string]*goReceiver{}}
}

func (d *goDriver) vanish() { d.socket.Close() }

func (d *goDriver) do(c command) {
	d.t.Helper()
	switch c.Verb {
	case doConnect:
		d.connect(c.Connect)
	case doAttachSender:
		d.attachSender(c.Link, c.Attach)
	case doAttachReceiver:
		d.attachReceiver(c.Link, c.Attach)
	case doSend:
		d.senders[c.Link].queue <- d.encode(c.Message)
	case doGrant:
		require.NoError(d.t, d.receivers[c.Link].IssueCredit(c.Credit))
	case doDrain:
		require.NoError(d.t, d.receivers[c.Link].DrainCredit(d.ctx, nil))
		d.report(event{Kind: onDrained, Link: c.Link})
	case doSettle:
		d.settle(c.Link, c.ID, c.Outcome)
	case doDetach:
		require.NoError(d.t, d.receivers[c.Link].Close(d.ctx))
	}
}

func (d *goDriver) connect(o connectOptions) {
	options := &amqp.ConnOptions{IdleTimeout: time.Duration(o.MaxSilence) * time.Millisecond, SASLType: o.saslType()}
	var layered net.Conn
	var err error
	d.socket, layered = o.dial(d.ctx, d.t)
	d.t.Cleanup(func() {
		d.socket.Close()
		d.running.Wait()
	})
	d.conn, err = amqp.NewConn(d.ctx, layered, options)
	require.NoError(d.t, err)
	d.session, err = d.conn.NewSession(d.ctx, nil)
	require.NoError(d.t, err)
	d.report(event{Kind: onOpened})
	go func() {
		<-d.conn.Done()
		d.running.Wait() // each link reports what it has first
		d.report(event{Kind: onClosed, Error: fromGoError(d.conn.Err())})
	}()
}

func settleModes(o linkOptions) (send *amqp.SenderSettleMode, receive *amqp.ReceiverSettleMode) {
	if o.Presettled {
		send = amqp.SenderSettleModeSettled.Ptr()
	}
	if o.SettleSecond {
		receive = amqp.ReceiverSettleModeSecond.Ptr()
	}
	return send, receive
}

func (d *goDriver) attachSender(name string, o linkOptions) {
	options := &amqp.SenderOptions{Name: name, DynamicAddress: o.Dynamic, Properties: o.Properties}
	options.SettlementMode, options.RequestedReceiverSettleMode = settleModes(o)
	link, err := d.session.NewSender(d.ctx, o.Address, options)
	if err != nil {
		d.report(event{Kind: onDetached, Link: name, Error: fromGoError(err)})
		return
	}
	amqpfix.CloseWith(d.conn, link)
	s := &goSender{link, make(chan *amqp.Message, maxEvents)}
	d.senders[name] = s
	d.report(event{Kind: onAttached, Link: name, Address: s.Address()})
	d.running.Go(func() {
		for {
			select {
			case m := <-s.queue:
				d.send(s, m, o.Presettled)
			case <-d.conn.Done():
				return
			}
		}
	})
}

// send reports a send that fails as an outcome in the state "failed".
func (d *goDriver) send(s *goSender, m *amqp.Message, presettled bool) {
	conclude := func(state amqp.DeliveryState, err error) {
		o := fromGoState(state)
		if err != nil {
			o = outcome{State: "failed", Error: fromGoError(err)}
		}
		d.report(event{Kind: onOutcome, Link: s.LinkName(), ID: text(m.Properties.MessageID), Outcome: o})
	}
	if presettled {
		if err := s.Send(d.ctx, m, nil); err != nil {
			conclude(nil, err)
		}
	} else if receipt, err := s.SendWithReceipt(d.ctx, m, nil); err != nil {
		conclude(nil, err)
	} else {
		d.running.Go(func() { conclude(receipt.Wait(d.ctx)) })
	}
}

func (d *goDriver) attachReceiver(name string, o linkOptions) {
	options := &amqp.ReceiverOptions{Name: name, DynamicAddress: o.Dynamic, Properties: o.Properties, Credit: -1}
	options.RequestedSenderSettleMode, options.SettlementMode = settleModes(o)
	link, err := d.session.NewReceiver(d.ctx, o.Address, options)
	if err != nil {
		d.report(event{Kind: onDetached, Link: name, Error: fromGoError(err)})
		return
	}
	r := &goReceiver{Receiver: link, settleSecond: o.SettleSecond}
	d.receivers[name] = r
	d.report(event{Kind: onAttached, Link: name, Address: r.Address()})
	d.running.Go(func() {
		for {
			m, err := r.Receive(d.ctx, nil)
			if err != nil {
				d.report(event{Kind: onDetached, Link: name, Error: fromGoError(err)})
				return
			}
			r.unsettled.Store(m.Properties.MessageID, m)
			d.report(event{Kind: onMessage, Link: name, Message: fromGoMessage(m)})
		}
	})
}

func (d *goDriver) settle(link, id string, o outcome) {
	r := d.receivers[link]
	stored, _ := r.unsettled.LoadAndDelete(id)
	m := stored.(*amqp.Message)
	var err error
	switch o.State {
	case "accepted":
		err = r.AcceptMessage(d.ctx, m)
	case "released":
		err = r.ReleaseMessage(d.ctx, m)
	case "rejected":
		err = r.RejectMessage(d.ctx, m, toGoError(o.Error))
	default:
		err = r.ModifyMessage(d.ctx, m, toGoModification(o))
	}
	// In mode second, those calls wait for the router's settlement.
	if assert.NoError(d.t, err) && r.settleSecond {
		d.report(event{Kind: onSettled, Link: link, ID: id})
	}
}
