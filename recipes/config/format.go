package config

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/internal/coding"
)

// ErrInvalid says that a value was refused by a validator, whose error it also wraps.
var ErrInvalid = errors.New("invalid value")

var errBlank = fmt.Errorf("%w: the node is empty or null", codec.ErrMalformed)

// A format says which data stands for which value.
type format[T any] struct {
	codec      codec.Codec
	validators []func(T) error
	fallback   *T
}

func (f format[T]) validate(value T) error {
	if nilPointer(value) {
		return fmt.Errorf("%w: it is a nil pointer", ErrInvalid)
	}
	for _, check := range f.validators {
		if err := check(value); err != nil {
			return fmt.Errorf("%w: %w", ErrInvalid, err)
		}
	}
	return nil
}

func (f format[T]) encode(value T) ([]byte, error) {
	if err := f.validate(value); err != nil {
		return nil, err
	}
	return f.codec.Marshal(value)
}

// decode refuses a blank node, which is what a truncated file or a failed
// template leaves, and which many codecs would read as the zero value. Where
// the codec itself writes a value that way, as Raw does, it is a value.
func (f format[T]) decode(data []byte) (T, error) {
	value, err := coding.Decode[T](f.codec, data)
	if text := bytes.Trim(data, " \t\r\n\ufeff"); len(text) > 0 && string(text) != "null" {
		return value, err
	}
	if err == nil && !nilPointer(value) {
		if again, err := f.codec.Marshal(value); err == nil && bytes.Equal(again, data) {
			return value, nil
		}
	}
	return *new(T), errBlank
}

// read is decode and validate.
func (f format[T]) read(data []byte) (T, error) {
	value, err := f.decode(data)
	if err != nil {
		return value, err
	}
	return value, f.validate(value)
}

// clone returns a value that shares nothing with the one that readers have.
func (f format[T]) clone(value T) (T, error) {
	data, err := f.codec.Marshal(value)
	if err != nil {
		return value, err
	}
	return coding.Decode[T](f.codec, data)
}

func nilPointer[T any](value T) bool {
	v := reflect.ValueOf(&value).Elem()
	return v.Kind() == reflect.Pointer && v.IsNil()
}
