package etcd

import (
	"context"
	"errors"
	"iter"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/quorate-go/quorate/coord/driver"
)

// Watch implements [driver.Session].
func (s *session) Watch(ctx context.Context, q driver.Query) iter.Seq2[driver.Update, error] {
	return func(yield func(driver.Update, error) bool) {
		err := s.follow(ctx, q, func(u driver.Update) bool { return yield(u, nil) })
		if err != nil && ctx.Err() == nil {
			yield(driver.Update{}, err)
		}
	}
}

// follow subscribes first and reads second. The other way round, the watch would
// start at a past revision, and the server serves those only every 100 ms.
func (s *session) follow(ctx context.Context, q driver.Query, yield func(driver.Update) bool) error {
	m, err := s.cluster.member(ctx)
	if err != nil {
		return err
	}
	sub, start, err := subscribe(ctx, m, watchedSpans(q))
	if err != nil {
		return harmless(ctx, err)
	}
	defer sub.stop()
	s.observe(start) // even a relaxed snapshot must reach the first event
	snap, err := s.snapshot(ctx, m, q.Relaxed, func(snap *snapshot) error { return snap.forWatch(ctx, q) })
	if err != nil {
		return err
	}
	revision := snap.revision
	for update := (driver.Update{Snapshot: true, Nodes: snap.nodes}); yield(update); {
		if update, err = s.nextUpdate(ctx, sub, q, revision); err != nil {
			return harmless(ctx, err)
		}
	}
	return nil
}

// watchedSpans keeps a node apart from its descendants: one span over both would
// take in siblings such as "/a-b", which the user may have no right to read.
func watchedSpans(q driver.Query) []span {
	switch q.Scope {
	case driver.Self:
		return []span{{start: q.Path}}
	case driver.Subtree:
		return []span{{start: q.Path}, beneath(q.Path)}
	default:
		return []span{beneath(q.Path)}
	}
}

// subscribe returns a subscription that gets every event after revision start.
func subscribe(ctx context.Context, m *member, spans []span) (sub *subscription, start int64, err error) {
	stream := m.watchStream()
	sub, start, err = stream.subscribe(ctx, spans)
	if !errors.Is(err, errWatchRefused) {
		return sub, start, err
	}
	// Either permission is lacking or the stream's token has lapsed, and older
	// servers do not say which. A read tells, and replaces a lapsed token.
	for _, keys := range spans {
		if _, err := pb.NewKVClient(m).Range(ctx, keys.firstKeys(1)); err != nil {
			return nil, 0, err
		}
	}
	stream.retire() // its watches go on, but it cannot take the new token
	return m.watchStream().subscribe(ctx, spans)
}

// nextUpdate waits for changes that are newer than the snapshot.
func (s *session) nextUpdate(ctx context.Context, sub *subscription, q driver.Query, snapshotRevision int64) (driver.Update, error) {
	var update driver.Update
	for len(update.Nodes)+len(update.Deleted) == 0 {
		events, err := sub.take(ctx)
		if err != nil {
			return update, err
		}
		for key, event := range events {
			s.observe(event.Kv.ModRevision)
			switch {
			case event.Kv.ModRevision <= snapshotRevision:
			case event.Type == mvccpb.Event_DELETE:
				update.Deleted = append(update.Deleted, key)
			default:
				update.Nodes = append(update.Nodes, watchedNode(event.Kv, q))
			}
		}
	}
	return update, nil
}

// watchedNode drops data that q did not ask for.
func watchedNode(kv *mvccpb.KeyValue, q driver.Query) driver.Node {
	node := nodeOf(kv)
	if q.Scope == driver.Names || q.Scope == driver.Children && driver.Parent(node.Path) != q.Path {
		node.Data = nil
	}
	return node
}
