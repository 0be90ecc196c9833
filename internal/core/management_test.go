package core

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRequesterIsOnLoopbackOnlyIfItsAddressSaysSo(t *testing.T) {
	pipe, _ := net.Pipe()
	for remote, want := range map[string]bool{
		"127.0.0.1:5": true, "127.8.9.1:5": true, "[::1]:5": true, "[::ffff:127.0.0.1]:5": true, pipe.RemoteAddr().String(): true,
		"192.0.2.1:5": false, "[2001:db8::1]:5": false, "0.0.0.0:5": false, "localhost:5": false, "": false,
	} {
		assert.Equal(t, want, isLoopback(remote), remote)
	}
}
