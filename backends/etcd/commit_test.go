package etcd

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorate-go/quorate/coord/driver"
)

func TestLayout(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	path := f.ns + "/a/b/entry"
	created := f.commit(s, driver.Op{Kind: driver.Create, Path: path, Ephemeral: true, Sequential: true})[0]
	set := f.commit(s, driver.Op{Kind: driver.Set, Path: path, Data: []byte("data")})[0]

	kvs := must(f.native.Get(f.ctx, f.ns, clientv3.WithPrefix())).Kvs
	if len(kvs) != 1 {
		t.Fatalf("stored %v, want one key and no directories", kvs)
	}
	if kv := kvs[0]; string(kv.Key) != path || string(kv.Value) != "data" || kv.Lease != s.lease ||
		kv.CreateRevision != created.Seq || kv.ModRevision != set.Revision {
		t.Errorf("stored %v after %+v and %+v with lease %d", kv, created, set, s.lease)
	}
}

func TestBatchOfFreshLocksIsOneCall(t *testing.T) {
	f := newFixture(t)
	calls := 0
	s := f.tapped(func(_, _ any) error { calls++; return nil })
	var ops []driver.Op
	for i := range 14 {
		path := fmt.Sprintf("%s/locks/%d/entry", f.ns, i)
		ops = append(ops, driver.Op{Kind: driver.Create, Path: path, Ephemeral: true, Sequential: true, Unique: true, List: true})
	}
	calls = 0
	for i, result := range f.commit(s, ops...) {
		if len(result.Siblings) != 1 || result.Siblings[0].Path != ops[i].Path || result.Siblings[0].Seq != result.Seq {
			t.Errorf("result %d = %+v", i, result)
		}
	}
	if calls != 1 {
		t.Errorf("made %d calls, want 1", calls)
	}
}

func TestLongListingIsComplete(t *testing.T) {
	f := newFixture(t)
	f.put("", numbered("/line/%05d", maxListing+10)...)
	result := f.commit(f.open(), driver.Op{Kind: driver.Create, Path: f.ns + "/line/z", Sequential: true, List: true})[0]
	if got, want := len(result.Siblings), maxListing+11; got != want {
		t.Errorf("listed %d siblings, want %d", got, want)
	}
}

func TestForeignKeysAreNotChildren(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	f.put("", "/a", "/a/", "/a//x", "/a/\x01", "/a/child", "/a-sibling")
	remove := []driver.Op{{Kind: driver.Delete, Path: f.ns + "/a"}}
	if _, err := s.Commit(f.ctx, remove); !errors.Is(err, driver.ErrNotEmpty) {
		t.Fatalf("delete with a child behind foreign keys: %v", err)
	}
	f.commit(s, driver.Op{Kind: driver.Delete, Path: f.ns + "/a/child"})
	f.commit(s, remove...)
	if kvs := must(f.native.Get(f.ctx, f.ns, clientv3.WithPrefix())).Kvs; len(kvs) != 4 {
		t.Errorf("left %v, want the three foreign keys and the sibling", kvs)
	}
}

func TestChildCreatedWhileForeignKeysAreExamined(t *testing.T) {
	f := newFixture(t)
	f.put("", "/a", "/a//x")
	armed := false
	s := f.tapped(func(request, _ any) error {
		if _, isRead := request.(*pb.RangeRequest); isRead && armed {
			f.put("", "/a/late")
		}
		return nil
	})
	armed = true
	if _, err := s.Commit(f.ctx, []driver.Op{{Kind: driver.Delete, Path: f.ns + "/a"}}); !errors.Is(err, driver.ErrNotEmpty) {
		t.Errorf("delete: %v, want ErrNotEmpty", err)
	}
}

func TestDeleteRacesChildCreate(t *testing.T) {
	f := newFixture(t)
	a, b := f.open(), f.open()
	for i := range 30 {
		parent := fmt.Sprintf("/p%d", i)
		f.put("", parent)
		var (
			wg      sync.WaitGroup
			deleted error
		)
		wg.Go(func() { _, deleted = a.Commit(f.ctx, []driver.Op{{Kind: driver.Delete, Path: f.ns + parent}}) })
		created := f.commit(b, driver.Op{Kind: driver.Create, Path: f.ns + parent + "/child"})[0]
		wg.Wait()
		// The delete may succeed only if it came before the child.
		then := must(f.native.Get(f.ctx, f.ns+parent, clientv3.WithRev(created.Revision)))
		if childFirst := len(then.Kvs) == 1; childFirst && !errors.Is(deleted, driver.ErrNotEmpty) || !childFirst && deleted != nil {
			t.Fatalf("child came first: %t; delete: %v", childFirst, deleted)
		}
	}
}

func TestVersionDoesNotSurviveRecreation(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	f.put("same", "/a")
	set := []driver.Op{{Kind: driver.Set, Path: f.ns + "/a", Version: f.read(s, "/a", driver.Self)[0].Version}}
	must(f.native.Delete(f.ctx, f.ns+"/a"))
	if _, err := s.Commit(f.ctx, set); !errors.Is(err, driver.ErrNotFound) {
		t.Errorf("after the delete: %v", err)
	}
	f.put("same", "/a")
	if _, err := s.Commit(f.ctx, set); !errors.Is(err, driver.ErrConflict) {
		t.Errorf("after the re-creation: %v", err)
	}
}

func TestRevokedLeaseExpiresTheSession(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	must(f.native.Revoke(f.ctx, clientv3.LeaseID(s.lease)))
	if _, err := s.Commit(f.ctx, []driver.Op{{Kind: driver.Create, Path: f.ns + "/a", Ephemeral: true}}); !errors.Is(err, driver.ErrExpired) {
		t.Errorf("ephemeral create: %v", err)
	}
	if _, err := s.Commit(f.ctx, []driver.Op{{Kind: driver.Create, Path: f.ns + "/b"}}); !errors.Is(err, driver.ErrExpired) {
		t.Errorf("later create: %v", err)
	}
	f.check(s.Close(f.ctx))
}

func TestOversizedCommitIsRefused(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	for _, size := range []int{1600 << 10, 3 << 20} { // past etcd's limit, and past gRPC's
		_, err := s.Commit(f.ctx, []driver.Op{{Kind: driver.Create, Path: f.ns + "/a", Data: make([]byte, size)}})
		if !errors.Is(err, driver.ErrTooLarge) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestErrorsAfterWhichAWriteMayStandAreNotRefusals(t *testing.T) {
	for _, err := range []error{
		rpctypes.ErrGRPCNoSpace, rpctypes.ErrGRPCTimeout, rpctypes.ErrGRPCTimeoutDueToLeaderFail,
		rpctypes.ErrGRPCLeaderChanged, rpctypes.ErrGRPCStopped, rpctypes.ErrGRPCCanceled,
	} {
		if refused := refusal(err); refused != nil {
			t.Errorf("%v is taken for %v", err, refused)
		}
	}
}
