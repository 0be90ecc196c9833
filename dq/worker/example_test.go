package worker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/dq"
	"github.com/signalbox-router/signalbox/dq/worker"
	"github.com/signalbox-router/signalbox/router"
)

func Example() {
	// A program would take its context from signal.NotifyContext, and set Options.URL.
	ctx, options := routerWithTasks("", "cat.png", "dog.png", "notes.txt")

	err := worker.Run(ctx, "jobs", func(_ context.Context, task *worker.Task) error {
		file := string(task.Body())
		switch {
		case !strings.HasSuffix(file, ".png"):
			return worker.Reject(fmt.Errorf("%s is not an image", file))
		case file == "dog.png" && task.Attempt == 1:
			return errors.New("the disk is busy") // it is retried
		}
		fmt.Println("resized", file, "at attempt", task.Attempt)
		return nil
	}, options)
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// resized cat.png at attempt 1
	// resized dog.png at attempt 2
	// the sender sees: notes.txt is not an image
}

func ExampleRunPackages() {
	ctx, options := routerWithTasks(`
		ordered = true
		package_messages = 3
		package_wait = "1m"`, "ann:+10", "ann:-3", "ann:+5")

	err := worker.RunPackages(ctx, "jobs", func(_ context.Context, tasks []*worker.Task) (int, error) {
		fmt.Println("begin")
		for _, task := range tasks {
			fmt.Printf("book %s\n", task.Body())
		}
		_, err := fmt.Println("commit")
		return len(tasks), err
	}, options)
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// begin
	// book ann:+10
	// book ann:-3
	// book ann:+5
	// commit
}

// A short complete time finds a hung worker soon. A long task stays within it by renewing as it makes progress.
func ExampleTask_Renew() {
	ctx, options := routerWithTasks("", "film.mov")
	options.Member = dq.MemberOptions{Tasks: new(4), CompleteTime: new(30 * time.Second)}

	err := worker.Run(ctx, "jobs", func(ctx context.Context, task *worker.Task) error {
		for scene := range 2 {
			fmt.Printf("rendered scene %d of %s\n", scene, task.Body())
			if err := task.Renew(ctx); err != nil {
				return err // another member may have the task by now
			}
		}
		return nil
	}, options)
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// rendered scene 0 of film.mov
	// rendered scene 1 of film.mov
}

// Connect reaches a router in the same process, with no socket.
func ExampleOptions_inMemory() {
	r := must(router.New(router.Config{Listeners: []router.ListenerConfig{}}, &router.Options{LogOutput: io.Discard}))
	defer r.Close()
	connect := func(ctx context.Context) (*amqp.Conn, error) {
		socket, err := r.Dial()
		if err != nil {
			return nil, err
		}
		return amqp.NewConn(ctx, socket, nil)
	}

	ctx, leave := context.WithCancel(context.Background())
	go func() {
		defer leave()
		sendAll(must(connect(ctx)), "hello")
	}()
	err := worker.Run(ctx, "jobs", func(_ context.Context, task *worker.Task) error {
		fmt.Printf("%s\n", task.Body())
		return nil
	}, &worker.Options{Connect: connect, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		fmt.Println(err)
	}
	// Output: hello
}

// routerWithTasks runs a router with a queue on "jobs", and sends it tasks. The context ends when all have an outcome.
func routerWithTasks(queue string, bodies ...string) (context.Context, *worker.Options) {
	text := "listener.listen = '127.0.0.1:0'\n[[address]]\nprefix = 'jobs'\n[address.queue]\n" + queue
	r := must(router.New(must(router.ParseConfig("example.toml", []byte(text))), &router.Options{LogOutput: io.Discard}))
	url := "amqp://" + r.Addrs()[0].String()
	ctx, done := context.WithCancel(context.Background())
	go r.Serve(ctx) //nolint:errcheck // it fails only if it is called twice
	go func() {
		defer done()
		sendAll(must(amqp.Dial(ctx, url, nil)), bodies...)
	}()
	return ctx, &worker.Options{URL: url, Logger: slog.New(slog.DiscardHandler)}
}

// sendAll sends tasks, with what comes before a colon as their key, and prints any rejections once all have an outcome.
func sendAll(conn *amqp.Conn, bodies ...string) {
	defer conn.Close()
	ctx := context.Background()
	sender := must(must(conn.NewSession(ctx, nil)).NewSender(ctx, "jobs", nil))
	var receipts []amqp.SendReceipt
	for _, body := range bodies {
		key, _, _ := strings.Cut(body, ":")
		message := &amqp.Message{Value: body, Properties: &amqp.MessageProperties{GroupID: &key}}
		receipts = append(receipts, must(sender.SendWithReceipt(ctx, message, nil)))
	}
	for _, receipt := range receipts {
		if rejected, ok := must(receipt.Wait(ctx)).(*amqp.StateRejected); ok {
			defer fmt.Println("the sender sees:", rejected.Error.Description)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
