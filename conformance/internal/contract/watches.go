package contract

import (
	"fmt"
	"strconv"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

func watchFollowsANode(e *kit.Env) {
	s, writer := open(e), open(e)
	w := s.watch("/dir/a", driver.Self)
	kit.Equal(e, w.text(), "", "the snapshot of a missing node is empty")
	writer.do(create("/dir/a", "1"))
	w.until("a watch sees its node come, ancestors and all", "/dir/a=1")
	writer.do(create("/dir/ab", "another"))

	version := writer.do(set("/dir/a", "1", anyVersion)).Revision
	for w.now["/dir/a"].Version != version {
		w.next("a watch sees a set of the same data")
	}
	kit.Equal(e, w.now["/dir/a"].Created, s.get("/dir/a").Created, "a watch and a read agree on Created")

	writer.do(remove("/dir/a", anyVersion))
	w.until("a watch sees a delete", "")
	writer.do(ephemeral("/dir/a", "2"))
	w.until("a watch outlives its node", "/dir/a=2")
	e.Require(w.now["/dir/a"].Ephemeral, "a watch marks an ephemeral node")
	e.NoError(writer.raw.Close(e.Context()), "a session closes")
	w.until("a watch sees a node go with its session", "")

	s.do(create("/dir/a/child", ""))
	s.do(create("/dir/a", "3"))
	w.until("a watch sees a create over a directory", "/dir/a=3")
}

func watchFollowsChildren(e *kit.Env) {
	s, writer := open(e), open(e)
	names, children := s.watch("/p", driver.Names), s.watch("/p", driver.Children)
	expect := func(rule, wantNames, wantChildren string) {
		names.until("a Names watch "+rule, wantNames)
		children.until("a Children watch "+rule, wantChildren)
	}
	writer.commit(create("/p/a", "1"), create("/p/b", "1"), create("/pq/c", "1"))
	expect("sees children come", "/p/a /p/b", "/p/a=1 /p/b=1")
	writer.commit(set("/p/a", "2", anyVersion), remove("/p/b", anyVersion))
	expect("sees children change and go", "/p/a", "/p/a=2")
	writer.do(remove("/p/a", anyVersion))
	expect("sees the last child go", "", "")

	made := writer.do(entry("/p/e-"))
	expect("outlives its parent", made.Path, made.Path+"=entry")
	wantLine(e, names.now, []driver.Result{made})
	wantLine(e, children.now, []driver.Result{made})
	e.NoError(writer.raw.Close(e.Context()), "a session closes")
	expect("sees a child go with its session", "", "")

	s.do(create("/p/dir/leaf", "1"))
	names.until("a Names watch sees a directory come", "/p/dir")
	for !children.now["/p/dir"].Dir {
		children.next("a Children watch sees a directory come")
	}
	s.do(create("/p/dir", "1"))
	expect("sees a create over a directory", "/p/dir", "/p/dir=1")
}

func watchFollowsASubtree(e *kit.Env) {
	s, writer := open(e), open(e)
	w := s.watch("/t", driver.Subtree)
	for range 2 {
		writer.commit(create("/t/a/b/c", "1"), ephemeral("/t/e/f", "1"), create("/tt", "1"))
		w.until("a Subtree watch sees descendants come", "/t/a/b/c=1 /t/e/f=1")
		writer.do(create("/t", "root"))
		writer.commit(set("/t/a/b/c", "2", anyVersion), remove("/t/e/f", anyVersion), remove("/tt", anyVersion))
		w.until("a Subtree watch sees its root, and changes at any depth", "/t=root /t/a/b/c=2")
		writer.do(remove("/t/a/b/c", anyVersion))
		writer.do(remove("/t", anyVersion))
		w.until("a Subtree watch sees the whole tree go", "")
	}
}

func watchStartsCurrentWithNoGap(e *kit.Env) {
	s, writer := open(e), open(e)
	for round := range rounds {
		parent := fmt.Sprintf("/%d", round)
		path := parent + "/a"
		q := driver.Query{Path: parent, Scope: driver.Scope(round % 4)}
		if q.Scope == driver.Self {
			q.Path = path
		}
		writer.do(ephemeral(path, ""))
		w := s.watchQuery(q)
		kit.Equal(e, w.now.written().paths(), path, "a watch's snapshot is as current as a read")
		w.stop()

		q.Relaxed = round%8 < 4
		e.Parallel(2, func(i int) {
			if i == 0 {
				w = s.watchQuery(q)
			} else {
				writer.do(remove(path, anyVersion))
			}
		})
		w.until("no change falls between a snapshot and the updates", "")
		w.stop()
	}
}

func watchNeverGoesBack(e *kit.Env) {
	s, writer := open(e), open(e)
	writer.do(create("/p/a", "0"))
	watchers := []*watcher{s.watch("/p/a", driver.Self), s.watch("/p", driver.Children), s.watch("/", driver.Subtree)}
	const last = 2 * rounds
	done := e.Go(func() {
		for i := 1; i <= last; i++ {
			if i%5 == 0 {
				writer.do(remove("/p/a", anyVersion))
				writer.do(create("/p/a", strconv.Itoa(i)))
			} else {
				writer.do(set("/p/a", strconv.Itoa(i), anyVersion))
			}
		}
	})
	e.Parallel(len(watchers), func(i int) { watchers[i].until("a watch keeps up with a busy node", fmt.Sprint("/p/a=", last)) })
	kit.Await(e, done, "commits go on beside watches")
}

func watchedNamesWereReal(e *kit.Env) {
	s, writer := open(e), open(e)
	writer.do(ephemeral("/line/a0", ""))
	w := s.watch("/line", driver.Names)
	done := e.Go(func() { leapfrog(writer) })
	for w.text() != "/line/end" {
		w.next("a Names watch keeps up with a busy line")
		e.Require(len(w.now) == 1 || len(w.now) == 2, "each update leaves a set of children that the server had: it never had {%s}", w.text())
	}
	kit.Await(e, done, "commits go on beside watches")
}

func watchCatchesUpOrFails(e *kit.Env) {
	s, writer := openFaulty(e), open(e)
	writer.commit(create("/p/changed", "0"), create("/p/gone0", ""))
	watchers := []*watcher{s.watch("/p/changed", driver.Self), s.watch("/p", driver.Names), s.watch("/p", driver.Children), s.watch("/", driver.Subtree)}
	for i, fault := range []func(){s.net.Cut, s.net.DropReplies, s.net.Reset} {
		fault()
		data, fresh := strconv.Itoa(i+1), fmt.Sprint("/p/gone", i+1)
		writer.commit(set("/p/changed", data, anyVersion), remove(fmt.Sprint("/p/gone", i), anyVersion), create(fresh, ""))
		e.Sleep(kit.Moment)
		s.net.Heal()
		s.awaitRenewal()
		all := "/p/changed=" + data + " " + fresh + "="
		for j, want := range []string{"/p/changed=" + data, "/p/changed " + fresh, all, all} {
			watchers[j].until("a watch never skips a change silently", want)
		}
	}
}

func slowWatcherBlocksNobody(e *kit.Env) {
	s := open(e)
	s.do(create("/p/a", ""))
	slow, quick := s.watch("/p", driver.Children), s.watch("/p", driver.Children)
	for i := range rounds {
		s.do(set("/p/a", strconv.Itoa(i), anyVersion))
		quick.until("a watch goes on while another is not read", fmt.Sprint("/p/a=", i))
	}
	kit.Must(s.raw.Renew(e.Context()))
	slow.until("a slow watch catches up or fails", quick.text())
}

func watchEndsWhenAsked(e *kit.Env) {
	s := open(e)
	s.do(create("/a", "1"))
	kept := s.watch("/a", driver.Self)
	s.watch("/a", driver.Self).stop()
	kit.Await(e, e.Go(func() {
		for range s.raw.Watch(e.Context(), driver.Query{Path: s.abs("/a")}) {
			break
		}
	}), "a watch ends when its reader stops")
	s.do(set("/a", "2", anyVersion))
	kept.until("ending one watch leaves another on the same node", "/a=2")
}
