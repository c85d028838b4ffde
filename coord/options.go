package coord

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"time"

	"github.com/quorate-go/quorate/coord/driver"
)

// minTTL is below what any server grants; it only catches a forgotten unit.
const minTTL = 100 * time.Millisecond

// An Option configures [Open]. It beats what the URL says.
type Option func(*settings)

type settings struct {
	driver.Config
	open     driver.Driver
	retry    RetryPolicy
	observer Observer
}

// WithNamespace sets the path under which all of the client's paths lie.
func WithNamespace(path string) Option {
	return func(s *settings) { s.Namespace = path }
}

// WithSessionTTL asks the server to keep the session for this long without word
// from the client. The default is 15 seconds. The server may grant another.
func WithSessionTTL(ttl time.Duration) Option {
	return func(s *settings) { s.TTL = ttl }
}

// WithConnectTimeout bounds the opening of a session. The default is 5 seconds.
func WithConnectTimeout(timeout time.Duration) Option {
	return func(s *settings) { s.ConnectTimeout = timeout }
}

// WithRetry sets how calls are retried while the server cannot be reached. By
// default they back off from 10 ms to 1 s, for as long as their context lasts.
func WithRetry(policy RetryPolicy) Option {
	return func(s *settings) { s.retry = policy }
}

// WithLogger receives the log of the client, its recipes and the backend's own
// client. By default nothing is logged.
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) { s.Logger = logger }
}

// WithCredentials logs in with a user name and password.
func WithCredentials(username, password string) Option {
	return func(s *settings) { s.Username, s.Password = username, driver.Secret(password) }
}

// WithToken logs in with a token, on a backend that has them.
func WithToken(token string) Option { return WithCredentials("", token) }

// WithTLS connects over TLS with these settings, whatever the URL's scheme.
func WithTLS(config *tls.Config) Option {
	return func(s *settings) { s.TLS, s.Secure = config, true }
}

// WithDriver uses d in place of the driver registered for the URL's scheme.
func WithDriver(d driver.Driver) Option {
	return func(s *settings) { s.open = d }
}

// WithObserver reports what the client and its recipes do to o.
func WithObserver(o Observer) Option {
	return func(s *settings) { s.observer = o }
}

func newSettings(url string, options []Option) (settings, error) {
	cfg, err := driver.ParseURL(url)
	if err != nil {
		return settings{}, err
	}
	s := settings{Config: cfg}
	for _, option := range options {
		option(&s)
	}
	if s.Logger == nil {
		s.Logger = cfg.Logger
	}
	if s.retry == nil {
		s.retry = backoff
	}
	if s.open == nil {
		if s.open, err = driver.Lookup(s.Scheme); err != nil {
			return s, err
		}
	}
	if err := driver.CheckPath(s.Namespace); err != nil {
		return s, fmt.Errorf("%w: namespace: %w", ErrConfig, err)
	}
	if s.TTL < minTTL {
		return s, fmt.Errorf("%w: the session TTL is %v, and must be at least %v", ErrConfig, s.TTL, minTTL)
	}
	if s.ConnectTimeout <= 0 {
		return s, fmt.Errorf("%w: the connect timeout must be positive", ErrConfig)
	}
	return s, nil
}
