package servers

import (
	"context"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	// testcontainers keeps one connection to its reaper for the life of the process.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/testcontainers/testcontainers-go.(*Reaper).connect.func1"))
}

func TestSingleServer(t *testing.T) {
	eachKind(t, func(t *testing.T, kind Kind) {
		ctx := needsDocker(t)
		s := Run(t, kind, WithMembers(1))
		m := s.Members()[0]
		check(t, m.Write(ctx))
		if want := s.product.scheme() + "://" + m.Addr(); s.URL() != want {
			t.Errorf("URL is %q, want %q", s.URL(), want)
		}
		if !regexp.MustCompile(`^\d+\.\d+\.\d+$`).MatchString(s.Version()) {
			t.Errorf("version is %q", s.Version())
		}
		t.Log(kind, s.Version())
		wantError(t, m.Isolate(ctx), "no peers")

		t.Setenv(kind.variable("URL"), s.URL())
		shared := Run(t, kind)
		if shared.URL() != s.URL() {
			t.Errorf("URL is %q, want the environment's %q", shared.URL(), s.URL())
		}
		wantError(t, shared.Members()[0].Kill(ctx), "it is shared")
		check(t, shared.Close())
		check(t, m.Write(ctx))

		check(t, m.Pause(ctx))
		check(t, s.Close())
		wantError(t, errorOf(Start(ctx, kind)), kind.variable("URL"))
	})
}

func TestOldestEtcd(t *testing.T) {
	needsDocker(t)
	if v := Run(t, Etcd, WithImage(OldestEtcdImage()), WithAuth(), WithMutualTLS()).Version(); v != "3.4.23" {
		t.Errorf("version is %s, want 3.4.23", v)
	}
}

func TestConsulMinimumTTL(t *testing.T) {
	needsDocker(t)
	createBriefSession := func(c *api.Client) error {
		_, _, err := c.Session().Create(&api.SessionEntry{TTL: "1s"}, nil)
		return err
	}
	check(t, consul{}.asAdmin(Run(t, Consul, WithMembers(1)).members[0], createBriefSession))
	wantError(t, consul{}.asAdmin(Run(t, Consul, WithDefaultMinTTL()).members[0], createBriefSession), "10s")
}

func TestBadInput(t *testing.T) {
	wantError(t, errorOf(Start(t.Context(), "redis")), "unknown kind")
	wantError(t, errorOf(Start(t.Context(), Etcd, WithMembers(0))), "0 members")
	wantError(t, errorOf(Start(t.Context(), Etcd, WithClientAgent())), "Consul only")
	for _, bad := range []string{"zk://127.0.0.1:1", "etcd://127.0.0.1", "etcd://127.0.0.1:1/path", "etcd://u:secret@127.0.0.1:1"} {
		t.Setenv("QUORATE_TEST_ETCD_URL", bad)
		wantError(t, errorOf(Start(t.Context(), Etcd)), "must have the form etcd://host:port")
	}
}

func TestClientURL(t *testing.T) {
	s := &Server{
		config:  config{tls: true, mutualTLS: true},
		product: etcd{},
		members: []*Member{{addr: "127.0.0.1:1"}, {addr: "127.0.0.1:2"}},
	}
	check(t, s.issueCertificates())
	base, query, _ := strings.Cut(s.ClientURL("/app", Identity{User: "u", Password: "p@ss", Token: "t"}), "?")
	if want := "etcd+tls://u:p%40ss@127.0.0.1:1,127.0.0.1:2/app"; base != want {
		t.Errorf("got %s, want %s", base, want)
	}
	params, err := url.ParseQuery(query)
	check(t, err)
	if params.Get("token") != "t" {
		t.Errorf("no token in %s", query)
	}
	for _, name := range []string{"cacert", "cert", "key"} {
		check(t, errorOf(os.Stat(params.Get(name))))
	}
	check(t, s.Close())
	if _, err := os.Stat(params.Get("key")); err == nil {
		t.Error("the key outlived Close")
	}
}

func eachKind(t *testing.T, test func(*testing.T, Kind)) {
	for _, kind := range []Kind{ZooKeeper, Etcd, Consul} {
		t.Run(string(kind), func(t *testing.T) { test(t, kind) })
	}
}

// needsDocker skips the test under -short, and otherwise bounds its waits.
func needsDocker(t *testing.T) context.Context {
	if testing.Short() {
		t.Skip("needs Docker")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError fails unless err mentions text, which may be empty.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that mentions %q", err, text)
	}
}
