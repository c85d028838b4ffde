package consul

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"strings"
	"sync"
	"testing"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/coord/driver"
)

func TestCommit(t *testing.T) {
	onServer(t, map[string]func(*fixture){
		"layout":                   layout,
		"identical write":          identicalWrite,
		"recreated node":           recreatedNode,
		"foreign keys":             foreignKeys,
		"misleading names":         misleadingNames,
		"ancestor changes kind":    ancestorChangesKind,
		"largest commits":          largestCommits,
		"overlapping listings":     overlappingListings,
		"stalled intent":           stalledIntent,
		"forged marker":            forgedMarker,
		"emptiness races a create": emptinessRacesCreate,
		"nobody starves":           nobodyStarves,
		"rival deletes":            rivalDeletes,
		"deep listing":             deepListing,
		"escaped paths":            escapedPaths,
		"size limits":              sizeLimits,
	})
}

func layout(f *fixture) {
	s := f.open()
	plain, held := f.create("/a/b %?#é"), f.ephemeral("/c")
	plain.Data = []byte("text")
	revision := f.commit(s, plain, held)[0].Revision
	f.wantKeys("/a/b %?#é", "/c")

	pair, _, err := f.native.KV().Get(keyOf(plain.Path), nil)
	f.must(err)
	if string(pair.Value) != "text" || int64(pair.ModifyIndex) != revision || pair.Session != "" {
		f.Errorf("stored %+v, want the plain text at index %d", pair, revision)
	}
	lease, _, err := f.native.Session().Info(s.lease.state().id, nil)
	f.must(err)
	if lease.Node != catalogNode || lease.LockDelay != 0 || len(lease.NodeChecks)+len(lease.Checks) > 0 {
		f.Errorf("session %+v, want one on our node with no delay or check", lease)
	}
	f.must(s.Close(f.Context()))
	f.wantKeys("/a/b %?#é")
	f.commit(f.open(), held) // a lock delay would refuse this
}

func identicalWrite(f *fixture) {
	s := f.open()
	set := driver.Op{Kind: driver.Set, Path: f.ns + "/a", Version: f.commit(s, f.create("/a"))[0].Revision}
	f.commit(s, set)
	f.refuse(s, driver.ErrConflict, set)
}

func recreatedNode(f *fixture) {
	s := f.open()
	old := f.commit(s, f.create("/a"))[0].Revision
	f.commit(s, f.delete("/a"))
	stale := func(want error) {
		for _, kind := range []driver.Kind{driver.Set, driver.Delete, driver.Check} {
			f.refuse(s, want, driver.Op{Kind: kind, Path: f.ns + "/a", Version: old})
		}
	}
	stale(driver.ErrNotFound)
	f.commit(s, f.create("/a"))
	stale(driver.ErrConflict)
}

func foreignKeys(f *fixture) {
	s := f.open()
	f.put("x", "/a", "/a/", "/a//b", "/ab", "/folder/", "/dir/sub/leaf")
	f.wantRead(s, "", driver.Names, "/a", "/ab", "/dir/sub/leaf")
	f.wantRead(s, "/a", driver.Subtree, "/a")
	f.wantRead(s, "/folder", driver.Self)
	f.wantRead(s, "/dir", driver.Self, "/dir")
	f.refuse(s, driver.ErrExists, f.ephemeral("/ab"))
	f.refuse(s, driver.ErrNotEmpty, f.ephemeral("/dir"))
	f.commit(s, f.delete("/a"))
	f.wantKeys("/a/", "/a//b", "/ab", "/dir/sub/leaf", "/folder/")
}

func misleadingNames(f *fixture) {
	s := f.open()
	for _, name := range []string{"/doesn't exist", "/Permission denied", "/invalid session", "/due to lock delay"} {
		f.refuse(s, driver.ErrNotFound, f.delete(name))
		f.commit(s, f.create(name))
		f.refuse(s, driver.ErrExists, f.ephemeral(name))
		f.refuse(s, driver.ErrConflict, driver.Op{Kind: driver.Check, Path: f.ns + name, Version: 1})
	}
}

func ancestorChangesKind(f *fixture) {
	s := f.open()
	f.commit(s, f.create("/a"))
	f.commit(s, f.create("/a/b"))
	f.commit(s, f.delete("/a/b"))
	f.commit(s, f.delete("/a"))
	f.commit(s, f.create("/a/c"))
	f.commit(s, f.delete("/a/c"))
	f.commit(s, f.ephemeral("/a"))
	f.refuse(s, driver.ErrEphemeralParent, f.create("/a/d/e"))
	f.wantKeys("/a")
}

func largestCommits(f *fixture) {
	s := f.open()
	receipt := f.ephemeral("/" + driver.Receipts + "/r")
	receipt.Unique = true
	commit := func(ops ...driver.Op) {
		f.Helper()
		receipt.Version = f.commit(s, append(ops, receipt)...)[len(ops)].Revision
		receipt.Kind, receipt.Ephemeral = driver.Set, false
	}
	var creates, deletes, entries []driver.Op
	for _, path := range numbered("/n%d", driver.MaxPaths) {
		creates, deletes = append(creates, f.ephemeral(path)), append(deletes, f.delete(path))
	}
	commit(creates...)
	f.put("", "/n29/foreign")
	f.refuse(s, driver.ErrNotEmpty, deletes...)
	f.commit(s, f.delete("/n29/foreign"))
	commit(deletes...)
	f.wantKeys("/" + driver.Receipts + "/r")

	for _, path := range numbered("/lock%d/entry", driver.MaxPaths/2) {
		entries = append(entries, f.entry(path))
	}
	commit(entries...)
}

func (f *fixture) entry(path string) driver.Op {
	op := f.ephemeral(path)
	op.Sequential, op.Unique, op.List = true, true, true
	return op
}

func overlappingListings(f *fixture) {
	s := f.open()
	f.commit(s, f.create("/a/old"), f.create("/ab/other"))
	results := f.commit(s, f.delete("/a/old"), f.entry("/a/b/2"), f.entry("/a/1"))
	if got := fmt.Sprint(f.paths(results[1].Siblings), f.paths(results[2].Siblings)); got != "[/a/b/2] [/a/1 /a/b/2]" {
		f.Errorf("siblings = %s", got)
	}
}

// A create need not wait for a deleter that stalls, which then must not apply.
func stalledIntent(f *fixture) {
	deleter, creator := f.open(), f.open()
	f.commit(creator, f.create("/a"))
	lease, err := deleter.leaseID(f.Context())
	f.must(err)
	in := &intent{}
	f.must(deleter.declare(f.Context(), in, []driver.Op{f.delete("/a")}, lease))
	f.wantKeys("/a", "/a/~quorate", strings.TrimPrefix(pathOf(in.ticket), f.ns))
	f.wantRead(creator, "", driver.Children, "/a")

	f.commit(creator, f.create("/a/b/c"))
	f.wantKeys("/a", "/a/b/c")
}

func forgedMarker(f *fixture) {
	f.put(keyOf(f.ns+"/precious"), "/precious", "/a/"+driver.Private)
	f.commit(f.open(), f.create("/a/b"))
	f.wantKeys("/a/b", "/precious")
}

func emptinessRacesCreate(f *fixture) {
	a, b := f.open(), f.open()
	for _, path := range numbered("/n%d", 40) {
		var parentErr, childErr error
		var race sync.WaitGroup
		race.Go(func() { _, parentErr = a.Commit(f.Context(), []driver.Op{f.ephemeral(path)}) })
		race.Go(func() { _, childErr = b.Commit(f.Context(), []driver.Op{f.create(path + "/child")}) })
		race.Wait()
		switch {
		case parentErr == nil && errors.Is(childErr, driver.ErrEphemeralParent):
			f.commit(a, f.delete(path))
		case childErr == nil && errors.Is(parentErr, driver.ErrNotEmpty):
			f.commit(a, f.delete(path+"/child"))
		default:
			f.Fatalf("parent: %v, child: %v; want exactly one to win", parentErr, childErr)
		}
	}
	f.wantKeys()
}

func rivalDeletes(f *fixture) {
	sessions := []*session{f.open(), f.open()}
	for range 10 {
		f.commit(sessions[0], f.create("/a"))
		errs := make(chan error)
		const rivals = 8
		for i := range rivals {
			go func() {
				_, err := sessions[i%2].Commit(f.Context(), []driver.Op{f.delete("/a")})
				errs <- err
			}()
		}
		winners := 0
		for range rivals {
			if err := <-errs; err == nil {
				winners++
			} else if !errors.Is(err, driver.ErrNotFound) {
				f.Error(err)
			}
		}
		if winners != 1 {
			f.Fatalf("%d deletes succeeded, want 1", winners)
		}
	}
	f.wantKeys()
}

// Writes get through a stream of doomed deletes above them.
func nobodyStarves(f *fixture) {
	s, rival := f.open(), f.open()
	f.commit(s, f.create("/a"))
	f.commit(s, f.create("/a/keep"))
	ctx, cancel := context.WithTimeout(f.Context(), patience)
	var rivals sync.WaitGroup
	defer rivals.Wait()
	defer cancel()
	for range 3 {
		rivals.Go(func() {
			for ctx.Err() == nil {
				if _, err := rival.Commit(f.Context(), []driver.Op{f.delete("/a")}); !errors.Is(err, driver.ErrNotEmpty) {
					f.Errorf("Delete = %v, want ErrNotEmpty", err)
				}
			}
		})
	}
	for _, path := range numbered("/a/%d", 10) {
		for _, op := range []driver.Op{f.create(path), f.delete(path)} {
			_, err := s.Commit(ctx, []driver.Op{op})
			f.must(err)
		}
	}
}

func deepListing(f *fixture) {
	f.put("x", append(numbered("/big/%d", 2*fewDescendants), "/both", "/both/x", "/folder/", "/leaf")...)
	f.wantRead(f.open(), "", driver.Children, "/big", "/both", "/leaf")
}

func sizeLimits(f *fixture) {
	op := f.create("/a")
	op.Data = []byte(strings.Repeat("x", driver.MaxBytes-len(op.Path)))
	s := f.open()
	f.commit(s, op)
	var tooMany []driver.Op
	for range 2 * maxTxnOps {
		tooMany = append(tooMany, driver.Op{Kind: driver.Set, Path: op.Path})
	}
	f.refuse(s, driver.ErrTooLarge, tooMany...)
}

// The largest commit that coord lets through fits, however JSON spells its paths.
func escapedPaths(f *fixture) {
	for i, char := range []string{"<", "&", `"`, "\u2028"} {
		for _, n := range []int{1, 15, 19, 24, driver.MaxPaths - 1} {
			namespace := fmt.Sprintf("%s/%d-%d", f.ns, i, n)
			name := strings.Repeat(char, (driver.MaxPathBytes-len(namespace)-3)/len(char))
			commit := func(c *coord.Client, size int) error {
				ops := []coord.Op{coord.CreateOp("/data", make([]byte, size))}
				for _, prefix := range numbered("/%02d", n) {
					ops = append(ops, coord.CreateOp(prefix+name, nil, coord.Ephemeral))
				}
				_, err := c.Commit(f.Context(), ops...)
				return err
			}
			inMemory := coordtest.New(f).Client(coord.WithNamespace(namespace))
			size := sort.Search(driver.MaxBytes, func(size int) bool { return errors.Is(commit(inMemory, size), coord.ErrTooLarge) }) - 1
			if size < 0 {
				continue // the paths alone are too much, on every backend
			}
			c, err := coord.Open(f.Context(), "consul://"+f.addr+namespace)
			f.must(err)
			if err := errors.Join(commit(c, size), c.Close()); err != nil {
				f.Errorf("%d paths of %q with %d bytes of data: %.200v", n, char, size, err)
			}
		}
	}
}
