//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/conformance/servers/proxy"
	"github.com/quorate-go/quorate/coord"
)

// patience bounds every wait, and is reached only by a test that fails.
const patience = 45 * time.Second

// TestMain puts the built binary on the PATH.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "coordctl")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", dir, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, out))
	}
	if err := os.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH")); err != nil {
		panic(err)
	}
	// Under nohup or "&" these are ignored, which the tests' processes would inherit.
	for _, sig := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	m.Run()
}

func TestOffline(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{Dir: "testdata/offline", Cmds: scriptCommands, RequireExplicitExec: true})
}

// TestServers runs each script on each server. A script has a namespace of its
// own in COORD_URL, the same through a proxy in FLAKY_URL, and one on another
// kind of server in OTHER_URL.
func TestServers(t *testing.T) {
	if testing.Short() {
		t.Skip("needs servers")
	}
	t.Parallel()
	kinds := []servers.Kind{servers.ZooKeeper, servers.Etcd, servers.Consul}
	var running []*servers.Server
	for _, kind := range kinds {
		running = append(running, servers.Run(t, kind))
	}
	for i, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server, other := running[i], running[(i+1)%len(running)]
			t.Run("migration in Go", func(t *testing.T) { testMigration(t, server, other) })
			t.Run("copy of a queue", func(t *testing.T) { testCopiedQueue(t, server, other) })
			if kind == servers.ZooKeeper { // whose numbers must start again
				t.Run("copy of a queue to its like", func(t *testing.T) { testCopiedQueue(t, server, server) })
			}
			testscript.Run(t, testscript.Params{
				Dir: "testdata/server", Cmds: scriptCommands, RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error { return setUp(env, server.URL(), other.URL()) },
			})
		})
	}
}

func TestSecuredServer(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a server")
	}
	t.Parallel()
	s := servers.Run(t, servers.Etcd, servers.WithAuth())
	reader, err := s.NewIdentity(t.Context(), servers.Grant{Prefix: "/app/", ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/secured", Cmds: scriptCommands, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("COORD_URL", s.ClientURL("/app", s.Admin()))
			env.Setenv("READER_URL", s.ClientURL("/app", reader))
			env.Setenv("WRONG_URL", s.ClientURL("/app", servers.Identity{User: reader.User, Password: "hunter2"}))
			return nil
		},
	})
}

type proxyKey struct{}

func setUp(env *testscript.Env, server, other string) error {
	scheme, addr, _ := strings.Cut(server, "://")
	p, err := proxy.New(addr)
	if err != nil {
		return err
	}
	namespace := "/coordctl-" + rand.Text()
	env.Values[proxyKey{}] = p
	env.Setenv("COORD_URL", server+namespace)
	env.Setenv("FLAKY_URL", scheme+"://"+p.Addr()+namespace)
	env.Setenv("OTHER_URL", other+namespace)
	env.Defer(func() {
		if err := errors.Join(p.Close(), wipe(server+namespace), wipe(other+namespace)); err != nil {
			env.T().Log("clean-up:", err)
		}
	})
	return nil
}

func wipe(url string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	c, err := coord.Open(ctx, url)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.DeleteAll(ctx, "/")
}

var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	// exits CODE PROGRAM ARG... is exec with an exact exit code.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		err := ts.Exec(args[1], args[2:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
			ts.Fatalf("got %v, want exit status %s", err, args[0])
		}
	},
	// until REGEXP PROGRAM ARG... runs a program until its output matches.
	"until": func(ts *testscript.TestScript, _ bool, args []string) {
		want := regexp.MustCompile("(?m)" + args[0])
		if !eventually(func() bool { return ts.Exec(args[1], args[2:]...) == nil && want.MatchString(ts.ReadFile("stdout")) }) {
			ts.Fatalf("no match for %s", want)
		}
	},
	// capture NAME REGEXP sets a variable to the first group that matches in stdout.
	"capture": func(ts *testscript.TestScript, _ bool, args []string) {
		match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
		if match == nil {
			ts.Fatalf("no match for %s", args[1])
		}
		ts.Setenv(args[0], match[1])
	},
	"cut":  func(ts *testscript.TestScript, _ bool, _ []string) { ts.Value(proxyKey{}).(*proxy.Proxy).Cut() },
	"heal": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Value(proxyKey{}).(*proxy.Proxy).Heal() },
}

// eventually polls, as other processes send a test no events.
func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(40 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func TestLinksNoDockerCode(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	if found := regexp.MustCompile(`.*(docker|moby|testcontainers).*`).FindAllString(string(out), -1); found != nil {
		t.Errorf("coordctl links %q", found)
	}
}
