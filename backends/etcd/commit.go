package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorate-go/quorate/coord/driver"
)

// Commit implements [driver.Session].
func (s *session) Commit(ctx context.Context, ops []driver.Op) ([]driver.Result, error) {
	m, err := s.cluster.member(ctx)
	if err != nil {
		return nil, err
	}
	childless := map[string]int64{}
	for curious := false; ; curious = true {
		t := s.newTxn(ops, childless, curious)
		resp, err := pb.NewKVClient(m).Txn(ctx, t.request)
		if err != nil {
			if refused := refusal(err); refused != nil {
				return nil, s.noteExpiry(refused)
			}
			return nil, fmt.Errorf("etcd at %s: %w", m.endpoint, doubt(ctx, err))
		}
		s.observe(resp.Header.Revision)
		if resp.Succeeded {
			return s.results(ctx, ops, resp), nil
		}
		failure, obstacle := t.explain(resp)
		if failure == nil {
			continue
		}
		if !errors.Is(failure, driver.ErrNotEmpty) || driver.IsNode(obstacle) {
			return nil, failure
		}
		// A key outside the grammar is not a child. If there are only such keys,
		// try again on condition that none has been added.
		path := ops[failure.Index].Path
		snap, err := s.snapshot(ctx, m, false, func(snap *snapshot) error { return snap.addUntil(ctx, beneath(path), driver.IsNode) })
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(snap.nodes, func(n driver.Node) bool { return driver.IsNode(n.Path) }) {
			return nil, failure
		}
		childless[path] = snap.revision
	}
}

func (s *session) results(ctx context.Context, ops []driver.Op, resp *pb.TxnResponse) []driver.Result {
	results := make([]driver.Result, len(ops))
	listings := slices.DeleteFunc(resp.Responses, func(r *pb.ResponseOp) bool { return r.GetResponseRange() == nil })
	for i, op := range ops {
		if op.Kind != driver.Create && op.Kind != driver.Set {
			continue
		}
		results[i] = driver.Result{Path: op.Path, Revision: resp.Header.Revision}
		if op.Sequential {
			results[i].Seq = resp.Header.Revision
		}
		if wantsListing(op) {
			results[i].Siblings = s.siblings(ctx, op.Path, listings[0].GetResponseRange())
			results[i].PreferWatch = s.wear.note(driver.Parent(op.Path))
			listings = listings[1:]
		}
	}
	return results
}

func (s *session) siblings(ctx context.Context, path string, listing *pb.RangeResponse) []driver.Node {
	if !listing.More {
		return appendNodes(nil, listing.Kvs)
	}
	// The commit stands even if this fails, and nil tells coord that it did.
	nodes, _ := s.Read(ctx, driver.Query{Path: driver.Parent(path), Scope: driver.Names, Relaxed: true})
	return nodes
}
