package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
)

var openACL = zk.WorldACL(zk.PermAll)

func testStoredLayout(f *fixture) {
	s, native := f.session(), f.native()
	item := f.create("/queue/item-", "")
	item.Sequential = true
	ops := []driver.Op{f.create("/a/full", "data"), f.create("/a/empty", ""), f.entry("/lock"), item}
	for i, result := range f.commit(s, ops...) {
		data, stat, err := native.Get(result.Path)
		f.is(err, nil)
		if string(data) != string(ops[i].Data) || stat.Mzxid != result.Revision || stat.Czxid != result.Revision ||
			(stat.EphemeralOwner != 0) != ops[i].Ephemeral || stat.NumChildren != 0 {
			f.Errorf("%+v is stored as %q, %+v", result, data, stat)
		}
		if ops[i].Sequential && result.Path != ops[i].Path+"0000000000" {
			f.Errorf("the first sequential child is %s", result.Path)
		}
		if node := f.read(s, result.Path[len(f.ns):], driver.Self)[0]; node.Dir {
			f.Errorf("%s reads as a directory", node.Path)
		}
	}
	nodes := f.read(s, "", driver.Subtree)
	if nodes = slices.DeleteFunc(nodes, func(n driver.Node) bool { return n.Dir && !private(n.Path) }); len(nodes) != len(ops) {
		f.Errorf("apart from directories, the subtree is %+v", nodes)
	}
}

func testForeignZnodes(f *fixture) {
	s, native := f.session(), f.native()
	must(native.Create(f.ns, nil, 0, openACL))
	must(native.Create(f.ns+"/dir", []byte{}, 0, openACL))
	must(native.Create(f.ns+"/node", []byte("java"), 0, openACL))
	must(native.Create(f.ns+"/dir/_c_x-lock-", nil, zk.FlagEphemeral|zk.FlagSequence, openACL))

	if !f.read(s, "/dir", driver.Self)[0].Dir {
		f.Error("an empty znode that nobody wrote is not a directory")
	}
	f.refuses(s, driver.ErrNotFound, f.set("/dir", "x", 0))
	f.refuses(s, driver.ErrExists, f.create("/node", ""))
	f.commit(s, f.set("/node", "go", f.read(s, "/node", driver.Self)[0].Version))
	if ours := f.commit(s, f.entry("/dir"))[0]; ours.Seq != 1 || len(ours.Siblings) != 2 {
		f.Errorf("behind a foreign entry, ours is %+v", ours)
	}

	// What the session remembers of /node must not outlive the node.
	f.is(native.Delete(f.ns+"/node", -1), nil)
	must(native.Create(f.ns+"/node", nil, 0, openACL))
	f.refuses(s, driver.ErrNotFound, f.set("/node", "x", 0))
	f.refuses(s, driver.ErrNotFound, f.delete("/node"))
}

func testPin(f *fixture) {
	s, native := f.session(), f.native()
	f.commit(s, f.create("/dir/child", ""))
	f.commit(s, f.create("/dir", "kept"))
	f.refuses(s, driver.ErrNotEmpty, f.delete("/dir"))
	f.commit(s, f.delete("/dir/child"))
	if names, _, _ := native.Children(f.ns + "/dir"); !slices.Equal(names, []string{driver.Private}) {
		f.Errorf("the container has children %q, and needs a pin", names)
	}
	if nodes := f.read(s, "/dir", driver.Names); len(nodes) != 0 {
		f.Errorf("the pin shows: %v", nodes)
	}
	f.commit(s, f.delete("/dir"))
	if exists, _, _ := native.Exists(f.ns + "/dir"); exists {
		f.Error("the deleted node is still there")
	}

	must(native.CreateContainer(f.ns+"/empty", nil, zk.FlagContainer, openACL))
	f.commit(s, f.create("/empty", "kept"))
	if pinned, _, _ := native.Exists(privateOf(f.ns + "/empty")); !pinned {
		f.Error("a node over an empty container has no pin")
	}
}

func testLeftovers(f *fixture) {
	s, native := f.session(), f.native()
	f.commit(s, f.create("/node", "x"))
	var dirs []any
	for i := range 2 * maxLeftovers {
		dir := fmt.Sprint(f.ns, "/node/", i)
		dirs = append(dirs, &zk.CreateRequest{Path: dir, Acl: openACL}, &zk.CreateRequest{Path: dir + "/sub", Acl: openACL})
	}
	must(native.Multi(dirs...))
	f.commit(s, f.create("/node/7/sub/real", ""))
	f.refuses(s, driver.ErrNotEmpty, f.delete("/node"))
	if n := len(f.read(s, "/node", driver.Names)); n != 2*maxLeftovers {
		f.Errorf("a refused delete left %d directories", n)
	}
	f.commit(s, f.delete("/node/7/sub/real"))
	f.commit(s, f.delete("/node"))

	f.commit(s, release(f.commit(s, f.entry("/used/a/b"))[0]))
	ephemeral := f.create("/used", "")
	ephemeral.Ephemeral = true
	f.commit(s, ephemeral)
	f.refuses(s, driver.ErrEphemeralParent, f.create("/used/a/b", ""))
}

func testFailedCommitMakesNoDirs(f *fixture) {
	s := f.session()
	f.commit(s, f.create("/taken", ""))
	f.refuses(s, driver.ErrExists, f.entry("/new/lock"), f.create("/taken", ""))
	if nodes := f.read(s, "/new", driver.Self); len(nodes) != 0 {
		f.Errorf("left behind: %v", nodes)
	}
}

// delayed plans ops now, and returns a function that sends them.
func (f *fixture) delayed(s *session, thorough bool, ops ...driver.Op) func() error {
	l := must(s.connected(f.ctx))
	p := must(s.surveyAndPlan(f.ctx, l, ops, thorough))
	return func() error {
		_, err := p.send(f.ctx, l, ops)
		return err
	}
}

func testLateWriteMeetsNewNode(f *fixture) {
	s, rival := f.session(), f.session()
	old := f.commit(s, f.create("/n", "old"))[0].Revision
	send := f.delayed(s, false, f.set("/n", "late", old))
	f.commit(rival, f.delete("/n"))
	f.commit(rival, f.create("/n", "new"))
	f.is(send(), errOutdated)
	f.refuses(s, driver.ErrConflict, f.set("/n", "late", old))

	send = f.delayed(s, true, f.set("/n", "late", 0))
	f.commit(rival, f.delete("/n"))
	f.commit(rival, f.entry("/n"))
	f.is(send(), errOutdated)

	send = f.delayed(s, true, f.create("/n", "late"))
	f.commit(rival, f.create("/n", "first"))
	f.is(send(), errOutdated)
}

func testLateDeleteMeetsChild(f *fixture) {
	s, rival := f.session(), f.session()
	f.commit(s, f.create("/n", "x"))
	must(f.native().Create(f.ns+"/n/dir", nil, 0, openACL))
	send := f.delayed(s, true, f.delete("/n"))
	f.commit(rival, f.create("/n/dir", ""))
	f.is(send(), errOutdated)
	f.refuses(s, driver.ErrNotEmpty, f.delete("/n"))
}

func testBusyNode(f *fixture) {
	const writers, each = 8, 10
	f.commit(f.session(), f.create("/put", ""), f.create("/count", ""))
	var wg sync.WaitGroup
	for range writers {
		s := f.session()
		wg.Go(func() {
			for done := 0; done < each; {
				n := must(s.Read(f.ctx, driver.Query{Path: f.ns + "/count"}))[0]
				_, err := s.Commit(f.ctx, []driver.Op{f.set("/put", "x", 0), f.set("/count", string(n.Data)+"|", n.Version)})
				if err == nil {
					done++
				} else if !errors.Is(err, driver.ErrConflict) {
					f.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	if n := len(f.read(f.session(), "/count", driver.Self)[0].Data); n != writers*each {
		f.Errorf("counted %d of %d", n, writers*each)
	}
}

func testRequestCounts(f *fixture) {
	s := f.session()
	first := f.create("/"+driver.Receipts+"/r", "")
	first.Ephemeral, first.Unique = true, true
	revision := f.commit(s, first, f.entry("/lock"), f.entry("/fresh/0"), f.create("/n", ""))[0].Revision

	expect := func(what string, want int, ops ...driver.Op) (results []driver.Result) {
		receipt := driver.Op{Kind: driver.Set, Path: first.Path, Version: revision, Unique: true}
		if got := f.requests(s, func() { results = f.commit(s, append(ops, receipt)...) }); got != want {
			f.Errorf("%s took %d requests, want %d", what, got, want)
		}
		revision = results[len(ops)].Revision
		return results
	}
	held := expect("a lock and its listing", 2, f.entry("/lock"))[0]
	expect("a guarded set", 1, driver.Op{Kind: driver.Check, Path: held.Path, Unique: true}, f.set("/n", "x", 0))
	expect("a compare-and-set", 3, f.set("/n", "y", revision))
	expect("a release", 1, release(held))
	expect("two new locks and their listings", 2, f.entry("/fresh/1"), f.entry("/fresh/2"))
	expect("a delete", 1, f.delete("/n"))
	expect("a create", 1, f.create("/n", ""))
}

func testOversizedRequest(f *fixture) {
	s := f.session()
	l := must(s.connected(f.ctx))
	f.refuses(s, driver.ErrTooLarge, f.create("/n", string(make([]byte, 1<<20))))
	f.commit(s, f.create("/n", ""))
	if l.life.Err() != nil {
		f.Error("the connection dropped:", context.Cause(l.life))
	}
}
