package group_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/group"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const path = "/agents/a"

func TestRestartOutwaitsADeadSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		dead, restarted := cluster.Client(), cluster.Client()
		old := must(group.Keep(t.Context(), dead, path, []byte("old")))
		cluster.Cut(dead)
		node := must(group.Keep(t.Context(), restarted, path, []byte("new")))

		cluster.Heal(dead) // it was only cut off, and now wants the path back
		time.Sleep(time.Minute)
		if data := must(restarted.Get(t.Context(), path)).Data; string(data) != "new" || node.Err() != nil {
			t.Errorf("the path has %q, and its new node has error %v", data, node.Err())
		}
		if err := old.Err(); !errors.Is(err, coord.ErrExists) {
			t.Errorf("the old node has error %v", err)
		}
		check(old.Close())
		if !must(restarted.Exists(t.Context(), path)) {
			t.Error("closing the old node deleted the new one")
		}
	})
}

func TestKeepGivesUpOnALiveSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		must(group.Keep(t.Context(), cluster.Client(), path, nil))
		_, err := group.Keep(t.Context(), cluster.Client(), path, nil)
		if !errors.Is(err, coord.ErrExists) || errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "37.5s") {
			t.Errorf("with the default patience: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = group.Keep(ctx, cluster.Client(), path, nil)
		if !errors.Is(err, coord.ErrExists) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with a deadline: %v", err)
		}
	})
}

// Whatever the length of a cut, the node ends up in the live session. Past the
// client's deadline that means waiting for the old session's node, not adopting it.
func TestCutsOfEveryLength(t *testing.T) {
	for cut := time.Second; cut < 40*time.Second; cut += time.Second {
		synctest.Test(t, func(t *testing.T) {
			cluster := coordtest.New(t)
			c, onlooker := cluster.Client(), cluster.Client()
			node := must(group.Keep(t.Context(), c, path, []byte("1")))
			check(node.Set(t.Context(), []byte("2")))
			session, before := must(c.Session(t.Context())), must(onlooker.Get(t.Context(), path))

			cluster.Cut(c)
			time.Sleep(cut)
			if away := node.Err() != nil; away != (session.Err() != nil) {
				t.Errorf("after a cut of %v the node has error %v, and its session %v", cut, node.Err(), session.Err())
			}
			cluster.Heal(c)
			time.Sleep(time.Minute)

			after := must(onlooker.Get(t.Context(), path))
			untouched := after.Version == before.Version
			if string(after.Data) != "2" || node.Err() != nil || untouched != (session.Err() == nil) {
				t.Errorf("a cut of %v (session: %v) turned %+v into %+v, with error %v", cut, session.Err(), before, after, node.Err())
			}
		})
	}
}

func TestFailedSetChangesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client()
		node := must(group.Keep(t.Context(), c, path, []byte("1")))
		cluster.Cut(c)
		time.Sleep(time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := node.Set(ctx, []byte("2")); !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, coord.ErrOutcomeUnknown) {
			t.Errorf("Set of a node that is away: %v", err)
		}
		cluster.Heal(c)
		time.Sleep(time.Minute)
		if data := must(c.Get(t.Context(), path)).Data; string(data) != "1" {
			t.Errorf("the node came back with %q", data)
		}
	})
}

func TestCloseDuringACut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client(coord.WithSessionTTL(time.Hour))
		node := must(group.Keep(t.Context(), c, path, nil))
		cluster.Cut(c)
		if err := node.Close(); !errors.Is(err, coord.ErrUnavailable) {
			t.Errorf("Close with a silent server: %v", err)
		}
		cluster.Heal(c)
		time.Sleep(time.Minute)
		if must(c.Exists(t.Context(), path)) {
			t.Error("the node outlasted Close")
		}
	})
}

func TestSetOutlastsItsSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client()
		node := must(group.Keep(t.Context(), c, path, []byte("1")))
		cluster.Cut(c)
		time.AfterFunc(time.Minute, func() { cluster.Heal(c) })
		if err := node.Set(t.Context(), []byte("2")); err != nil {
			t.Fatalf("Set across the loss of the session: %v", err)
		}
		if data := must(c.Get(t.Context(), path)).Data; string(data) != "2" {
			t.Errorf("the node came back with %q", data)
		}
	})
}
