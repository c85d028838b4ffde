package counter

import (
	"bytes"
	"context"
	"errors"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/internal/coding"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// A Value is a shared value that starts as the zero T. It is safe for concurrent use.
type Value[T any] struct {
	client *coord.Client
	cell   *cell
	codec  codec.Codec
}

// A ValueOption configures a [Value].
type ValueOption func(*valueSettings)

type valueSettings struct{ codec codec.Codec }

// WithCodec stores the value with c instead of as JSON.
func WithCodec(c codec.Codec) ValueOption {
	return func(s *valueSettings) { s.codec = c }
}

// NewValue returns the value at path.
func NewValue[T any](c *coord.Client, path string, options ...ValueOption) *Value[T] {
	s := valueSettings{codec: codec.JSON()}
	for _, option := range options {
		option(&s)
	}
	return &Value[T]{client: c, cell: cellAt(c, path), codec: s.codec}
}

// Get returns the current value.
func (v *Value[T]) Get(ctx context.Context) (value T, err error) {
	now, err := load(ctx, v.client, v.cell.path)
	if err == nil {
		value, err = v.decode(now.data)
	}
	return value, fault.Name("get", v.cell.path, err)
}

// Set replaces the value.
func (v *Value[T]) Set(ctx context.Context, value T) error {
	_, err := v.update(ctx, func(T) (T, error) { return value, nil })
	return fault.Name("set", v.cell.path, err)
}

// Update replaces the value with what change makes of it, and returns that. An
// error from change leaves the value as it is, and is returned.
//
// If someone else writes first, change is called again, so it should do nothing
// but compute. It must not update the same value.
func (v *Value[T]) Update(ctx context.Context, change func(T) (T, error)) (T, error) {
	value, err := v.update(ctx, change)
	return value, fault.Name("update", v.cell.path, err)
}

func (v *Value[T]) update(ctx context.Context, change func(T) (T, error)) (zero T, _ error) {
	// Goroutines that raced would only undo each other's work.
	select {
	case v.cell.updating <- struct{}{}:
		defer func() { <-v.cell.updating }()
	case <-ctx.Done():
		return zero, ctxs.Ended(ctx)
	}
	current, err := v.cell.submit(ctx, v.client, func([]byte) ([]byte, error) { return nil, errMismatch })
	for errors.Is(err, errMismatch) {
		value, data, failed := v.next(current, change)
		if failed != nil {
			return zero, failed
		}
		if current, err = v.cell.submit(ctx, v.client, swap(current, data)); err == nil {
			return value, nil
		}
	}
	return zero, err
}

func (v *Value[T]) next(current []byte, change func(T) (T, error)) (value T, data []byte, err error) {
	if value, err = v.decode(current); err != nil {
		return value, nil, err
	}
	if value, err = change(value); err != nil {
		return value, nil, err
	}
	data, err = coding.Encode(v.codec, value)
	return value, bytes.Clone(data), err // the cell keeps it
}

func (v *Value[T]) decode(data []byte) (zero T, _ error) {
	if len(data) == 0 {
		return zero, nil
	}
	return coding.Decode[T](v.codec, bytes.Clone(data))
}

func swap(old, next []byte) edit {
	return func(data []byte) ([]byte, error) {
		if !bytes.Equal(data, old) {
			return nil, errMismatch
		}
		return next, nil
	}
}
