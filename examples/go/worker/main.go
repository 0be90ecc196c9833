// Command worker takes tasks from "jobs", four at a time.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/Azure/go-amqp"
)

func main() {
	ctx := context.Background()
	conn := must(amqp.Dial(ctx, "amqp://127.0.0.1:5672", nil))
	session := must(conn.NewSession(ctx, nil))
	member := must(session.NewReceiver(ctx, "jobs?queue=default&tasks=4", &amqp.ReceiverOptions{Credit: 4}))
	for {
		task := must(member.Receive(ctx, nil))
		go func() {
			if err := resize(ctx, member, task); err != nil {
				log.Fatal(err)
			}
		}()
	}
}

func resize(ctx context.Context, member *amqp.Receiver, task *amqp.Message) error {
	file, _ := task.Value.(string)
	if !strings.HasSuffix(file, ".png") {
		return member.RejectMessage(ctx, task, &amqp.Error{Condition: "app:bad-file", Description: file + " is not an image"})
	}
	fmt.Println("resized", file)
	return member.AcceptMessage(ctx, task)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
