package group

import (
	"time"

	"github.com/quorate-go/quorate/recipes/codec"
)

// An Option configures a [Group] or a [Node].
type Option func(*settings)

type settings struct {
	codec    codec.Codec
	patience *time.Duration // nil for one that suits the session
}

// WithCodec stores a group's payloads with c in place of JSON. To share a group
// with Curator's GroupMember, whose payloads are bytes, use [codec.Raw].
func WithCodec(c codec.Codec) Option {
	return func(s *settings) { s.codec = c }
}

// WithPatience sets how long [Keep] and [Group.Join] wait for another session's
// node to go before they fail. The default is two and a half session TTLs, which
// outlasts the session of a process that has died. Zero fails at once.
func WithPatience(wait time.Duration) Option {
	return func(s *settings) { s.patience = &wait }
}

func newSettings(options []Option) settings {
	s := settings{codec: codec.JSON()}
	for _, option := range options {
		option(&s)
	}
	return s
}
