// Package dq holds the rules of distributed queues: their settings, who
// schedules ([Election]), and which member gets which task ([Scheduler]).
//
// It knows nothing of AMQP, sockets or goroutines, and reads no clock. A time is
// a [time.Duration] since the Unix epoch, which must never go back.
// To write a worker, see package [github.com/signalbox-router/signalbox/dq/worker].
package dq
