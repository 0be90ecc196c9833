// Package fleet simulates a large mesh with topology = "auto", in synthetic time,
// and measures how soon it converges and what that costs. It consists of tests, as
// only those can use testing/synctest:
//
//	go test ./internal/sim/fleet -run TestFleet -v -fleet.routers=500
//
// Each router has the real core, roster and dialer. The sockets and the handshake are
// stand-ins: bytes take a millisecond over a link, and work takes no time.
// memberlist and the dialer cannot be seeded, so no two runs are quite the same.
package fleet
