// Package wire reads and writes AMQP 1.0 bytes: values, frames, performatives
// and the sections ahead of a message's body.
//
// Decoding happens in place. A [Value] is a slice of the input, and a decoded
// struct aliases the input unless its fields are strings. Encoders append to a
// slice that the caller owns. Neither allocates for the frames that carry,
// accept and give credit for messages.
//
// Input comes from peers, so every decoder returns an error where it would
// otherwise read out of bounds, and does work bounded by the input's length.
//
// Section numbers (§) refer to OASIS AMQP Version 1.0.
package wire
