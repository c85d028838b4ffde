//nolint:errcheck // a deferred Release that fails goes on in the background
package lock_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

func ExampleMutex() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://mutex"))
	defer c.Close()

	m := lock.NewMutex(c, "/locks/billing")
	err := m.Do(ctx, func(ctx context.Context, h *lock.Hold) error {
		// The guard lets this write through only while the lock is held.
		_, err := c.Commit(ctx, h.Guard(), coord.CreateOp("/invoices/1", []byte("paid")))
		return err
	})
	fmt.Println(err)
	// Output: <nil>
}

func ExampleMutex_tryAcquire() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://try"))
	defer c.Close()

	m := lock.NewMutex(c, "/locks/billing")
	h := must(m.Acquire(ctx))
	defer h.Release(ctx)

	_, err := m.TryAcquire(ctx)
	fmt.Println(errors.Is(err, lock.ErrBusy))
	// Output: true
}

func ExampleReentrantMutex() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://reentrant"))
	defer c.Close()

	m := lock.NewReentrantMutex(c, "/locks/ledger")
	check(m.Do(ctx, func(ctx context.Context, outer *lock.Hold) error {
		return m.Do(ctx, func(_ context.Context, inner *lock.Hold) error {
			fmt.Println("same token:", inner.Token() == outer.Token())
			return nil
		})
	}))
	// Output: same token: true
}

func ExampleRWMutex() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://rw"))
	defer c.Close()

	m := lock.NewRWMutex(c, "/locks/index")
	for range 2 {
		h := must(m.Reader().Acquire(ctx))
		defer h.Release(ctx)
	}
	_, err := m.Writer().TryAcquire(ctx)
	fmt.Println(err)
	// Output: acquire "/locks/index": held or awaited by another
}

func ExampleHold_Downgrade() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://downgrade"))
	defer c.Close()

	w := must(lock.NewRWMutex(c, "/locks/index").Writer().Acquire(ctx))
	defer w.Release(ctx)
	r := must(w.Downgrade(ctx))
	defer r.Release(ctx)

	fmt.Println("write hold:", w.Err())
	fmt.Println("read hold:", r.Err())
	// Output:
	// write hold: released: downgraded to a read hold
	// read hold: <nil>
}

func ExampleSemaphore() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://semaphore"))
	defer c.Close()

	gpus := lock.NewSemaphore(c, "/pools/gpus", 4)
	three := must(gpus.Permits(3).Acquire(ctx))
	defer three.Release(ctx)

	_, err := gpus.Permits(2).TryAcquire(ctx)
	fmt.Println("two more:", err == nil)
	_, err = gpus.TryAcquire(ctx)
	fmt.Println("one more:", err == nil)
	// Output:
	// two more: false
	// one more: true
}

func ExampleMulti() {
	ctx := context.Background()
	before, after := must(coord.Open(ctx, "mem://old-cluster")), must(coord.Open(ctx, "mem://new-cluster"))
	defer before.Close()
	defer after.Close()

	both := lock.NewMulti(lock.NewMutex(before, "/locks/billing"), lock.NewMutex(after, "/locks/billing"))
	check(both.Do(ctx, func(_ context.Context, h *lock.Hold) error {
		fmt.Println("locks held:", len(h.Members()))
		return nil
	}))
	// Output: locks held: 2
}

func ExampleContenders() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://contenders"))
	defer c.Close()
	must(lock.NewMutex(c, "/locks/billing", lock.WithLabel("nightly run")).Acquire(ctx))

	for _, who := range must(lock.Contenders(ctx, c, "/locks/billing")) {
		fmt.Println(who.Label, who.Kind, who.Holds)
	}
	// Output: nightly run exclusive true
}

func ExampleRevoke() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://revoke"))
	defer c.Close()
	h := must(lock.NewMutex(c, "/locks/reindex").Acquire(ctx))
	defer h.Release(ctx)

	holder := must(lock.Contenders(ctx, c, "/locks/reindex"))[0]
	check(lock.Revoke(ctx, c, "/locks/reindex", holder.Token))

	select {
	case <-h.Revoked():
		fmt.Println("asked to let go")
	case <-h.Context().Done():
	}
	// Output: asked to let go
}

func ExampleEvict() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://evict"))
	defer c.Close()
	h := must(lock.NewMutex(c, "/locks/stuck").Acquire(ctx))

	check(lock.Evict(ctx, c, "/locks/stuck", h.Token()))

	<-h.Context().Done()
	fmt.Println(context.Cause(h.Context()))
	// Output: node was deleted by someone else
}
