package driver_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quorate-go/quorate/coord/driver"
)

func TestParseURLHostsAndNamespace(t *testing.T) {
	for _, test := range []struct{ url, addrs, namespace string }{
		{"zk://h1", "h1:99", "/"},
		{"zk://h1:2181,h2/app", "h1:2181 h2:99", "/app"},
		{"zk://[::1]:2181,[::2],name/a/b", "[::1]:2181 [::2]:99 name:99", "/a/b"},
		{"zk://[fe80::1%25eth0]:1", "[fe80::1%eth0]:1", "/"},
		{" ZK://h1, h2,/app/\r\n", "h1:99 h2:99", "/app"},
		{"zk://h1/?ttl=3s", "h1:99", "/"},
		{"zk://u:p@ss@h1/my%20app", "h1:99", "/my app"},
	} {
		cfg, err := driver.ParseURL(test.url)
		if err != nil {
			t.Errorf("%q: %v", test.url, err)
			continue
		}
		addrs, _ := cfg.Addrs(99)
		if cfg.Scheme != "zk" || !slices.Equal(addrs, strings.Fields(test.addrs)) || cfg.Namespace != test.namespace {
			t.Errorf("%q: got %s %v %q, want zk %s %q", test.url, cfg.Scheme, addrs, cfg.Namespace, test.addrs, test.namespace)
		}
	}
}

func TestParseURLOptions(t *testing.T) {
	cfg, err := driver.ParseURL("etcd+tls://me:a%2Fb+c@h?ttl=3s&connect_timeout=1m&cacert=/ca.pem&extra=1+1")
	if err != nil {
		t.Fatal(err)
	}
	got := []any{cfg.Scheme, cfg.Secure, cfg.Username, string(cfg.Password), cfg.TTL, cfg.ConnectTimeout, cfg.TLSFiles.CACert, cfg.Params["extra"]}
	want := []any{"etcd", true, "me", "a/b+c", 3 * time.Second, time.Minute, "/ca.pem", "1+1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if err := cfg.CheckParams("extra"); err != nil {
		t.Error(err)
	}
	if err := cfg.CheckParams(); !errors.Is(err, driver.ErrConfig) || !strings.Contains(err.Error(), `"extra"`) {
		t.Errorf("an unknown option gave %v", err)
	}
}

func TestParseURLNamesTheCauseButNoSecret(t *testing.T) {
	for url, cause := range map[string]string{
		"me:hunter2@h:2181":               "scheme",
		"me:hunter2@zk://h":               "scheme",
		"zk://me:hunter2":                 "host 1",
		"zk://me:hunter2@h,::1":           "host 2",
		"zk://me:hunter2@h:0":             "port",
		"zk://me:hunter2@h:65536":         "port",
		"zk://me:hunter2@[1.2.3.4]":       "IPv6",
		"zk://me:12/hunter2@h":            "%2F",
		"zk://me:12?hunter2=@h":           "%3F",
		"zk://me:hunter2%@h":              "%25",
		"zk://me:hunter2@h/a//b":          "namespace",
		"zk://me:hunter2@h?ttl=15":        "unit",
		"zk://me:hunter2@h?ttl=-1s":       "positive",
		"zk://h?ttl=1s&ttl=2s":            "twice",
		"zk://h?cacert=ca.pem":            "zk+tls",
		"consul://h?token=a&hunter2":      "%26",
		"consul://h?token=hunter2%":       "%25",
		"consul://:x@h?token=hunter2":     "also has a password",
		"consul://h?ttl=1s;token=hunter2": "duration",
	} {
		_, err := driver.ParseURL(url)
		if !errors.Is(err, driver.ErrConfig) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want ErrConfig that mentions %q and no secret", url, err, cause)
		}
	}
}

func TestConfigHidesItsSecret(t *testing.T) {
	cfg, err := driver.ParseURL("zk://me:hunter2@h")
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %s", cfg, cfg, cfg, cfg.Address())
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "password", cfg.Password)
	if strings.Contains(out.String(), "hunter2") {
		t.Errorf("the password is in %s", &out)
	}
}

func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{"zk://h1:2181,h2/app?ttl=15s", "etcd+tls://u:p@[::1]:1,[::2]/a?cacert=x", "mem://", "x://%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, url string) {
		cfg, err := driver.ParseURL(url)
		if err != nil {
			if !errors.Is(err, driver.ErrConfig) {
				t.Fatalf("%v is not ErrConfig", err)
			}
			return
		}
		if err := driver.CheckPath(cfg.Namespace); err != nil || cfg.TTL <= 0 {
			t.Fatalf("accepted namespace %q and TTL %v", cfg.Namespace, cfg.TTL)
		}
		again, err := driver.ParseURL(cfg.Address())
		if err != nil || !slices.Equal(again.Hosts, cfg.Hosts) {
			t.Fatalf("%q does not parse back to %v: %v", cfg.Address(), cfg.Hosts, err)
		}
	})
}
