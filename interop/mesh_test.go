package interop

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThreeRoutersFromOneSeed(t *testing.T) {
	t.Parallel()
	mesh := privateMesh(t)
	seed := startInterior(t, "A", mesh)
	b, c := startInterior(t, "B", mesh, seed.meshAddress), startInterior(t, "C", mesh, seed.meshAddress)
	wantSendToReachRecv(t, b.router, c.router, "greetings")

	b.awaitRoute(direct("C", 1)) // neither was told of the other
	seed.crash()
	wantSendToReachRecv(t, c.router, b.router, "without-the-seed")
}

func TestChain(t *testing.T) {
	t.Parallel()
	a, _, c := startChain(t, "")
	wantSendToReachRecv(t, a.router, c.router, "there")
	wantSendToReachRecv(t, c.router, a.router, "back")
	a.awaitRoute(route{ID: "C", Reachable: true, Cost: 2, NextHop: "B"})

	goAMQP.connect(t, c.router).receiver("stuck?name=eu-1", 0)
	goAMQP.connect(t, a.router).sender("stuck")
	a.awaitConsumers("stuck", 1)
	assert.Contains(t, a.run("why", "stuck"), `held up: consumer "eu-1" on C has had no credit for `)
	assert.Regexp(t, `\nC +\d+ +\d+ +consumer +stuck +eu-1 `, a.run("stat", "links", "--all"))
}

// The scenarios share a chain and its clients, since starting those takes most of the time.
func TestClientsAcrossRouters(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		a, b, c := startChain(t, singleWork)
		near, middle, far := lib.connect(t, a.router), lib.connect(t, b.router), lib.connect(t, c.router)
		publishAcross(a.router, near, middle, far)
		competeAcross(a.router, near, middle, far)
		keepOrderAcross(a.router, near, middle, far)
		callAcross(near, far)
	})
}

func publishAcross(at *router, publisher *client, subscribers ...*client) {
	news, out := numbered("news", 50), publisher.sender("news")
	var ins []receiver
	for _, subscriber := range subscribers {
		ins = append(ins, subscriber.receiver("news", len(news)))
	}
	at.awaitConsumers("news", len(ins))

	out.send(news...)
	for _, in := range ins {
		assert.Equal(at.t, news, in.accept(len(news)), "each subscriber gets all")
	}
	out.wantAccepted(news...)
}

// competeAcross gives the workers just enough credit between them, so that neither can take the other's share.
// A job that was first meant for the one whose credit runs out may reach the other late.
func competeAcross(at *router, producer, first, second *client) {
	jobs, out := numbered("job", 40), producer.sender("work.jobs?lb-mode=spread")
	firstIn, secondIn := first.receiver("work.jobs", 25), second.receiver("work.jobs", 15)
	at.awaitConsumers("work.jobs", 2)

	out.send(jobs...)
	assert.ElementsMatch(at.t, jobs, slices.Concat(firstIn.accept(25), secondIn.accept(15)), "each job goes to one worker")
	out.wantAccepted(jobs...)
}

// keepOrderAcross has a standby beside the chosen worker, so that no job is ever meant for another.
func keepOrderAcross(at *router, producer, standby, chosen *client) {
	jobs, out := numbered("job", 40), producer.sender("work.sorted?lb-mode=sorted")
	standby.receiver("work.sorted?name=b", len(jobs))
	in := chosen.receiver("work.sorted?name=a", len(jobs))
	at.awaitConsumers("work.sorted", 2)

	out.send(jobs...)
	assert.Equal(at.t, jobs, in.accept(len(jobs)), "in the order sent")
	out.wantAccepted(jobs...)
}

func callAcross(caller, server *client) {
	t := caller.t
	requests, relay := server.receiver("work.calls", 1), server.sender("")
	calls, replies := caller.sender("work.calls"), caller.receiverWith(linkOptions{Dynamic: true}, 1)
	request := message{ID: "request", ReplyTo: replies.address, Text: "ping"}
	calls.send(request)
	require.Equal(t, []message{request}, requests.accept(1))
	calls.wantAccepted(request)

	reply := message{ID: "reply", To: request.ReplyTo, CorrelationID: request.ID, Text: "pong"}
	relay.send(reply)
	assert.Equal(t, []message{reply}, replies.accept(1))
	relay.wantAccepted(reply)

	replies.detach()
	relay.send(message{ID: "late", To: request.ReplyTo, Text: "pong"})
	assert.Equal(t, rejected("signalbox:undelivered"), relay.outcome().gist(), "a dynamic address goes with its link")
}

func TestMisconfiguredRoutersAreRefusedAndTheMeshCarriesOn(t *testing.T) {
	t.Parallel()
	secret := privateMesh(t)
	a := startInterior(t, "A", secret)
	b := startInterior(t, "B", secret, a.meshAddress)
	a.awaitRoute(direct("B", 1))

	stranger := startInterior(t, "C", privateMesh(t), a.meshAddress)
	for _, end := range []interior{a, stranger} {
		end.awaitLog(`msg="mesh link refused".* give both the same secret_file`)
	}
	twin := startInterior(t, "B", secret, a.meshAddress)
	for _, end := range []interior{a, twin} {
		end.awaitLog(`msg="mesh link refused".*another router of the mesh has the id \\"B\\": give each its own`)
	}

	wantSendToReachRecv(t, a.router, b.router, "greetings")
	assert.Regexp(t, `^ID .*\nA .*\nB .*\n$`, a.run("stat", "routers"))
}
