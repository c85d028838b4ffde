// Package coding applies the codecs that users give to recipes.
package coding

import (
	"fmt"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
)

// Check refuses a codec that lacks a function. Where data that cannot be decoded
// is skipped or set aside, call it first, so that the data does not take the blame.
func Check(c codec.Codec) error {
	if c.Marshal == nil || c.Unmarshal == nil {
		return fmt.Errorf("%w: the codec needs both Marshal and Unmarshal", coord.ErrConfig)
	}
	return nil
}

// Encode returns the data for value.
func Encode(c codec.Codec, value any) ([]byte, error) {
	if err := Check(c); err != nil {
		return nil, err
	}
	return c.Marshal(value)
}

// Decode returns the value in data. Bad data is [codec.ErrMalformed].
func Decode[T any](c codec.Codec, data []byte) (T, error) {
	var value, zero T
	if err := Check(c); err != nil {
		return zero, err
	}
	if err := c.Unmarshal(data, &value); err != nil {
		return zero, fmt.Errorf("%w: %w", codec.ErrMalformed, err)
	}
	return value, nil
}
