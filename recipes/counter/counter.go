// Package counter has numbers and values that many processes change atomically:
// a [Counter], a typed [Value], and [IDs] that never repeat.
//
// A change is applied exactly once if it returns nil. After an error it has not
// been applied, unless the error is [coord.ErrOutcomeUnknown].
package counter

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// ErrOverflow says that a sum does not fit in an int64. The counter is unchanged.
var ErrOverflow = errors.New("overflow")

// errMismatch turns down a compare-and-set.
var errMismatch = errors.New("mismatch")

// A Counter is a shared int64 that starts at zero. It is safe for concurrent
// use, and concurrent changes through one client share a write.
type Counter struct {
	client *coord.Client
	cell   *cell
}

// New returns the counter at path.
func New(c *coord.Client, path string) *Counter {
	return &Counter{client: c, cell: cellAt(c, path)}
}

// Get returns the current value.
func (c *Counter) Get(ctx context.Context) (int64, error) {
	now, err := load(ctx, c.client, c.cell.path)
	if err != nil {
		return 0, fault.Name("get", c.cell.path, err)
	}
	n, err := decode(now.data)
	return n, fault.Name("get", c.cell.path, err)
}

// Add adds delta, which may be negative, and returns the sum.
func (c *Counter) Add(ctx context.Context, delta int64) (int64, error) {
	return c.change(ctx, "add", func(n int64) (int64, error) {
		if sum := n + delta; sum < n == (delta < 0) {
			return sum, nil
		}
		return 0, fmt.Errorf("%w: %d%+d", ErrOverflow, n, delta)
	})
}

// Set replaces the value.
func (c *Counter) Set(ctx context.Context, value int64) error {
	_, err := c.change(ctx, "set", func(int64) (int64, error) { return value, nil })
	return err
}

// CompareAndSet replaces the value if it equals old, and reports whether it did.
func (c *Counter) CompareAndSet(ctx context.Context, old, value int64) (bool, error) {
	_, err := c.change(ctx, "compare and set", func(n int64) (int64, error) {
		if n != old {
			return 0, errMismatch
		}
		return value, nil
	})
	if errors.Is(err, errMismatch) {
		return false, nil
	}
	return err == nil, err
}

func (c *Counter) change(ctx context.Context, op string, next func(int64) (int64, error)) (int64, error) {
	data, err := c.cell.submit(ctx, c.client, func(data []byte) ([]byte, error) {
		n, err := decode(data)
		if err == nil {
			n, err = next(n)
		}
		return binary.BigEndian.AppendUint64(nil, uint64(n)), err
	})
	if err != nil {
		return 0, fault.Name(op, c.cell.path, err)
	}
	return decode(data)
}

// decode reads what Curator's DistributedAtomicLong stores.
func decode(data []byte) (int64, error) {
	switch len(data) {
	case 0:
		return 0, nil
	case 8:
		return int64(binary.BigEndian.Uint64(data)), nil
	}
	return 0, fmt.Errorf("%w: a counter has 8 bytes, and this node has %d", codec.ErrMalformed, len(data))
}
