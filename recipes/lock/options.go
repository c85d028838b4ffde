package lock

// An Option configures a lock.
type Option func(*settings)

type settings struct {
	label string
}

// WithLabel stores a label with each of the lock's entries, for [Contenders] to show.
func WithLabel(label string) Option {
	return func(s *settings) { s.label = label }
}

func newSettings(options []Option) (s settings) {
	for _, option := range options {
		option(&s)
	}
	return s
}
