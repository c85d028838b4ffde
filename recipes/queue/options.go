package queue

import (
	"time"

	"github.com/quorate-go/quorate/recipes/codec"
)

// An Option configures a queue.
type Option func(*settings)

type settings struct {
	codec     codec.Codec
	maxLength int
}

// WithCodec stores items with c instead of as JSON.
func WithCodec(c codec.Codec) Option {
	return func(s *settings) { s.codec = c }
}

// WithMaxLength makes Put fail with [ErrFull] at n items, instead of 50,000. A
// client learns of other clients' items from the replies to its own puts, so each
// of several clients can pass the bound by as many puts as it makes at once.
func WithMaxLength(n int) Option {
	return func(s *settings) { s.maxLength = n }
}

func newSettings(options []Option) settings {
	s := settings{codec: codec.JSON(), maxLength: 50_000}
	for _, option := range options {
		option(&s)
	}
	return s
}

// A PutOption says when an item is to go out.
type PutOption func(*terms)

// WithPriority sends the item out before those with a higher number. The default is 0.
func WithPriority(priority int) PutOption {
	return func(t *terms) { t.priority = int64(priority) }
}

// WithDelay holds the item back for d. That relies on the producer's clock
// agreeing with the consumer's.
func WithDelay(d time.Duration) PutOption {
	return func(t *terms) {
		if t.due = 0; d > 0 {
			t.due = time.Now().Add(d).Add(time.Millisecond - 1).UnixMilli()
		}
	}
}
