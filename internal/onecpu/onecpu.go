// Package onecpu has the tests that import it run on one processor.
//
// In Go 1.26, all timers of a testing/synctest bubble share one context of the race detector,
// which can crash when two goroutines find theirs due at once. It finds races on one processor too.
package onecpu

import "runtime"

func init() { runtime.GOMAXPROCS(1) }
