package etcd

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/quorate-go/quorate/coord/driver"
)

func setEnv(t *testing.T, env map[string]string) {
	for _, name := range []string{"ENDPOINTS", "USER", "PASSWORD", "CACERT", "CERT", "KEY"} {
		t.Setenv("ETCDCTL_"+name, env[name])
	}
}

func TestCredentialsFromTheEnvironment(t *testing.T) {
	for _, c := range []struct{ url, envUser, envPassword, user, password string }{
		{"etcd://h", "", "", "", ""},
		{"etcd://h", "ann:a:b", "", "ann", "a:b"},
		{"etcd://h", "ann", "pw", "ann", "pw"},
		{"etcd://bob@h", "", "pw", "bob", "pw"},
		{"etcd://bob:own@h", "ann", "pw", "bob", "own"},
		{"etcd://h?token=t", "ann", "pw", "", ""},
	} {
		setEnv(t, map[string]string{"USER": c.envUser, "PASSWORD": c.envPassword})
		if l := must(configuredLogin(must(driver.ParseURL(c.url)))); l.user != c.user || string(l.password) != c.password {
			t.Errorf("%+v: got %q and %q", c, l.user, string(l.password))
		}
	}
}

func TestEndpointsFromTheEnvironment(t *testing.T) {
	setEnv(t, map[string]string{"ENDPOINTS": "http://a:1/,https://[::1]:2,c"})
	for url, want := range map[string][]string{"etcd:///ns": {"a:1", "[::1]:2", "c:2379"}, "etcd://own": {"own:2379"}} {
		cfg := must(driver.ParseURL(url))
		if err := applyEndpointsVariable(&cfg); err != nil {
			t.Fatal(err)
		}
		if got := must(cfg.Addrs(defaultPort)); !slices.Equal(got, want) || cfg.Secure != (len(want) > 1) {
			t.Errorf("%s: endpoints %v, TLS %t", url, got, cfg.Secure)
		}
	}
}

func TestBadConfiguration(t *testing.T) {
	for _, c := range []struct {
		url  string
		env  map[string]string
		text string
	}{
		{"etcd:///ns", nil, "no host"},
		{"etcd://127.0.0.1:1?color=red", nil, "color"},
		{"etcd:///ns", map[string]string{"ENDPOINTS": "unix:///run/etcd"}, "ETCDCTL_ENDPOINTS"},
		{"etcd://bob@127.0.0.1:1", map[string]string{"USER": "ann:pw"}, "no password"},
		// The file is read, so the variable has turned TLS on.
		{"etcd://127.0.0.1:1", map[string]string{"CACERT": "missing.pem"}, "missing.pem"},
	} {
		setEnv(t, c.env)
		if _, err := Open(t.Context(), must(driver.ParseURL(c.url))); !errors.Is(err, driver.ErrConfig) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
