package curator

import (
	"context"
	"crypto/rand"
	_ "embed"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/quorate-go/quorate/backends/zookeeper"
	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
	java "github.com/quorate-go/quorate/internal/curator"
)

//go:embed testdata/Peer.java
var peerSource string

// path is where each case has its recipe, in a namespace of its own.
const path = "/recipes/subject"

func TestJavaAndGo(t *testing.T) {
	if testing.Short() {
		t.Skip("needs ZooKeeper and Java")
	}
	jvm, err := java.Start(t.Context(), "Peer", peerSource)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := jvm.Close(); err != nil {
			t.Error(err)
		}
	})
	server := servers.Run(t, servers.ZooKeeper)

	for _, c := range slices.Concat(lockCases(), electionCases(), barrierCases(), dataCases()) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			// Unlike the test's own context, this one lasts through the clean-up.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Minute)
			t.Cleanup(cancel)
			c.run(&scene{T: t, ctx: ctx, jvm: jvm, server: server, namespace: "curator-" + rand.Text()})
		})
	}
}

type testCase struct {
	name string
	run  func(*scene)
}

// A language is that of a process.
type language string

const (
	inGo   language = "Go"
	inJava language = "Java"
)

// bothWays makes two cases, with each language in each part.
func bothWays(name string, run func(s *scene, first, second language)) []testCase {
	return []testCase{
		{name + "/Go first", func(s *scene) { run(s, inGo, inJava) }},
		{name + "/Java first", func(s *scene) { run(s, inJava, inGo) }},
	}
}

// A scene is one case's share of the server and the JVM.
type scene struct {
	*testing.T
	ctx       context.Context
	jvm       *java.JVM
	server    *servers.Server
	namespace string
}

func (s *scene) client() *coord.Client {
	s.Helper()
	c, err := coord.Open(s.ctx, s.server.URL()+"/"+s.namespace)
	s.ok(err)
	s.Cleanup(func() { s.ok(c.Close()) })
	return c
}

// A peer is an instance of Peer.java, with a session of its own.
type peer struct {
	*scene
	name string
}

func (s *scene) peer() peer {
	s.Helper()
	p := peer{s, rand.Text()}
	s.ok(p.call("connect", strings.TrimPrefix(s.server.URL(), "zk://"), s.namespace, path))
	s.Cleanup(func() {
		if !s.Failed() { // or its thread may be stuck
			s.ok(p.call("close"))
		}
	})
	return p
}

func (p peer) call(method string, args ...any) error {
	return p.jvm.Call(p.ctx, p.name, nil, method, args...)
}

func ask[T any](p peer, method string, args ...any) (result T) {
	p.Helper()
	p.ok(p.jvm.Call(p.ctx, p.name, &result, method, args...))
	return result
}

func (s *scene) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func equal[T any](s *scene, what string, got, want T) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// becomes polls, as the JVM sends no events.
func becomes[T any](s *scene, what string, get func() T, want T) {
	s.Helper()
	deadline, _ := s.ctx.Deadline()
	got := get()
	for ; !reflect.DeepEqual(got, want) && time.Until(deadline) > 10*time.Second; got = get() {
		time.Sleep(10 * time.Millisecond)
	}
	equal(s, what, got, want)
}

// awaitChildren waits until n processes have their nodes at the path.
func (s *scene) awaitChildren(n int) {
	s.Helper()
	count := 0
	for update, err := range s.client().Watch(s.ctx, path, coord.Names) {
		s.ok(err)
		for _, change := range update.Changes {
			if change.Old == nil {
				count++
			} else if change.New == nil {
				count--
			}
		}
		if count == n {
			return
		}
	}
}

// A pending is a call that may block.
type pending <-chan error

func start(call func() error) pending {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

// grace is the time given for something to happen that must not.
const grace = 100 * time.Millisecond

func (s *scene) blocked(what string, calls ...pending) {
	s.Helper()
	time.Sleep(grace)
	for _, call := range calls {
		select {
		case err := <-call:
			s.Fatalf("%s returned too early, with %v", what, err)
		default:
		}
	}
}

func (s *scene) finish(calls ...pending) {
	s.Helper()
	for _, call := range calls {
		s.ok(<-call)
	}
}
