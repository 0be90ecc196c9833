// Command sender sends ten tasks to "jobs", without waiting for one outcome before the next task.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/Azure/go-amqp"
)

func main() {
	ctx := context.Background()
	conn := must(amqp.Dial(ctx, "amqp://127.0.0.1:5672", nil))
	defer conn.Close()
	sender := must(must(conn.NewSession(ctx, nil)).NewSender(ctx, "jobs", nil))

	var receipts []amqp.SendReceipt
	for i := range 10 {
		receipts = append(receipts, must(sender.SendWithReceipt(ctx, &amqp.Message{Value: fmt.Sprintf("%d.png", i)}, nil)))
	}
	completed := 0
	for _, receipt := range receipts {
		switch state := must(receipt.Wait(ctx)).(type) {
		case *amqp.StateAccepted:
			completed++
		case *amqp.StateRejected:
			if state.Error != nil {
				fmt.Println("failed:", state.Error.Description)
			}
		}
	}
	fmt.Println(completed, "of 10 completed")
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
