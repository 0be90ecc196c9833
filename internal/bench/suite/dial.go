package main

import (
	"context"

	"github.com/Azure/go-amqp"
)

func dial(ctx context.Context, hostPort string) (*amqp.Conn, error) {
	return amqp.Dial(ctx, "amqp://"+hostPort, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
}

func connect(ctx context.Context, hostPort string) (*amqp.Conn, *amqp.Session, error) {
	conn, err := dial(ctx, hostPort)
	if err != nil {
		return nil, nil, err
	}
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	return conn, session, nil
}
