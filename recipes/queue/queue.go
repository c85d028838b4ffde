// Package queue is a typed work queue that delivers each item at least once.
//
// A [Consumer] claims an [Item], and then acknowledges or returns it. If the
// consumer dies first, the item goes to another. Items go out first in first
// out, unless they have a priority or a delay.
package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/coding"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// ErrFull says that the queue has reached its maximum length.
var ErrFull = errors.New("the queue is full")

// maxItemBytes leaves room for the paths of a transaction that moves an item.
const maxItemBytes = 224 << 10

// A Queue holds items of type T. It is safe for concurrent use.
type Queue[T any] struct {
	client *coord.Client
	layout layout
	gauge  *gauge
	settings
}

// New returns the queue at path, which should hold nothing else.
func New[T any](c *coord.Client, path string, options ...Option) *Queue[T] {
	return &Queue[T]{client: c, layout: layout(path), gauge: gauges.At(c, path, newGauge), settings: newSettings(options)}
}

// Put adds an item, exactly once. After an error it has not been added, unless
// the error is [coord.ErrOutcomeUnknown].
func (q *Queue[T]) Put(ctx context.Context, value T, options ...PutOption) error {
	return q.fail("put", q.put(ctx, value, options))
}

func (q *Queue[T]) put(ctx context.Context, value T, options []PutOption) error {
	if q.maxLength < 1 {
		return fmt.Errorf("%w: the maximum length is %d, and must be at least 1", coord.ErrConfig, q.maxLength)
	}
	data, err := coding.Encode(q.codec, value)
	if err != nil {
		return err
	}
	if len(data) > maxItemBytes {
		return fmt.Errorf("%w: the item has %d bytes, and the limit is %d", coord.ErrTooLarge, len(data), maxItemBytes)
	}
	if err := q.gauge.admit(ctx, q.maxLength, q.list); err != nil {
		return err
	}
	var t terms
	for _, option := range options {
		option(&t)
	}
	created, err := q.client.Create(ctx, q.layout.item(t.pattern()), data, coord.Sequential)
	q.gauge.record(created.Seq, err)
	return err
}

// Len counts the items that have not been acknowledged, claimed and delayed ones included.
func (q *Queue[T]) Len(ctx context.Context) (int, error) {
	entries, err := q.list(ctx)
	return len(entries), q.fail("list", err)
}

func (q *Queue[T]) list(ctx context.Context) (entries []entry, err error) {
	nodes, err := q.client.List(ctx, q.layout.items(), coord.Names)
	for _, n := range nodes {
		if e, ok := parseEntry(n); ok {
			entries = append(entries, e)
		}
	}
	return entries, err
}

func (q *Queue[T]) fail(op string, err error) error { return fault.Name(op, string(q.layout), err) }
