//go:build !unix

package logbook

import "errors"

const nonBlocking = 0

// Syslog fails, as this system has none.
func Syslog() (Sink, error) { return nil, errors.New("this system has no syslog; log to a file") }
