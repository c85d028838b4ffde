package etcd

import (
	"context"
	"slices"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorate-go/quorate/coord/driver"
)

const (
	firstPage  = 512      // keys
	pageBytes  = 16 << 20 // the aim for later pages
	pageGrowth = 32       // at most, as the keys so far may be smaller than the rest
)

// Read implements [driver.Session].
func (s *session) Read(ctx context.Context, q driver.Query) ([]driver.Node, error) {
	m, err := s.cluster.member(ctx)
	if err != nil {
		return nil, err
	}
	snap, err := s.snapshot(ctx, m, q.Relaxed, func(snap *snapshot) error { return snap.forRead(ctx, q) })
	return snap.nodes, err
}

// A snapshot gathers nodes from one revision: that of its first request.
type snapshot struct {
	kv       clientv3.KV
	relaxed  bool
	floor    int64 // the oldest revision that will do when relaxed
	revision int64
	nodes    []driver.Node
}

// snapshot lets fill gather nodes, anew if a compaction overtakes it.
func (s *session) snapshot(ctx context.Context, m *member, relaxed bool, fill func(*snapshot) error) (snapshot, error) {
	for {
		snap := snapshot{kv: m.kv, relaxed: relaxed, floor: s.seen.Load()}
		switch err := fill(&snap); {
		case err == nil:
			s.observe(snap.revision)
			return snap, nil
		case !is(err, rpctypes.ErrCompacted):
			return snapshot{}, harmless(ctx, err)
		}
	}
}

// forRead gathers what q selects. One descendant stands for each directory.
func (s *snapshot) forRead(ctx context.Context, q driver.Query) error {
	switch q.Scope {
	case driver.Self:
		if err := s.addKey(ctx, q.Path); err != nil || len(s.nodes) > 0 {
			return err
		}
		return s.addUntil(ctx, beneath(q.Path), driver.IsNode)
	case driver.Names, driver.Children:
		return s.addChildren(ctx, q.Path, q.Scope == driver.Children, func(span) error { return nil })
	default:
		return s.addSubtree(ctx, q.Path)
	}
}

// forWatch gathers what q selects, with the name of every descendant: a
// directory is gone only when the last of them is.
func (s *snapshot) forWatch(ctx context.Context, q driver.Query) error {
	addNames := func(keys span) error { return s.addSpan(ctx, keys, false) }
	switch q.Scope {
	case driver.Self:
		return s.addKey(ctx, q.Path)
	case driver.Names:
		return addNames(beneath(q.Path))
	case driver.Children:
		return s.addChildren(ctx, q.Path, true, addNames)
	default:
		return s.addSubtree(ctx, q.Path)
	}
}

func (s *snapshot) addKey(ctx context.Context, key string) error {
	resp, err := s.get(ctx, key)
	if err == nil {
		s.nodes = appendNodes(s.nodes, resp.Kvs)
	}
	return err
}

func (s *snapshot) addSubtree(ctx context.Context, path string) error {
	if err := s.addKey(ctx, path); err != nil {
		return err
	}
	return s.addSpan(ctx, beneath(path), true)
}

func (s *snapshot) addSpan(ctx context.Context, keys span, withData bool) error {
	for p := (pager{rest: keys, limit: firstPage, withData: withData}); !p.done; {
		if _, err := s.addPage(ctx, &p); err != nil {
			return err
		}
	}
	return nil
}

// addUntil adds names until one of them is enough.
func (s *snapshot) addUntil(ctx context.Context, keys span, enough func(key string) bool) error {
	for p := (pager{rest: keys, limit: 1}); !p.done; {
		page, err := s.addPage(ctx, &p)
		if err != nil || slices.ContainsFunc(page, func(n driver.Node) bool { return enough(n.Path) }) {
			return err
		}
	}
	return nil
}

// addChildren adds the children of parent. When a page ends inside a child's
// subtree, it leaves the rest of that subtree to skipped.
func (s *snapshot) addChildren(ctx context.Context, parent string, withData bool, skipped func(span) error) error {
	p := pager{rest: beneath(parent), limit: firstPage, withData: withData}
	for {
		page, err := s.addPage(ctx, &p)
		if err != nil {
			return err
		}
		for i := range page {
			if _, deeper := childAbove(page[i].Path, parent); deeper {
				page[i].Data = nil
			}
		}
		if p.done {
			return nil
		}
		last := page[len(page)-1].Path
		if child, deeper := childAbove(last, parent); deeper && driver.IsNode(last) {
			if err := skipped(p.skipTo(beneath(child).end)); err != nil {
				return err
			}
		}
	}
}

// addPage adds the next page, and returns its part of s.nodes.
func (s *snapshot) addPage(ctx context.Context, p *pager) ([]driver.Node, error) {
	opts := []clientv3.OpOption{clientv3.WithRange(p.rest.end), clientv3.WithLimit(p.limit)}
	if !p.withData {
		opts = append(opts, clientv3.WithKeysOnly())
	}
	resp, err := s.get(ctx, p.rest.start, opts...)
	if err != nil {
		return nil, err
	}
	p.advance(resp)
	s.nodes = appendNodes(s.nodes, resp.Kvs)
	return s.nodes[len(s.nodes)-len(resp.Kvs):], nil
}

func (s *snapshot) get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	if s.revision != 0 {
		// The member has this revision, and need not ask the leader again.
		return s.kv.Get(ctx, key, append(opts, clientv3.WithRev(s.revision), clientv3.WithSerializable())...)
	}
	if s.relaxed {
		opts = append(opts, clientv3.WithSerializable())
	}
	resp, err := s.kv.Get(ctx, key, opts...)
	if err == nil && s.relaxed && resp.Header.Revision < s.floor {
		resp, err = s.kv.Get(ctx, key, opts[:len(opts)-1]...)
	}
	if err == nil {
		s.revision = resp.Header.Revision
	}
	return resp, err
}

// A pager walks a span. For every page the server counts all the keys that
// remain, so pages of a fixed size would take quadratic time.
type pager struct {
	rest      span
	limit     int64
	withData  bool
	remaining int64
	done      bool
}

func (p *pager) advance(resp *clientv3.GetResponse) {
	if p.done = !resp.More; p.done {
		return
	}
	var size int64
	for _, kv := range resp.Kvs {
		size += int64(len(kv.Key) + len(kv.Value))
	}
	count := int64(len(resp.Kvs))
	p.rest.start = string(resp.Kvs[count-1].Key) + "\x00"
	p.remaining = resp.Count - count
	p.limit = max(min(count*pageGrowth, count*pageBytes/size), 1)
}

// skipTo jumps ahead and returns what it leaves out. More subtrees may follow,
// so the next page is small, yet still a fixed share of the rest.
func (p *pager) skipTo(key string) span {
	left := span{p.rest.start, key}
	p.rest.start = key
	p.limit = min(p.limit, max(firstPage, p.remaining/32))
	return left
}
