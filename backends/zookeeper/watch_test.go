package zookeeper

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
)

// relay replaces the only child of /p, again and again, until stopped.
func (f *fixture) relay() (stop func()) {
	s := f.session()
	child := func(i int) string { return fmt.Sprint("/p/", i) }
	f.commit(s, f.create(child(0), "x"))
	ctx, cancel := context.WithCancel(f.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i := 0; ctx.Err() == nil; i++ {
			// With the create first, not even half a commit leaves no child.
			if _, err := s.Commit(f.ctx, []driver.Op{f.create(child(i+1), "x"), f.delete(child(i))}); err != nil {
				f.Error(err)
				return
			}
		}
	}()
	return func() { cancel(); <-done }
}

func testChildrenAreOneSnapshot(f *fixture) {
	defer f.relay()()
	s := f.session()
	for range 300 {
		if nodes := must(s.Read(f.ctx, driver.Query{Path: f.ns + "/p", Scope: driver.Children, Relaxed: true})); len(nodes) != 1 {
			f.Fatalf("read %d children, and there is always one", len(nodes))
		}
	}
}

func testNamesNeverSkip(f *fixture) {
	defer f.relay()()
	s := f.session()
	for range 30 {
		next, stop := f.watch(s, "/p", driver.Names)
		view := map[string]bool{}
		for range 4 {
			update := next()
			for _, node := range update.Nodes {
				view[node.Path] = true
			}
			for _, path := range update.Deleted {
				delete(view, path)
			}
			if len(view) < 1 || len(view) > 2 {
				f.Fatalf("the children were never %v", view)
			}
		}
		stop()
	}
}

func testWatchesShareAPath(f *fixture) {
	s := f.session()
	self, stopSelf := f.watch(s, "/p", driver.Self)
	self()
	names, stopNames := f.watch(s, "/p", driver.Names)
	names()
	later, stopLater := f.watch(s, "/p", driver.Self)
	later()
	stopLater()

	f.commit(s, f.create("/p", "x"))
	if update := self(); len(update.Nodes) != 1 || string(update.Nodes[0].Data) != "x" {
		f.Errorf("the node's watch got %+v", update)
	}
	stopSelf()
	entry := f.commit(s, f.entry("/p"))[0]
	reads := f.requests(s, func() {
		if update := names(); !slices.EqualFunc(update.Nodes, entry.Siblings, func(a, b driver.Node) bool { return a.Path == b.Path }) {
			f.Errorf("the watch on names got %+v", update)
		}
	})
	if reads != 0 {
		f.Errorf("a new name cost %d requests", reads)
	}
	stopNames()

	const noWatcher = code(-121)
	_, err := must(s.connected(f.ctx)).send(request{op: opRemoveWatches, path: f.ns + "/p", arg: watchAny}).wait(f.ctx)
	f.is(err, noWatcher)
}

func testLargeTree(f *fixture) {
	const dirs, each = 20, 500
	s, native := f.session(), f.native()
	for d := range dirs {
		f.commit(s, f.create(fmt.Sprint("/tree/", d), "x"))
		var creates []any
		for i := range each {
			creates = append(creates, &zk.CreateRequest{Path: fmt.Sprint(f.ns, "/tree/", d, "/", i), Data: make([]byte, 100), Acl: openACL})
		}
		must(native.Multi(creates...))
	}
	next, _ := f.watch(s, "/tree", driver.Subtree)
	if n := len(next().Nodes); n != 1+dirs+dirs*each {
		f.Errorf("the snapshot has %d nodes", n)
	}
	must(native.Set(f.ns+"/tree/3/4", []byte("new"), -1))
	var update driver.Update
	if reads := f.requests(s, func() { update = next() }); reads != 1 || string(update.Nodes[0].Data) != "new" {
		f.Errorf("one change cost %d requests and gave %+v", reads, update)
	}
}
