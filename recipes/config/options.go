package config

import (
	"fmt"
	"reflect"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
)

// An Option configures a [Value].
type Option func(*settings)

// The values of settings are untyped so that WithCodec needs no type argument.
type settings struct {
	codec      codec.Codec
	fallback   any   // a *T, or nil
	validators []any // each a func(T) error
}

// WithCodec stores the value with c in place of JSON.
func WithCodec(c codec.Codec) Option {
	return func(s *settings) { s.codec = c }
}

// WithDefault lets [Open] succeed when the node is missing, with a value that
// stands until the node is created. It is not written to the server.
func WithDefault[T any](value T) Option {
	return func(s *settings) { s.fallback = &value }
}

// WithValidator refuses the values for which check returns an error, whether
// they are read, written or the default. It must not close the [Value].
func WithValidator[T any](check func(T) error) Option {
	return func(s *settings) { s.validators = append(s.validators, check) }
}

func newFormat[T any](options []Option) (f format[T], err error) {
	s := settings{codec: codec.JSON()}
	for _, option := range options {
		option(&s)
	}
	f.codec = s.codec
	for _, validator := range s.validators {
		check, ok := validator.(func(T) error)
		if !ok || check == nil {
			return f, fmt.Errorf("%w: WithValidator needs a %T, and was given %T", coord.ErrConfig, check, validator)
		}
		f.validators = append(f.validators, check)
	}
	if s.fallback == nil {
		return f, nil
	}
	var ok bool
	if f.fallback, ok = s.fallback.(*T); !ok {
		return f, fmt.Errorf("%w: WithDefault needs a %v, and was given a %v",
			coord.ErrConfig, reflect.TypeFor[T](), reflect.TypeOf(s.fallback).Elem())
	}
	if err := f.validate(*f.fallback); err != nil {
		return f, fmt.Errorf("the default: %w", err)
	}
	return f, nil
}
