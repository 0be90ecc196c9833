package agent

import (
	"fmt"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDeliveriesAreCounted(t *testing.T) {
	g := startRig(t, `
		router = { id = "A", labels = { workerThreads = "2", metadata = "rack 7" } }
		address = [{ prefix = "jobs", fanout = "single", bias = "balanced", priority = 7 }]`)
	session := g.connect(&amqp.ConnOptions{ContainerID: "worker"})
	receiver, sender := g.receiver(session, "jobs"), g.sender(session, "jobs")
	assert.Nil(t, g.where("connection", "container", "worker")[0]["lastDlvSeconds"])

	require.NoError(t, sender.Send(t.Context(), amqp.NewMessage(nil), &amqp.SendOptions{Settled: true}))
	receipt, err := sender.SendWithReceipt(t.Context(), amqp.NewMessage(nil), nil)
	require.NoError(t, err)
	for range 2 {
		m, err := receiver.Receive(t.Context(), nil)
		require.NoError(t, err)
		require.NoError(t, receiver.AcceptMessage(t.Context(), m))
	}
	_, err = receipt.Wait(t.Context())
	require.NoError(t, err)

	assertHas(t, g.query("router", nil)[0], props{
		"name": "A", "mode": "standalone", "workerThreads": 2, "metadata": "rack 7", "nodeCount": 0, "linkCount": 4,
		"defaultDistribution":  "multicast",
		"presettledDeliveries": 1, "acceptedDeliveries": 1,
		"deliveriesIngress": 2 + 2, "deliveriesEgress": 2 + 1, // with two requests, and one reply
	})
	assertHas(t, g.must(200, props{"operation": "READ", "type": "router.address", "name": "M0jobs"}, nil), props{
		"distribution": "balanced", "priority": 7, "subscriberCount": 1, "remoteCount": 0, "deliveriesIngress": 2, "deliveriesEgress": 2,
	})
	conn := g.where("connection", "container", "worker")[0]
	assert.NotNil(t, conn["lastDlvSeconds"])
	links := g.where("router.link", "owningAddr", "M0jobs")
	require.Len(t, links, 2)
	for i, dir := range []string{"out", "in"} {
		assertHas(t, links[i], props{
			"linkDir": dir, "connectionId": conn["identity"], "deliveryCount": 2, "presettledCount": 1, "acceptedCount": 1, "unsettledCount": 0,
		})
	}
}

func TestAddressesHaveKeysByClass(t *testing.T) {
	g := startRig(t, asDispatch+`address = [{ prefix = "staged", receive_phase = 1 }, { prefix = "backed", fallback = true }]`)
	session := g.connect(nil)
	for _, source := range []string{"staged", "backed?fallback=true", "_local/here"} {
		g.receiver(session, source)
	}
	for _, key := range []string{"M1staged", "MFbacked", "Lhere"} {
		assert.Len(t, g.where("router.link", "owningAddr", key), 1, key)
		require.Len(t, g.where("router.address", "key", key), 1, key)
		assertHas(t, g.must(200, props{"operation": "READ", "type": "router.address", "identity": key}, nil), props{"subscriberCount": 1})
	}
	assertHas(t, g.where("router.address", "key", "L$management")[0], props{"inProcess": 1})
}

func TestManagerClosesAConnection(t *testing.T) {
	g := startRig(t, "")
	session := g.connect(&amqp.ConnOptions{
		ContainerID: "rogue", SASLType: amqp.SASLTypeAnonymous(), Properties: props{"pid": int32(7), "token": []byte("ab")},
	})
	receiver := g.receiver(session, "x")
	assertHas(t, g.where("connection", "container", "manager")[0], props{"isAuthenticated": false, "sasl": nil, "properties": props{}})
	rogue := g.where("connection", "container", "rogue")[0]
	assertHas(t, rogue, props{
		"role": "normal", "dir": "in", "isAuthenticated": true, "sasl": "ANONYMOUS", "isEncrypted": false, "tenant": nil,
		"properties": props{"pid": 7, "token": "ab"},
	})

	update := props{"operation": "UPDATE", "type": "connection", "identity": rogue["identity"]}
	assertHas(t, g.must(200, update, rogue), props{"adminStatus": "enabled"})
	assertHas(t, g.must(200, update, props{"adminStatus": "deleted"}), props{"adminStatus": "deleted"})
	_, err := receiver.Receive(t.Context(), nil)
	var closed *amqp.ConnError
	require.ErrorAs(t, err, &closed)
	assert.Equal(t, amqp.ErrCondConnectionForced, closed.RemoteErr.Condition)
	assert.Empty(t, g.where("connection", "container", "rogue"))
}

// startMeshRig starts a router that links to another, unless that is nil.
func startMeshRig(t *testing.T, id string, isEdge bool, to *rig) *rig {
	t.Helper()
	toml := fmt.Sprintf("router = { id = %q }\n[mesh]\ninsecure = true\nlink_timeout = \"1m\"\ntopology = \"explicit\"\n", id)
	if isEdge {
		toml += "role = \"edge\"\n"
	} else {
		toml += "listen = \"127.0.0.1:0\"\n"
	}
	if to != nil {
		toml += fmt.Sprintf("link = [{ to = %q }]", to.router.MeshAddr())
	}
	return startRig(t, toml)
}

func TestMeshIsShownAsInteriorsWithTheirEdges(t *testing.T) {
	a := startMeshRig(t, "A", false, nil)
	b := startMeshRig(t, "B", false, a)
	c := startMeshRig(t, "C", false, b)
	edge := startMeshRig(t, "E", true, c)

	a.await("router.node", props{"id": "C", "nextHop": "B", "cost": 2, "linkState": []string{"B"}, "address": "amqp:/_topo/0/C"})
	toB := a.await("connection", props{"role": "inter-router", "container": "B", "dir": "in"})
	assert.Equal(t, toB["identity"], fmt.Sprint(a.await("router.node", props{"id": "B", "nextHop": nil})["routerLink"]))
	a.await("router.node", props{"id": "A", "nextHop": "(self)"})
	b.await("connection", props{"container": "A", "dir": "out", "host": a.router.MeshAddr().String()})
	assert.Equal(t, []any{"amqp:/_topo/0/A/$management", "amqp:/_topo/0/B/$management", "amqp:/_topo/0/C/$management"},
		a.call(props{"operation": "GET-MGMT-NODES"}, nil).body)
	assert.Equal(t, 403, a.call(props{"operation": "UPDATE", "type": "connection", "identity": toB["identity"]}, props{"adminStatus": "deleted"}).code)

	atEdge := edge.connect(nil)
	first, second := edge.receiver(atEdge, "far"), edge.receiver(atEdge, "far")
	c.await("router.address", props{"name": "HE", "subscriberCount": 1})
	c.await("router.address", props{"name": "M0far", "subscriberCount": 1, "remoteCount": 0})
	a.await("router.address", props{"name": "M0far", "subscriberCount": 0, "remoteCount": 1, "remoteHostRouters": []string{"C"}})

	a.receiver(a.connect(nil), "near")
	sender := edge.sender(atEdge, "near")
	edge.await("router.address", props{"name": "M0near", "subscriberCount": 1})
	require.NoError(t, sender.Send(t.Context(), amqp.NewMessage(nil), &amqp.SendOptions{Settled: true}))
	edge.await("router.address", props{"name": "M0near", "deliveriesTransit": 1, "deliveriesEgress": 0})
	assert.Empty(t, edge.query("router.node", nil))

	require.NoError(t, first.Close(t.Context()))
	require.NoError(t, second.Close(t.Context()))
	edge.receiver(atEdge, "later") // the directory tells of changes in their order
	a.await("router.address", props{"name": "M0later"})
	assert.Empty(t, a.where("router.address", "name", "M0far"))
}
