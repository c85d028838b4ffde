package zookeeper

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord/driver"
)

func TestSlowReaper(t *testing.T) {
	addr := reapingAt(t, 300)
	runFixture(t, addr, "NodeOutlivesTheSweep", testNodeOutlivesTheSweep)
	runFixture(t, addr, "RenewedMarkerOutlivesTheSweep", testRenewedMarkerOutlivesTheSweep)
}

func TestRestingReaper(t *testing.T) {
	runFixture(t, reapingAt(t, 1), "WhileMarkersStand", testWhileMarkersStand)
}

// reapingAt starts a server of the test's own, and returns its address.
func reapingAt(t *testing.T, perMinute int) string {
	if testing.Short() {
		t.Skip("needs a server")
	}
	return strings.TrimPrefix(servers.Run(t, servers.ZooKeeper, servers.WithReapRate(perMinute)).URL(), "zk://")
}

// removers has each way in which a session removes the directory parent/dir.
var removers = map[string]func(f *fixture, s *session, parent string){
	"pruned": func(f *fixture, s *session, parent string) {
		f.refuses(s, driver.ErrNotFound, f.delete(parent+"/dir"))
	},
	"pruned-from-above": func(f *fixture, s *session, parent string) {
		f.refuses(s, driver.ErrNotFound, f.delete(parent))
	},
	"left-over": func(f *fixture, s *session, parent string) {
		f.commit(s, f.create(parent, ""))
		f.commit(s, f.delete(parent))
	},
	"pinned": func(f *fixture, s *session, parent string) {
		f.commit(s, f.create(parent+"/dir", ""))
		f.commit(s, f.delete(parent+"/dir"))
	},
	"replaced": func(f *fixture, s *session, parent string) {
		ephemeral := f.create(parent+"/dir", "")
		ephemeral.Ephemeral = true
		f.commit(s, ephemeral)
		f.commit(s, f.delete(parent+"/dir"))
	},
}

func testNodeOutlivesTheSweep(f *fixture) {
	remover, creator := f.session(), f.session()
	var dirs []string
	for way := range removers {
		for i := range 3 {
			dirs = append(dirs, fmt.Sprintf("/%s/%d/dir", way, i))
		}
	}
	f.awaitListing(remover, dirs...)
	for _, dir := range dirs {
		removers[strings.Split(dir, "/")[1]](f, remover, driver.Parent(dir))
		f.commit(creator, f.create(dir, "kept"))
	}
	f.awaitListing(remover, "/next-sweep")
	for _, dir := range dirs {
		if len(f.read(creator, dir, driver.Self)) == 0 {
			f.Errorf("the server took the node %s", dir)
		}
	}
	f.awaitListing(remover, "/sweep-after")
	for _, dir := range dirs {
		if marked, _ := f.marker(creator, dir); marked {
			f.Errorf("the marker of %s has outlived a whole sweep", dir)
		}
	}
}

// The server lists the markers together with new directories at their paths.
func testRenewedMarkerOutlivesTheSweep(f *fixture) {
	s, native := f.session(), f.native()
	var dirs, holds []string
	for range 10 {
		dir := "/" + rand.Text() // the server goes in hash order, which keeps similar names together
		marker, _ := markerOf(f.ns+dir, f.ns)
		f.commit(s, f.create(dir, ""))
		f.commit(s, f.delete(dir)) // leaves the epoch
		must(native.CreateContainer(marker, nil, zk.FlagContainer, openACL))
		dirs, holds = append(dirs, dir), append(holds, must(native.Create(marker+"/hold", nil, 0, openACL)))
	}
	var releases []any
	for i, dir := range dirs {
		entry := f.commit(s, f.entry(dir))[0].Path
		releases = append(releases, &zk.DeleteRequest{Path: entry, Version: -1}, &zk.DeleteRequest{Path: holds[i], Version: -1})
	}
	f.awaitReaping(s, dirs, func() { must(native.Multi(releases...)) })
	for _, dir := range dirs {
		f.refuses(s, driver.ErrNotFound, f.delete(dir))
	}
	// Each path is taken at the worst time, which is as soon as its marker goes.
	var wg sync.WaitGroup
	for _, dir := range dirs {
		wg.Go(func() {
			marker, _ := markerOf(f.ns+dir, f.ns)
			for {
				marked, _, changed, err := native.ExistsW(marker)
				if !marked || err != nil {
					break
				}
				select {
				case <-changed:
				case <-f.ctx.Done():
					f.Errorf("the marker of %s stays", dir)
					return
				}
			}
			if _, err := s.Commit(f.ctx, []driver.Op{f.create(dir, "kept")}); err != nil {
				f.Error(err)
			}
		})
	}
	wg.Wait()
	f.awaitListing(s, "/next-sweep")
	for _, dir := range dirs {
		if len(f.read(s, dir, driver.Self)) == 0 {
			f.Errorf("the server took the node %s", dir)
		}
	}
}

func testWhileMarkersStand(f *fixture) {
	digest := func(user string) string {
		return "?writers=digest:" + url.QueryEscape(zk.DigestACL(0, user, "secret")[0].ID)
	}
	s, other := f.open("one:secret@"+f.addr, digest("two")), f.open("two:secret@"+f.addr, digest("one"))
	f.awaitListing(s, "/first") // after which the server rests for a minute

	for _, s := range []*session{s, other, s, other} {
		f.commit(s, release(f.commit(s, f.entry("/busy"))[0]))
		f.refuses(s, driver.ErrNotFound, f.delete("/busy"))
	}
	_, renewals := f.marker(s, "/busy")
	if len(renewals) != 1 {
		f.Errorf("a busy path's marker has the children %q, want one", renewals)
	}
	f.commit(s, f.create("/busy", ""))
	f.commit(other, f.delete("/busy"))
	if _, now := f.marker(s, "/busy"); !slices.Equal(now, renewals) {
		f.Error("deleting a node that was no container renewed its marker")
	}
	for _, node := range f.read(s, "", driver.Subtree) {
		if private(node.Path) {
			f.Errorf("%s shows", node.Path)
		}
	}

	f.commit(s, f.create("/wide", ""))
	var entries, releases []driver.Op
	for i := range maxLeftovers {
		entries = append(entries, f.entry(fmt.Sprint("/wide/", i)))
	}
	for _, entry := range f.commit(s, entries...) {
		releases = append(releases, release(entry))
	}
	f.commit(s, releases...)
	f.commit(other, f.delete("/wide"))
	for i := range maxLeftovers {
		if marked, _ := f.marker(s, fmt.Sprint("/wide/", i)); !marked {
			f.Errorf("directory %d of a large delete has no marker", i)
		}
	}
}

// A delete explores a level at a time, so a directory can become a node between
// the look at it and the look beneath it.
func testLeftoversSpareANewPin(f *fixture) {
	s := f.session()
	f.commit(s, f.entry("/p/d"))
	f.commit(s, f.create("/p/d", "new"))
	var seen contents
	seen.add(f.ns+"/p", f.ns+"/p/d", znode{exists: true, dir: true})
	seen.add(f.ns+"/p", privateOf(f.ns+"/p/d"), znode{exists: true})

	p := &plan{session: s, survey: newSurvey(true)}
	p.addLeftovers(f.ns+"/p", seen.leftovers)
	f.is(p.sendAhead(f.ctx, must(s.connected(f.ctx))), nil)
	if pinned, _, err := f.native().Exists(privateOf(f.ns + "/p/d")); !pinned {
		f.Errorf("the node has lost its pin (%v)", err)
	}
}

// marker reports whether path has one, and the names of its children.
func (f *fixture) marker(s *session, path string) (exists bool, renewals []string) {
	marker, _ := markerOf(f.ns+path, f.ns)
	f.is(must(s.connected(f.ctx)).list(f.ctx, []string{marker}, func(_ string, names []string) {
		exists, renewals = true, names
	}), nil)
	return exists, renewals
}

// awaitListing makes dirs empty containers, all at once, and returns when the
// server has removed the first. By then it has listed the others, unless it
// looked in the midst of the multi.
func (f *fixture) awaitListing(s *session, dirs ...string) {
	var entries, releases []driver.Op
	for _, dir := range dirs {
		entries = append(entries, f.entry(dir))
	}
	for _, entry := range f.commit(s, entries...) {
		releases = append(releases, release(entry))
	}
	f.awaitReaping(s, dirs, func() { f.commit(s, releases...) })
}

// awaitReaping calls empty, and returns when one of dirs has gone.
func (f *fixture) awaitReaping(s *session, dirs []string, empty func()) {
	next, stop := f.watch(s, "", driver.Subtree)
	defer stop()
	next()
	empty()
	for {
		for _, path := range next().Deleted {
			if slices.Contains(dirs, strings.TrimPrefix(path, f.ns)) {
				return
			}
		}
	}
}
