package queue_test

import (
	"context"
	"fmt"
	"time"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/queue"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleQueue() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://queue"))
	defer c.Close()

	mail := queue.New[string](c, "/queues/mail")
	fmt.Println(mail.Put(ctx, "newsletter"), mail.Put(ctx, "password reset", queue.WithPriority(-1)))

	consumer := must(mail.Consume(ctx))
	defer consumer.Close()
	for range 2 {
		item := must(consumer.Take(ctx))
		fmt.Println(item.Value, item.Ack(ctx))
	}
	// Output:
	// <nil> <nil>
	// password reset <nil>
	// newsletter <nil>
}

func ExampleConsumer_Run() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	c := must(coord.Open(ctx, "mem://run"))
	defer c.Close()

	mail := queue.New[string](c, "/queues/mail")
	if err := mail.Put(ctx, "welcome"); err != nil {
		panic(err)
	}
	consumer := must(mail.Consume(ctx))
	defer consumer.Close()
	fmt.Println(consumer.Run(ctx, func(_ context.Context, subject string) error {
		fmt.Println("sending", subject)
		stop()
		return nil
	}))
	// Output:
	// sending welcome
	// consume "/queues/mail": context canceled
}

func ExampleItem_Postpone() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://postpone"))
	defer c.Close()

	mail := queue.New[string](c, "/queues/mail")
	fmt.Println(mail.Put(ctx, "reminder", queue.WithDelay(time.Hour)), mail.Put(ctx, "receipt"))

	consumer := must(mail.Consume(ctx))
	defer consumer.Close()
	item := must(consumer.Take(ctx))
	fmt.Println(item.Value, item.Postpone(ctx, 10*time.Millisecond))

	item = must(consumer.Take(ctx)) // the reminder is not yet due
	fmt.Println(item.Value, item.Ack(ctx), must(mail.Len(ctx)))
	// Output:
	// <nil> <nil>
	// receipt <nil>
	// receipt <nil> 1
}
