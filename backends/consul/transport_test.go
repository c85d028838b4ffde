package consul

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/quorate-go/quorate/coord/driver"
)

// fakeAgent has no keys, and leaves every PUT to handle.
func fakeAgent(t *testing.T, handle http.HandlerFunc) (addr string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		if _, err := io.Copy(io.Discard, r.Body); err == nil {
			handle(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func answer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/v1/txn")
		http.Error(w, body, code)
	}
}

func definite(err error) error {
	for _, proof := range []error{driver.ErrUnavailable, driver.ErrExpired, driver.ErrDenied, driver.ErrTooLarge, driver.ErrRejected} {
		if errors.Is(err, proof) {
			return proof
		}
	}
	return nil
}

func TestFailedCommitIsSentOnce(t *testing.T) {
	for name, test := range map[string]struct {
		handle http.HandlerFunc
		want   error // nil for an unknown outcome
	}{
		"hang-up":         {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, nil},
		"lost leadership": {answer(500, "rpc error making call: leadership lost while committing log"), nil},
		"gateway":         {answer(503, "upstream reset"), nil},
		"no leader":       {answer(500, "rpc error making call: No cluster leader"), driver.ErrUnavailable},
		"rate limit":      {answer(429, ""), driver.ErrUnavailable},
		"redirect":        {answer(307, ""), driver.ErrRejected},
		"empty conflict":  {answer(409, "{}"), driver.ErrRejected},
	} {
		t.Run(name, func(t *testing.T) {
			ignore := goleak.IgnoreCurrent()
			t.Cleanup(func() { goleak.VerifyNone(t, ignore) })
			var sent atomic.Int32
			s, err := openURL(t, "consul://"+fakeAgent(t, func(w http.ResponseWriter, r *http.Request) {
				sent.Add(1)
				test.handle(w, r)
			}))
			if err != nil {
				t.Fatal(err)
			}
			// net/http repeats requests only on a connection that it has used before.
			if _, err := s.Read(t.Context(), namesIn("/a")); err != nil {
				t.Fatal(err)
			}
			_, err = s.Commit(t.Context(), []driver.Op{{Kind: driver.Create, Path: "/a"}})
			if err == nil || !errors.Is(definite(err), test.want) || sent.Load() != 1 {
				t.Errorf("Commit = %v after %d requests, want %v after one", err, sent.Load(), test.want)
			}
		})
	}
}

func TestCauseOfCancellationProvesNothing(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	s, err := openURL(t, "consul://"+fakeAgent(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel(driver.ErrExpired)
		<-r.Context().Done()
	}))
	if err != nil {
		t.Fatal(err)
	}
	if _, err = s.Commit(ctx, []driver.Op{{Kind: driver.Create, Path: "/a"}}); err == nil || definite(err) != nil {
		t.Errorf("Commit = %v, want an unknown outcome", err)
	}
}

func TestGrantCountsFromCreationInProgress(t *testing.T) {
	arrived := make(chan struct{})
	s, err := openURL(t, "consul://"+fakeAgent(t, func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-r.Context().Done()
	}))
	if err != nil {
		t.Fatal(err)
	}
	failed := make(chan error)
	go func() {
		_, err := s.Commit(t.Context(), []driver.Op{{Kind: driver.Create, Path: "/a", Ephemeral: true}})
		failed <- err
	}()
	<-arrived
	if grant, err := s.Renew(t.Context()); err != nil || grant.Lag <= 0 {
		t.Errorf("Renew = %+v, %v; want a lag", grant, err)
	}
	s.Close(t.Context())
	if err := <-failed; definite(err) == nil {
		t.Errorf("Commit = %v, want a definite error, as nothing was sent", err)
	}
}

func TestEnvironmentCannotWeakenTLS(t *testing.T) {
	plain := fakeAgent(t, nil)
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	t.Setenv("CONSUL_HTTP_ADDR", "http://"+plain)
	t.Setenv("CONSUL_HTTP_SSL", "false")
	t.Setenv("CONSUL_HTTP_SSL_VERIFY", "false")
	for _, host := range []string{"", plain, untrusted.Listener.Addr().String()} {
		if _, err := openURL(t, "consul+tls://"+host); !errors.Is(err, driver.ErrDenied) {
			t.Errorf("Open(consul+tls://%s) = %v, want ErrDenied", host, err)
		}
	}
}

func TestFolderOfAuthorities(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	dir := t.TempDir()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(filepath.Join(dir, "ca.pem"), authority, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CONSUL_CAPATH", dir)
	t.Setenv("CONSUL_HTTP_SSL", "true")
	if _, err := openURL(t, "consul://"+server.Listener.Addr().String()); err != nil {
		t.Error(err)
	}
}

func TestUnixSocket(t *testing.T) {
	t.Chdir(t.TempDir()) // the full path may be too long for a socket
	listener, err := net.Listen("unix", "agent.sock")
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.NotFoundHandler()}}
	server.Start()
	defer server.Close()
	t.Setenv("CONSUL_HTTP_ADDR", "unix://agent.sock")
	if _, err := openURL(t, "consul:///app"); err != nil {
		t.Error(err)
	}
}

func TestURLBeatsEnvironment(t *testing.T) {
	t.Setenv("CONSUL_HTTP_ADDR", "not an address")
	t.Setenv("CONSUL_HTTP_TOKEN", "env")
	t.Setenv("CONSUL_HTTP_AUTH", "env:pw")
	seen := make(chan string, 1)
	addr := fakeAgent(t, func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		seen <- user + " " + r.Header.Get("X-Consul-Token")
		w.WriteHeader(http.StatusForbidden)
	})
	for url, want := range map[string]string{addr: "env env", addr + "?token=url": "env url", "url:pw@" + addr: "url env"} {
		s, err := openURL(t, "consul://"+url)
		if err != nil {
			t.Fatal(err)
		}
		if _, err = s.Commit(t.Context(), []driver.Op{{Kind: driver.Create, Path: "/a"}}); !errors.Is(err, driver.ErrDenied) {
			t.Fatalf("Commit = %v, want ErrDenied", err)
		}
		if got := <-seen; got != want {
			t.Errorf("%s sent user and token %q, want %q", url, got, want)
		}
	}
}

func TestBadConfiguration(t *testing.T) {
	t.Setenv("CONSUL_HTTP_ADDR", "")
	addr := fakeAgent(t, nil)
	for _, rest := range []string{"/app", addr + "?dc=x", addr + "?sessions=x", addr + "?blocking_queries=-1", addr + "?token=a%0Ab"} {
		if _, err := openURL(t, "consul://"+rest); !errors.Is(err, driver.ErrConfig) {
			t.Errorf("Open(consul://%s) = %v, want ErrConfig", rest, err)
		}
	}
}
