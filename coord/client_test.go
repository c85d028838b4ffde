package coord_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// hooks stand in for a session's calls. A nil one lets the call through.
type hooks struct {
	driver.Session
	commit func(ctx context.Context, next driver.Session, ops []driver.Op) ([]driver.Result, error)
	renew  func(ctx context.Context, next driver.Session) (driver.Grant, error)
}

func (h hooks) Commit(ctx context.Context, ops []driver.Op) ([]driver.Result, error) {
	if h.commit == nil {
		return h.Session.Commit(ctx, ops)
	}
	return h.commit(ctx, h.Session, ops)
}

func (h hooks) Renew(ctx context.Context) (driver.Grant, error) {
	if h.renew == nil {
		return h.Session.Renew(ctx)
	}
	return h.renew(ctx, h.Session)
}

func openHooked(t *testing.T, h hooks, options ...coord.Option) *coord.Client {
	t.Helper()
	cluster := memory.NewCluster()
	options = append(options, coord.WithDriver(func(ctx context.Context, cfg driver.Config) (_ driver.Session, err error) {
		h.Session, err = cluster.Open(ctx, cfg)
		return h, err
	}))
	c, err := coord.Open(t.Context(), "mem:///app?ttl=10s", options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	for url, cause := range map[string]string{
		"zk://me:hunter2@h":          `(registered: mem): add import _ "github.com/quorate-go/quorate/backends/zookeeper"`,
		"redis://h":                  "backends/all",
		"mem://m?tll=1s":             `unknown URL option "tll"`,
		"mem://me:hunter2@m?ttl=1ns": "TTL",
	} {
		_, err := coord.Open(t.Context(), url)
		if !errors.Is(err, coord.ErrConfig) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want ErrConfig that mentions %s and no secret", url, err, cause)
		}
	}
}

func TestOpenGivesUpWithTheServersError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := coord.Open(t.Context(), "any://me:hunter2@h:1?connect_timeout=2s", coord.WithDriver(
			func(context.Context, driver.Config) (driver.Session, error) {
				return nil, errors.New("connection refused")
			}))
		const want = "open any://h:1: no session within 2s: server unavailable: connection refused"
		if !errors.Is(err, coord.ErrUnavailable) || err.Error() != want || time.Since(start) != 2*time.Second {
			t.Errorf("after %v got %v, want %s", time.Since(start), err, want)
		}
	})
}

func TestOptionsBeatTheURL(t *testing.T) {
	c := openHooked(t, hooks{}, coord.WithSessionTTL(time.Minute), coord.WithNamespace("/other"))
	session, err := c.Session(t.Context())
	if err != nil || session.TTL() != time.Minute || c.Namespace() != "/other" {
		t.Errorf("got TTL %v, namespace %s, error %v", session.TTL(), c.Namespace(), err)
	}
}

func TestDeadlineCountsFromTheSendAndALateReplyRevivesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		renewals := 0
		start := time.Now()
		c := openHooked(t, hooks{renew: func(ctx context.Context, next driver.Session) (driver.Grant, error) {
			grant, err := next.Renew(ctx)
			if renewals++; renewals <= 2 {
				time.Sleep(time.Duration(renewals*renewals) * 1500 * time.Millisecond)
			}
			return grant, err
		}})
		session, _ := c.Session(t.Context())
		<-session.Context().Done()
		if got := time.Since(start); got != 8*time.Second || !errors.Is(session.Err(), coord.ErrSessionLost) {
			t.Errorf("the session ended after %v with %v, want it lost after the TTL less the margin", got, session.Err())
		}
		next, err := c.Session(t.Context())
		if err != nil || next == session || time.Since(start) < 10*time.Second {
			t.Errorf("after %v got %v; want a new session, after the margin", time.Since(start), err)
		}
	})
}

func TestRetryPolicyBoundsAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts := 0
		c := openHooked(t, hooks{commit: func(context.Context, driver.Session, []driver.Op) ([]driver.Result, error) {
			attempts++
			return nil, driver.ErrUnavailable
		}}, coord.WithRetry(coord.RetryNTimes(3, time.Second)))
		if _, err := c.Create(t.Context(), "/a", nil); !errors.Is(err, coord.ErrUnavailable) || attempts != 4 {
			t.Errorf("got %v after %d attempts, want ErrUnavailable after 4", err, attempts)
		}
	})
}

// Writes that pile up share commits, and one that is refused takes no other with it.
func TestGroupCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		commits := make(chan int, 1000)
		c := openHooked(t, hooks{commit: func(ctx context.Context, next driver.Session, ops []driver.Op) ([]driver.Result, error) {
			commits <- len(ops)
			time.Sleep(time.Millisecond)
			for _, op := range ops {
				if op.Path == "/app/secret" {
					return nil, driver.ErrDenied
				}
			}
			return next.Commit(ctx, ops)
		}})
		want := map[string]error{"/secret": coord.ErrDenied, "/taken": coord.ErrExists}
		for i := range 200 {
			want[fmt.Sprint("/n", i)] = nil
		}
		if _, err := c.Create(t.Context(), "/taken", nil); err != nil {
			t.Fatal(err)
		}
		for path, want := range want {
			go func() {
				if result, err := c.Create(t.Context(), path, nil); !errors.Is(err, want) || err == nil && result.Path != path {
					t.Errorf("create %s: got %v, %v; want %v", path, result, err, want)
				}
			}()
		}
		time.Sleep(time.Second)
		if names, _ := c.Children(t.Context(), "/"); len(names) != 201 || len(commits) > 50 {
			t.Errorf("got %d nodes in %d commits, want 201 in at most 50", len(names), len(commits))
		}
	})
}

func TestSubSharesTheSessionAndClosesNothing(t *testing.T) {
	c := openHooked(t, hooks{})
	sub, err := c.Sub("/team")
	if err != nil {
		t.Fatal(err)
	}
	if created, err := sub.Create(t.Context(), "/a", []byte("x"), coord.Ephemeral); err != nil || created.Path != "/a" {
		t.Fatalf("got %v, %v", created, err)
	}
	_ = sub.Close()
	if n, err := c.Get(t.Context(), "/team/a"); err != nil || string(n.Data) != "x" {
		t.Errorf("got %v, %v", n, err)
	}
	if _, err := sub.Get(t.Context(), "/../a"); !errors.Is(err, coord.ErrInvalidPath) {
		t.Errorf("a path out of the namespace gave %v", err)
	}
}

func TestZeroVersionMatchesNothing(t *testing.T) {
	c := openHooked(t, hooks{})
	if _, err := c.Create(t.Context(), "/a", nil); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Set(t.Context(), "/a", nil, coord.Node{}.Version); !errors.Is(err, coord.ErrConflict) {
		t.Errorf("got %v, want ErrConflict", err)
	}
}

func TestCommitsThatCannotBeSettledHoldUpNoRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := openHooked(t, hooks{commit: func(ctx context.Context, next driver.Session, ops []driver.Op) ([]driver.Result, error) {
			if strings.HasPrefix(ops[0].Path, "/app/stuck") || strings.HasPrefix(string(ops[0].Data), "fence") {
				return nil, errors.New("no reply")
			}
			return next.Commit(ctx, ops)
		}})
		claim, _, err := c.Claim(t.Context(), "/held", nil)
		if err != nil {
			t.Fatal(err)
		}
		for i := range 4 {
			go func() { _, _ = c.Create(t.Context(), fmt.Sprint("/stuck", i), nil) }()
			synctest.Wait()
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := claim.Release(ctx); err != nil {
			t.Error(err)
		}
	})
}

// Otherwise a holder that leaves for Close could let in a waiter of the same client.
func TestSessionHasEndedForWhoeverHearsOfClose(t *testing.T) {
	for range 50 {
		c := openHooked(t, hooks{})
		session, err := c.Session(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		listening := make(chan struct{})
		c.Go(func(open context.Context) {
			for range 1000 { // Close ends these and the session in any order
				context.AfterFunc(open, func() {})
			}
			close(listening)
			<-open.Done()
			if err := session.Err(); !errors.Is(err, coord.ErrClosed) {
				t.Errorf("got %v, want ErrClosed", err)
			}
		})
		<-listening
		c.Close()
	}
}
