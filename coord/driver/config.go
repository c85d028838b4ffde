package driver

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Config is a parsed URL with the program's options laid over it. Where it is
// silent, a driver may turn to its server's usual environment variables.
type Config struct {
	Scheme    string // lower case, without "+tls"
	Hosts     []Host
	Namespace string // a valid path; "/" for none

	TTL            time.Duration // the session's, as asked for
	ConnectTimeout time.Duration

	Username string
	Password Secret // or a token, for a server that has no user names

	Secure   bool        // the scheme has "+tls", or TLS is set
	TLS      *tls.Config // from the program; see TLSConfig
	TLSFiles TLSFiles    // from the URL; see TLSConfig

	Params map[string]string // the URL's other options; see CheckParams
	Logger *slog.Logger      // never nil
}

// A Secret is a string that is masked when printed or logged.
type Secret string

// String returns a mask.
func (Secret) String() string { return "xxxxx" }

// GoString returns a mask.
func (s Secret) GoString() string { return s.String() }

// MarshalText returns a mask.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// A Host is one server of a URL. Port is zero if the URL gave none.
type Host struct {
	Name string
	Port int
}

// Addrs returns each host as "name:port". It fails if there is none.
func (c Config) Addrs(defaultPort int) ([]string, error) {
	if len(c.Hosts) == 0 {
		return nil, fmt.Errorf("%w: the URL names no host, as in %s://localhost:%d", ErrConfig, c.Scheme, defaultPort)
	}
	addrs := make([]string, len(c.Hosts))
	for i, h := range c.Hosts {
		addrs[i] = net.JoinHostPort(h.Name, strconv.Itoa(cmp.Or(h.Port, defaultPort)))
	}
	return addrs, nil
}

// CheckParams fails if the URL has an option that is neither common to all
// backends nor among known. Every driver calls it.
func (c Config) CheckParams(known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%w: unknown URL option %q (%s:// takes %s)",
				ErrConfig, name, c.Scheme, strings.Join(slices.Concat(commonParams, known), ", "))
		}
	}
	return nil
}

// TLSFiles names PEM files, and the name to expect in the server's certificate.
type TLSFiles struct {
	CACert, Cert, Key string
	ServerName        string
}

// TLSConfig returns the TLS settings to connect with, or nil for plain text.
// The program's settings beat the URL's, which beat those in env.
func (c Config) TLSConfig(env TLSFiles) (*tls.Config, error) {
	if c.TLS != nil || !c.Secure {
		return c.TLS.Clone(), nil
	}
	url := c.TLSFiles
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: cmp.Or(url.ServerName, env.ServerName)}
	if file := cmp.Or(url.CACert, env.CACert); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("%w: CA certificate: %w", ErrConfig, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%w: CA certificate: %s holds no PEM certificate", ErrConfig, file)
		}
	}
	if cert, key := cmp.Or(url.Cert, env.Cert), cmp.Or(url.Key, env.Key); cert != "" || key != "" {
		// One file may hold both halves.
		pair, err := tls.LoadX509KeyPair(cmp.Or(cert, key), cmp.Or(key, cert))
		if err != nil {
			return nil, fmt.Errorf("%w: client certificate and key: %w", ErrConfig, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Address returns the scheme and hosts as a URL, with no secret in it.
func (c Config) Address() string {
	hosts := make([]string, len(c.Hosts))
	for i, h := range c.Hosts {
		name := strings.Replace(h.Name, "%", "%25", 1) // an IPv6 zone
		hosts[i] = strings.TrimSuffix(net.JoinHostPort(name, strconv.Itoa(h.Port)), ":0")
	}
	scheme := c.Scheme
	if c.Secure {
		scheme += "+tls"
	}
	return scheme + "://" + strings.Join(hosts, ",")
}
