package etcd

import (
	"errors"
	"strconv"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/quorate-go/quorate/coord/driver"
)

func TestWriteRightAfterTheSnapshotIsSeen(t *testing.T) {
	f := newFixture(t)
	armed := false
	s := f.tapped(func(request, _ any) error {
		if _, isRead := request.(*pb.RangeRequest); isRead && armed {
			armed = false
			f.put("", "/a/late")
		}
		return nil
	})
	armed = true
	snapshot, next := f.watch(s, "/a", driver.Names)
	if len(snapshot) != 0 {
		t.Errorf("snapshot = %+v", snapshot)
	}
	f.expect(next, "/a/late")
}

func TestSubtreeWatchLeavesOutSiblings(t *testing.T) {
	f := newFixture(t)
	_, next := f.watch(f.open(), "/a", driver.Subtree)
	f.put("", "/a-b", "/a0", "/a")
	f.expect(next, "/a")
	f.put("", "/a.b", "/a/b/c")
	f.expect(next, "/a/b/c")
}

// idleStream has no server: the test plays that part.
func idleStream(t *testing.T) (*watchStream, *subscription) {
	w := newWatchStream(t.Context())
	sub := &subscription{stream: w, wake: make(chan struct{}, 1)}
	w.starting, w.users = []*subscription{sub}, 1
	return w, sub
}

var created = &pb.WatchResponse{Header: &pb.ResponseHeader{}, WatchId: 7, Created: true}

func cancelledOnServer(w *watchStream) bool {
	return len(w.watching) == 0 && len(w.outbox) == 1 && w.outbox[0].GetCancelRequest().GetWatchId() == created.WatchId
}

func TestWatchStoppedBeforeItStartsIsCancelled(t *testing.T) {
	w, sub := idleStream(t)
	sub.stop()
	w.dispatch(created)
	if !cancelledOnServer(w) {
		t.Errorf("watching %v, sent %v", w.watching, w.outbox)
	}
}

func TestCompactedWatchFails(t *testing.T) {
	w, sub := idleStream(t)
	w.dispatch(created)
	w.dispatch(&pb.WatchResponse{WatchId: created.WatchId, Canceled: true, CompactRevision: 9})
	if _, err := sub.take(t.Context()); err == nil {
		t.Error("the watch goes on past a gap")
	}
}

func TestBacklogIsBounded(t *testing.T) {
	w, sub := idleStream(t)
	w.dispatch(created)
	resp := &pb.WatchResponse{WatchId: created.WatchId}
	for i := range maxBacklog + 2 {
		resp.Events = []*mvccpb.Event{{Kv: &mvccpb.KeyValue{Key: []byte(strconv.Itoa(i))}}}
		w.dispatch(resp)
	}
	if _, err := sub.take(t.Context()); !errors.Is(err, errBacklog) || !cancelledOnServer(w) {
		t.Errorf("take: %v; sent %v", err, w.outbox)
	}
}
