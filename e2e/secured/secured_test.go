// Package secured uses servers that demand TLS and credentials, as a program would.
package secured

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/quorate-go/quorate/backends/all"
	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
)

// patience bounds a test. Clients keep trying for longer, so an Open or a call
// that returns its own error has not waited for a timeout.
const patience = time.Minute

func TestSecured(t *testing.T) {
	for _, kind := range []servers.Kind{servers.ZooKeeper, servers.Etcd, servers.Consul} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			on := func(name string, transport servers.Option, tests map[string]func(*fixture)) {
				t.Run(name, func(t *testing.T) {
					server := start(t, kind, transport)
					for name, test := range tests {
						t.Run(name, func(t *testing.T) { test(newFixture(t, kind, server)) })
					}
				})
			}
			on("TLS", servers.WithTLS(), map[string]func(*fixture){
				"least permissions": leastPermissions,
				"read-only":         readOnly,
				"wrong credentials": wrongCredentials,
				"wrong trust":       wrongTrust,
				"identity lasts":    identityLasts,
			})
			on("mutual TLS", servers.WithMutualTLS(), map[string]func(*fixture){
				"least permissions": leastPermissions,
				"options in code":   optionsInCode,
				"wrong certificate": wrongCertificate,
			})
			on("plain", servers.WithMembers(1), map[string]func(*fixture){
				"no fallback": noFallback,
				"root":        rootOfNamespace,
			})
		})
	}
}

func start(t *testing.T, kind servers.Kind, transport servers.Option) *servers.Server {
	if testing.Short() {
		t.Skip("needs a server")
	}
	server := servers.Run(t, kind, servers.WithAuth(), transport)
	t.Log(kind, server.Version())
	return server
}

// A fixture is a namespace with identities that have the least permissions
// that the docs name. No secret of theirs may reach an error or the log.
type fixture struct {
	*testing.T
	ctx       context.Context
	kind      servers.Kind
	server    *servers.Server
	namespace string

	writer, rival, reader servers.Identity
	sharing               string // the URL options with which they share what they create

	secrets []string
	log     transcript
}

func newFixture(t *testing.T, kind servers.Kind, server *servers.Server) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx, kind: kind, server: server, namespace: "/" + rand.Text()}
	f.writer, f.rival, f.reader = f.identity(false), f.identity(false), f.identity(true)
	if kind == servers.ZooKeeper {
		f.createZnode()
	}
	t.Cleanup(func() { f.wantNoSecret("the log", f.log.String()) })
	return f
}

func (f *fixture) addr() string { return f.server.Members()[0].Addr() }

// url has the certificates, and the credentials of id.
func (f *fixture) url(id servers.Identity) string {
	url := f.server.ClientURL(f.namespace, id)
	if id.User != "" {
		url = withOptions(url, f.sharing)
	}
	return url
}

func withOptions(url, options string) string {
	if strings.Contains(url, "?") {
		return url + "&" + options
	}
	return url + "?" + options
}

func (f *fixture) tryOpen(url string, options ...coord.Option) (*coord.Client, error) {
	logger := slog.New(slog.NewTextHandler(&f.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	c, err := coord.Open(f.ctx, url, append(options, coord.WithLogger(logger), coord.WithConnectTimeout(2*patience))...)
	if err == nil {
		f.Cleanup(func() { c.Close() })
	}
	return c, err
}

func (f *fixture) open(url string, options ...coord.Option) *coord.Client {
	f.Helper()
	c, err := f.tryOpen(url, options...)
	f.must(err)
	return c
}

// refused checks that Open fails with ErrDenied, and that its error matches why.
func (f *fixture) refused(what, why, url string, options ...coord.Option) {
	f.Helper()
	_, err := f.tryOpen(url, options...)
	f.denied(what, err)
	if err != nil && !regexp.MustCompile(why).MatchString(err.Error()) {
		f.Errorf("%s: %q does not say %q", what, err, why)
	}
}

func (f *fixture) denied(what string, err error) {
	f.Helper()
	if !errors.Is(err, coord.ErrDenied) || errors.Is(err, coord.ErrOutcomeUnknown) || f.ctx.Err() != nil {
		f.Errorf("%s: got %v, want ErrDenied at once", what, err)
		return
	}
	f.Logf("%s: %v", what, err)
	f.wantNoSecret(what, err.Error())
}

func (f *fixture) wantNoSecret(where, text string) {
	f.Helper()
	for _, secret := range f.secrets {
		if strings.Contains(text, secret) {
			f.Errorf("%s shows the secret %q: %q", where, secret, text)
		}
	}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// A transcript collects what many goroutines write.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func errorOf[T any](_ T, err error) error { return err }
