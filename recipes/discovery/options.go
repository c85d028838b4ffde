package discovery

import (
	"time"

	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/group"
)

// An Option configures a [Registry].
type Option func(*settings)

type settings struct {
	codec codec.Codec
	keep  []group.Option
}

// WithCodec encodes payloads with c in place of package encoding/json. A payload
// is part of a JSON document, so c must produce JSON too, as protojson does.
func WithCodec(c codec.Codec) Option {
	return func(s *settings) { s.codec = c }
}

// WithPatience sets how long [Registry.Register] waits for another session's
// instance with the same ID to go; see [group.WithPatience].
func WithPatience(wait time.Duration) Option {
	return func(s *settings) { s.keep = []group.Option{group.WithPatience(wait)} }
}

func newSettings(options []Option) settings {
	s := settings{codec: codec.JSON()}
	for _, option := range options {
		option(&s)
	}
	return s
}

// A ProviderOption configures a [Provider] of P. One for another type does not compile.
type ProviderOption[P any] func(*providerSettings)

// An AnyProviderOption serves as a [ProviderOption] for every type.
type AnyProviderOption = func(*providerSettings)

type providerSettings struct {
	strategy Strategy
	filters  []any // each a func(Instance[P]) bool
	failures int
	period   time.Duration
}

// WithStrategy sets how a provider picks. The default is [RoundRobin].
func WithStrategy(strategy Strategy) AnyProviderOption {
	return func(s *providerSettings) { s.strategy = strategy }
}

// WithFilter leaves out the instances for which keep is false. It is called once
// for each write of an instance, and not for each pick, so it should look at
// nothing else. With several filters, an instance must pass them all.
func WithFilter[P any](keep func(Instance[P]) bool) ProviderOption[P] {
	return func(s *providerSettings) { s.filters = append(s.filters, keep) }
}

// WithSetAside sets an instance aside for the given period once that many
// failures have been reported within one such period. The default is two
// failures and 30 seconds.
func WithSetAside(failures int, period time.Duration) AnyProviderOption {
	return func(s *providerSettings) { s.failures, s.period = failures, period }
}
