package management

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// operatorWith is a user "operator", who may send to "back" alone, and a "worker".
func operatorWith(right access.Manage) coretest.Option {
	return coretest.Users(
		coretest.User{Name: "operator", Manage: right, Send: []string{"back"}}, coretest.User{Name: "worker", Receive: []string{"#"}})
}

func TestEachOperationNeedsItsRight(t *testing.T) {
	changes := []string{"LANES", "CLEAR-STOPS", "HOLD", "RESUME", "RETRY", "SKIP", "RELOAD", "DRAIN"}
	for name, c := range map[string]struct {
		users       coretest.Option
		loopback    bool
		read, write bool
	}{
		"none, on loopback":     {operatorWith(access.ManageNone), true, false, false},
		"read, on loopback":     {operatorWith(access.ManageRead), true, true, false},
		"write":                 {operatorWith(access.ManageWrite), false, true, true},
		"configure":             {operatorWith(access.ManageConfigure), false, true, true},
		"no users":              {coretest.Users(), false, true, false},
		"no users, on loopback": {coretest.Users(), true, true, true},
	} {
		r := coretest.New(t, c.users)
		for _, op := range operations {
			acted := false
			node := Node{Do: r.Do, Drain: func() { acted = true }, Reload: func() error { acted = true; return nil }}
			request := encodeRequest(t, "id", props{"operation": op.name}, nil)
			reply, fault := Handle(core.Request{Message: request, From: core.Requester{User: "operator", Loopback: c.loopback}}, node)
			require.Nil(t, fault)
			permitted := c.write || c.read && !slices.Contains(changes, op.name)
			assert.Equal(t, permitted, decode(t, reply.Message).ApplicationProperties["statusCode"] != int32(403), "%s: %s", name, op.name)
			assert.Equal(t, permitted && (op.name == "RELOAD" || op.name == "DRAIN"), acted, "%s: %s", name, op.name)
		}
	}
}

// An answerer does for a router what its owner does with requests.
type answerer struct{ *coretest.Router }

func (answerer) Deadline() (time.Time, bool) { return time.Time{}, false }

func (a answerer) Step() (moved bool) {
	request, ok := a.Core.NextRequest()
	if !ok {
		return false
	}
	switch reply, fault := Handle(request, Node{Do: a.Do}); {
	case fault != nil:
		a.Core.Reject(request, fault, a.Now())
	case reply.Forward != nil && a.Core.Forward(request, reply.Router, reply.Forward, a.Now()):
	default:
		a.Core.Answer(request, reply.To, reply.Message, a.Now())
	}
	return true
}

// answeringPair returns two joined routers, of which the second schedules the queue of "jobs".
func answeringPair(t *testing.T, first, second access.Manage) (near, far *coretest.Router) {
	t.Helper()
	w, rule := coretest.NewWorld(t), jobsQueue(ordered(0, dq.Park))
	near, far = w.NewRouter(coretest.Interior(), rule, operatorWith(first)), w.NewRouter(coretest.Interior(), rule, operatorWith(second))
	w.Add(answerer{near})
	w.Add(answerer{far})
	w.Join(near, far)
	far.As("worker").Consumer("jobs")
	w.Converge()
	return near, far
}

func TestReplyGoesOnlyWhereTheRequesterMaySend(t *testing.T) {
	near, far := answeringPair(t, access.ManageWrite, access.ManageWrite)
	worker, s := near.As("worker"), near.As("operator")
	permitted, secret := worker.Consumer("back").Credit(100), worker.Consumer("secret").Credit(100)
	dynamic := worker.Consumer("", coretest.Dynamic()).Credit(100)
	near.Converge()
	for _, node := range []string{"$management", "_topo/0/R2/$management"} {
		link := s.Sender(node)
		for _, form := range []string{"%s", "/%s", "amqp:/%s", "amqp://back/%s", "%s."} {
			hold := coretest.Message{ReplyTo: fmt.Sprintf(form, "secret"), ApplicationProperties: holdAll}
			link.SendMessage(hold).WantRejected("the operator may not send there", wire.UnauthorizedAccess)
			for _, c := range []*coretest.Consumer{permitted, dynamic} {
				link.SendMessage(coretest.Message{ReplyTo: fmt.Sprintf(form, c.Address()), ApplicationProperties: props{"operation": "GET-TYPES"}})
				c.WantAny("the operator may send there")
			}
		}
	}
	secret.WantIdle("no reply went there")
	assert.Empty(t, far.Queue("jobs", "").KeyList, "a request that cannot be answered changes nothing")
}

func TestForwardedCommandNeedsTheRightOnBothRouters(t *testing.T) {
	for _, c := range []struct {
		near, far access.Manage
		code      int32
	}{
		{access.ManageWrite, access.ManageWrite, 200},
		{access.ManageRead, access.ManageWrite, 403},
		{access.ManageWrite, access.ManageRead, 403},
		{access.ManageWrite, access.ManageNone, 403},
	} {
		t.Run(fmt.Sprint(c.near, " and ", c.far), func(t *testing.T) {
			near, far := answeringPair(t, c.near, c.far)
			s := near.As("operator")
			replies := s.Consumer("", coretest.Dynamic()).Credit(1)
			s.Sender("$management").SendMessage(coretest.Message{ReplyTo: replies.Address(), ApplicationProperties: holdAll})
			assert.Equal(t, c.code, replies.WantAny("its request was accepted").Message().ApplicationProperties["statusCode"])
			assert.Equal(t, c.code == 200, len(far.Queue("jobs", "").KeyList) == 1, "whether keys are held")
		})
	}
}

func TestForwardedCommandDoesNothingWhereItsUserMayNotManage(t *testing.T) {
	near, far := answeringPair(t, access.ManageWrite, access.ManageNone)
	near.As("operator").Sender("$management").SendMessage(coretest.Message{ApplicationProperties: holdAll})
	assert.Equal(t, uint64(1), far.Core.Metrics().Denials)
	assert.Empty(t, far.Queue("jobs", "").KeyList)
}

func TestRequestMayNest64Deep(t *testing.T) {
	do := routerWith(t, "app")
	handle := func(depth int) *wire.Error {
		var body any
		for range depth {
			body = []any{body}
		}
		request, err := (&amqp.Message{Value: body}).MarshalBinary()
		require.NoError(t, err)
		_, fault := Handle(core.Request{Message: request, From: loopback}, Node{Do: do})
		return fault
	}
	assert.Nil(t, handle(64))
	assert.ErrorContains(t, handle(65), "more than 64 deep")
}
