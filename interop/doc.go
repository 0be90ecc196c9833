// Package interop holds black-box tests: the built binary, on loopback
// sockets, against go-amqp, Qpid Proton (Python) and rhea (Node.js).
//
// Each scenario is written once, against a client that any of the three
// libraries can stand behind. A driver turns the client's commands into calls of
// its library, and the library's callbacks into events; protocol_test.go defines
// both. The drivers of Proton and rhea are scripts that speak them as JSON lines.
//
// "make test" installs Proton and rhea. The tests of one that is missing are
// skipped, unless the environment variable CI is set: then they fail.
package interop
