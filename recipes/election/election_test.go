package election_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/election"
	"github.com/quorate-go/quorate/recipes/lock"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
}

// bubble runs test on a fake clock, where a leaked goroutine or a deadlock fails it.
func bubble(t *testing.T, test func(*testing.T, *coord.Client, *faults.Link), options ...coord.Option) {
	synctest.Test(t, func(t *testing.T) {
		link := faults.New(memory.NewCluster().Open)
		defer link.Close()
		c := must(coord.Open(t.Context(), "mem://test", append(options, coord.WithDriver(link.Open))...))
		defer c.Close()
		test(t, c, link)
	})
}

func TestRunPacesAFunctionThatReturnsAtOnce(t *testing.T) {
	bubble(t, func(t *testing.T, c *coord.Client, _ *faults.Link) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		terms := 0
		err := election.New(c, "/e").Run(ctx, func(context.Context) error {
			if terms++; terms > 130 {
				return errors.New("a hot loop")
			}
			return nil
		})
		wantError(t, err, context.DeadlineExceeded)
		if terms < 60 {
			t.Errorf("only %d terms in a minute", terms)
		}
	})
}

func TestRunCampaignsAgainWhenAGuardIsFirstToTellOfEviction(t *testing.T) {
	bubble(t, func(t *testing.T, c *coord.Client, _ *faults.Link) {
		terms, done := 0, errors.New("done")
		err := election.New(c, "/e").Run(t.Context(), func(ctx context.Context) error {
			if terms++; terms == 2 {
				return done
			}
			term := election.TermOf(ctx)
			wantError(t, lock.Evict(ctx, c, "/e", term.Token()), nil)
			_, err := c.Commit(ctx, term.Guard(), coord.CreateOp("/late", nil))
			wantError(t, err, coord.ErrFenced)
			return err
		})
		wantError(t, err, done)
	})
}

func TestRunResignsAfterAPanic(t *testing.T) {
	bubble(t, func(t *testing.T, c *coord.Client, _ *faults.Link) {
		e := election.New(c, "/e")
		defer func() {
			if recover() == nil {
				t.Error("the panic was swallowed")
			}
			_, err := e.Leader(t.Context())
			wantError(t, err, election.ErrNoLeader)
		}()
		_ = e.Run(t.Context(), func(context.Context) error { panic("bug") })
	})
}

func TestACampaignOutlastsTheRetryPolicy(t *testing.T) {
	bubble(t, func(t *testing.T, c *coord.Client, link *faults.Link) {
		latch := must(election.New(c, "/e").Join(t.Context()))
		first := must(latch.Await(t.Context()))
		link.Cut()
		time.Sleep(time.Hour)
		wantError(t, context.Cause(first.Context()), coord.ErrSessionLost)
		if latch.Term() != nil {
			t.Error("a latch that is cut off still leads")
		}
		link.Expire()
		link.Heal()
		if second := must(latch.Await(t.Context())); second.Token() <= first.Token() {
			t.Errorf("the token went from %d to %d", first.Token(), second.Token())
		}
	}, coord.WithRetry(coord.RetryNTimes(0, 0)))
}

func TestClosingTheClientEndsEveryCampaign(t *testing.T) {
	bubble(t, func(t *testing.T, c *coord.Client, _ *faults.Link) {
		ctx, e := t.Context(), election.New(c, "/e")
		var waiting *election.Latch
		wantError(t, e.Run(ctx, func(ctx context.Context) error {
			waiting = must(e.Join(ctx))
			c.Close()
			return ctx.Err()
		}), coord.ErrClosed)
		_, err := waiting.Await(ctx)
		wantError(t, err, coord.ErrClosed)
		_, err = e.Join(ctx)
		wantError(t, err, coord.ErrClosed)
		wantError(t, waiting.Close(), nil)
	})
}

func TestBadInputEndsACampaign(t *testing.T) {
	bubble(t, func(t *testing.T, c *coord.Client, _ *faults.Link) {
		wantError(t, election.New(c, "e").Run(t.Context(), nil), coord.ErrInvalidPath)
		_, err := election.New(c, "/e", election.WithID(strings.Repeat("x", 1<<20))).Join(t.Context())
		wantError(t, err, coord.ErrTooLarge)
	})
}

func TestEntriesAreNamedAsCuratorExpects(t *testing.T) {
	bubble(t, func(t *testing.T, c *coord.Client, _ *faults.Link) {
		run := func(e *election.Election) { go func() { _ = e.Run(t.Context(), nil) }() }
		id := election.WithID("me")
		must(election.New(c, "/e", id).Join(t.Context()))
		must(election.New(c, "/e", id, election.WithCuratorSelector()).Join(t.Context()))
		run(election.New(c, "/e", id))
		synctest.Wait()
		run(election.New(c, "/e", id, election.WithCuratorLatch()))
		synctest.Wait()
		entries := must(lock.Contenders(t.Context(), c, "/e"))
		for i, marker := range []string{"-latch-", "-lock-", "-lock-", "-latch-"} {
			if got := entries[i]; !strings.HasSuffix(strings.TrimRight(got.Path, "0123456789"), marker) || got.Label != "me" {
				t.Errorf("entry %d is %+v, want the marker %q", i, got, marker)
			}
		}
		c.Close() // before any of them leads
	})
}

func TestACandidateShowsWhoItIsAndSinceWhen(t *testing.T) {
	bubble(t, func(t *testing.T, c *coord.Client, _ *faults.Link) {
		e, terms, done := election.New(c, "/e", election.WithID("zoë")), 0, errors.New("done")
		wantError(t, e.Run(t.Context(), func(ctx context.Context) error {
			got := must(lock.Contenders(ctx, c, "/e"))[0]
			if got.Label != "zoë" || got.Host != must(os.Hostname()) || got.PID != os.Getpid() || !got.Since.Equal(time.Now()) {
				t.Errorf("at %v the candidate shows as %+v", time.Now(), got)
			}
			if leader := must(e.Leader(ctx)); leader.ID != "zoë" {
				t.Errorf("the leader's ID is %q", leader.ID)
			}
			wantError(t, lock.Revoke(ctx, c, "/e", got.Token), lock.ErrNotRevocable)
			time.Sleep(time.Hour)
			if terms++; terms == 2 {
				return done
			}
			return nil
		}), done)
	})
}

func TestEntriesSharedWithCuratorHoldOnlyTheID(t *testing.T) {
	bubble(t, func(t *testing.T, c *coord.Client, _ *faults.Link) {
		for path, option := range map[string]election.Option{"/latch": election.WithCuratorLatch(), "/selector": election.WithCuratorSelector()} {
			must(election.New(c, path, election.WithID("zoë"), option).Join(t.Context()))
			if data := must(c.List(t.Context(), path, coord.Children))[0].Data; string(data) != "zoë" {
				t.Errorf("the entry at %s holds %q", path, data)
			}
			if leader := must(election.New(c, path).Leader(t.Context())); leader.ID != "zoë" {
				t.Errorf("the leader at %s is %q", path, leader.ID)
			}
		}
	})
}

func TestClosingAClientElectsNoneOfItsCandidates(t *testing.T) {
	for range 200 {
		bubble(t, func(t *testing.T, c *coord.Client, _ *faults.Link) {
			ctx, e := t.Context(), election.New(c, "/e")
			must(must(e.Join(ctx)).Await(ctx))
			waiting := must(e.Join(ctx))
			synctest.Wait()
			go c.Close()
			if _, err := waiting.Await(ctx); !errors.Is(err, coord.ErrClosed) || errors.Is(err, context.Canceled) {
				t.Fatalf("got %v, want ErrClosed alone", err)
			}
		})
	}
}
