package rpc

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
)

const minTokenLength = 16

// An Option configures [Listen].
type Option func(*settings)

type settings struct {
	tls   *tls.Config
	token *string
}

// WithTLS serves over TLS alone, unless config is nil. To admit callers by their
// certificates, set ClientCAs, and ClientAuth to [tls.RequireAndVerifyClientCert].
func WithTLS(config *tls.Config) Option {
	return func(s *settings) { s.tls = config.Clone() }
}

// WithToken admits only calls with the header "Authorization: Bearer " + token.
// The token is at least 16 characters of printable ASCII, with no space.
func WithToken(token string) Option {
	return func(s *settings) { s.token = &token }
}

// check says why it is not safe to listen on ip with these settings.
func (s *settings) check(ip net.IP) error {
	unprintable := func(r rune) bool { return r <= ' ' || r > '~' }
	switch {
	case s.token != nil && (len(*s.token) < minTokenLength || strings.ContainsFunc(*s.token, unprintable)):
		return fmt.Errorf("the token must be at least %d characters of printable ASCII, with no space", minTokenLength)
	case !ip.IsLoopback() && !s.secured():
		return errors.New("an address other than loopback needs TLS, and a token or client certificates")
	}
	return nil
}

// secured reports whether both sides prove who they are. Without ClientCAs, any
// certificate from a public authority would pass.
func (s *settings) secured() bool {
	if s.tls == nil {
		return false
	}
	return s.token != nil || s.tls.ClientAuth == tls.RequireAndVerifyClientCert && s.tls.ClientCAs != nil
}
