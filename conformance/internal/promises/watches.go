package promises

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
)

func watchesCarryState(e *kit.Env) {
	c, writer := e.Client(), e.Client()
	ctx, stop := context.WithCancel(e.Context())
	defer stop()
	scopes := []coord.Scope{coord.Self, coord.Children, coord.Depth(1), coord.Subtree}
	var mirrors []*mirror
	for _, scope := range scopes {
		mirrors = append(mirrors, watch(ctx, e, c, "/p", scope))
	}
	expect := func(rule string, want ...string) {
		for i, m := range mirrors {
			m.until(rule, want[i])
		}
	}
	expect("a watch starts on a missing node", "", "", "", "")
	for _, path := range []string{"/p/a/deep", "/p/a", "/p"} {
		kit.Must(writer.Create(ctx, path, []byte("1")))
	}
	expect("a watch sees nodes come", "/p=1", "/p/a=1", "/p/a=1 /p=1", "/p/a/deep=1 /p/a=1 /p=1")

	kit.Must(writer.Put(ctx, "/p/a", []byte("2")))
	late := watch(ctx, e, c, "/p", coord.Children)
	e.NoError(late.next("a watch yields a snapshot"), "a watch yields a snapshot")
	kit.Equal(e, late.String(), "/p/a=2", "a snapshot is as current as a read, even beside an older watch")
	expect("a watch sees nodes change", "/p=1", "/p/a=2", "/p/a=2 /p=1", "/p/a/deep=1 /p/a=2 /p=1")

	e.NoError(writer.DeleteAll(ctx, "/p"), "DeleteAll removes a tree")
	expect("a watch sees nodes go", "", "", "", "")
	stop()
	e.WantError(late.reach("a watch ends with its context", "never"), context.Canceled, "a watch ends with its context")
	e.WantClean()
}

func watchesOutlastOutages(e *kit.Env) {
	c, writer, ctx := e.Client(), e.Client(), e.Context()
	kit.Must(writer.Commit(ctx, coord.CreateOp("/p/changed", nil), coord.CreateOp("/p/n0", nil)))
	m := watch(ctx, e, c, "/p", coord.Subtree)
	m.until("a watch yields a snapshot", "/p/changed= /p/n0=")
	for i, outage := range []func(){
		c.Net.Cut,
		c.Net.DropReplies,
		func() { c.Net.Cut(); c.Net.Reset() },
		func() { c.Link.Expire(); c.Net.Cut() },
	} {
		outage()
		data, fresh := strconv.Itoa(i), fmt.Sprint("/p/n", i+1)
		kit.Must(writer.Commit(ctx,
			coord.SetOp("/p/changed", []byte(data), coord.AnyVersion), coord.DeleteOp(fmt.Sprint("/p/n", i), coord.AnyVersion), coord.CreateOp(fresh, nil)))
		c.Net.Heal()
		m.until("a watch catches up after an outage, deletions included", "/p/changed="+data+" "+fresh+"=")
	}
}

func watchSaysWhenItIsStale(e *kit.Env) {
	c, writer, ctx := e.Client(kit.ShortLived()), e.Client(), e.Context()
	m := watch(ctx, e, c, "/a", coord.Self)
	m.until("a watch yields a snapshot", "")
	c.Net.Cut()
	for !m.stale {
		e.NoError(m.next("a watch on a silent server says that it is stale"), "a watch outlasts an outage")
	}
	kit.Must(writer.Create(ctx, "/a", []byte("1")))
	e.AwaitState(c, coord.Lost, "a client that stays cut off loses its session")
	c.Net.Heal()
	m.until("a watch resumes in the next session", "/a=1")
}

func slowReaderBlocksNobody(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	slow, quick := watch(ctx, e, c, "/a", coord.Self), watch(ctx, e, c, "/a", coord.Self)
	slow.until("a watch yields a snapshot", "")
	const writes = 30
	for i := range writes {
		if i == writes/2 {
			c.Net.Reset()
		}
		kit.Must(c.Put(ctx, "/a", []byte(strconv.Itoa(i))))
		quick.until("a reader that blocks holds up no other watch, write or reconnection", fmt.Sprint("/a=", i))
	}
	updates := 0
	for ; slow.String() != quick.String(); updates++ {
		e.NoError(slow.next("a slow reader catches up"), "a slow reader catches up")
	}
	e.Require(updates <= 3, "what a slow reader has missed is merged, and not queued: it got %d updates", updates)
}

// manyWatchesOutlastAReset watches more than a megabyte of paths, which is more
// than ZooKeeper takes in one request.
func manyWatchesOutlastAReset(e *kit.Env) {
	c, writer, ctx := e.Client(), e.Client(), e.Context()
	path := func(i int) string { return fmt.Sprintf("/w/%04d%s", i, strings.Repeat("x", 900)) }
	mirrors := make([]*mirror, 1200)
	for i := range mirrors {
		mirrors[i] = watch(ctx, e, c, path(i), coord.Self)
	}
	for _, m := range mirrors {
		m.until("each of many watches yields a snapshot", "")
	}
	c.Net.Reset()
	for _, i := range []int{0, len(mirrors) / 2, len(mirrors) - 1} {
		kit.Must(writer.Create(ctx, path(i), nil))
		mirrors[i].until("each of many watches outlasts a reset", path(i)+"=")
	}
}
