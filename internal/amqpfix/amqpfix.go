// Package amqpfix works around faults of go-amqp.
package amqpfix

import (
	"context"

	"github.com/Azure/go-amqp"
)

// CloseWith closes a sender when its connection has ended. Whoever closes it earlier calls stop.
//
// In go-amqp v1.7.0, a send whose context ends just as its link does waits until the
// sender is closed (Sender.send, on rollback), even after the connection has been.
func CloseWith(conn *amqp.Conn, sender *amqp.Sender) (stop func()) {
	watching, stop := context.WithCancel(context.Background())
	go func() {
		select {
		case <-conn.Done():
			_ = sender.Close(context.Background()) // it only repeats why the link ended
		case <-watching.Done():
		}
	}()
	return stop
}
