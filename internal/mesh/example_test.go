package mesh_test

import (
	"fmt"

	"github.com/signalbox-router/signalbox/internal/mesh"
)

func Example() {
	const paris, london, oslo mesh.Node = 1, 2, 3
	names := map[mesh.Node]string{paris: "Paris", london: "London", oslo: "Oslo"}

	var topology mesh.Topology
	topology.Update(mesh.Advert{Node: paris, Seq: 1, Links: []mesh.Link{{To: london, Cost: 1}, {To: oslo, Cost: 10}}})
	topology.Update(mesh.Advert{Node: london, Seq: 1, Links: []mesh.Link{{To: paris, Cost: 1}, {To: oslo, Cost: 2}}})
	topology.Update(mesh.Advert{Node: oslo, Seq: 1, Links: []mesh.Link{{To: paris, Cost: 10}, {To: london, Cost: 2}}})

	var directory mesh.Directory
	directory.Apply(oslo, mesh.Change{Entry: mesh.Entry{Link: 7, Address: "orders"}})

	show := func() {
		routes := topology.Routes(paris)
		for node := range directory.Lookup("orders") {
			fmt.Printf("to %s by way of %s, at cost %d\n", names[node], names[routes[node].NextHop], routes[node].Cost)
		}
	}
	show()

	// One end's word is enough to take a link out of use.
	topology.Update(mesh.Advert{Node: london, Seq: 2, Links: []mesh.Link{{To: paris, Cost: 1}}})
	show()

	// Output:
	// to Oslo by way of London, at cost 3
	// to Oslo by way of Oslo, at cost 10
}
