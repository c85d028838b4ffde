package config

import (
	"fmt"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/internal/coding"
)

// An Option configures a [Value] of T. One for another type does not compile.
type Option[T any] func(*settings)

// An AnyOption serves as an [Option] for every type.
type AnyOption = func(*settings)

// The values of settings are untyped so that an AnyOption can set them.
type settings struct {
	codec      codec.Codec
	fallback   any   // a *T, or nil
	validators []any // each a func(T) error
}

// WithCodec stores the value with c in place of JSON.
func WithCodec(c codec.Codec) AnyOption {
	return func(s *settings) { s.codec = c }
}

// WithDefault lets [Open] succeed when the node is missing, with a value that
// stands until the node is created. It is not written to the server.
func WithDefault[T any](value T) Option[T] {
	return func(s *settings) { s.fallback = &value }
}

// WithValidator refuses the values for which check returns an error, whether
// they are read, written or the default. It must not close the [Value].
func WithValidator[T any](check func(T) error) Option[T] {
	return func(s *settings) { s.validators = append(s.validators, check) }
}

func newFormat[T any](options []Option[T]) (f format[T], err error) {
	s := settings{codec: codec.JSON()}
	for _, option := range options {
		option(&s)
	}
	if err := coding.Check(s.codec); err != nil {
		return f, err
	}
	f.codec = s.codec
	for _, validator := range s.validators {
		check, _ := validator.(func(T) error)
		if check == nil {
			return f, fmt.Errorf("%w: a validator is nil", coord.ErrConfig)
		}
		f.validators = append(f.validators, check)
	}
	if f.fallback, _ = s.fallback.(*T); f.fallback == nil {
		return f, nil
	}
	if err := f.validate(*f.fallback); err != nil {
		return f, fmt.Errorf("the default: %w", err)
	}
	return f, nil
}
