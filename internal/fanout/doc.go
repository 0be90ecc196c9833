// Package fanout chooses which of an address's receiving links get a message.
//
// A [Set] holds the links. Its caller tells each [Link] when it can take a
// message, and when messages are sent and settled; [Set.Choose] then names a
// link for each copy of the next message, according to a [Mode].
//
// The package reads no clock, starts no goroutine and uses no randomness: the
// same calls give the same choices. Times are durations since any fixed moment
// on the caller's monotonic clock. Nothing here is safe for concurrent use.
//
// Choosing does not allocate, and its cost hardly depends on the number of
// links. The order that a bias needs is built when that bias is first used
// among several links, so unused biases cost neither time nor memory.
package fanout
