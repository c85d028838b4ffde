package consul

import (
	"context"
	"hash/maphash"
	"iter"
	"time"

	"github.com/quorate-go/quorate/coord/driver"
)

const (
	// A listing above largeBytes is too dear to fetch whenever a wait times out.
	largeBytes   = 256 << 10
	pairOverhead = 128

	// Bounds on the pause after a wake-up that brought no news.
	minPause = 5 * time.Millisecond
	maxPause = 200 * time.Millisecond

	// readTimeout bounds the reads that have no caller to bound them.
	readTimeout = 30 * time.Second
)

// A view is what a query selected, and the index to wait beyond.
type view struct {
	nodes []driver.Node
	index uint64
	large bool
	bulky bool // its names are few enough, but their values are large
}

func (s *session) viewOf(q driver.Query, r reply) view {
	v := view{nodes: nodesOf(q, r.pairs), index: r.index}
	size := 0
	for _, pair := range r.pairs {
		size += pairOverhead + len(pair.Key) + len(pair.Value)
	}
	deep := wantsChildren(q) && !s.noteShape(q.Path, v.nodes)
	if q.Scope == driver.Names && !deep {
		return v.ofNames(size > largeBytes)
	}
	v.large = deep || q.Scope != driver.Self && size > largeBytes
	return v
}

// A position is what a watch keeps of its last view.
type position struct {
	index   uint64
	digest  uint64
	version int64 // of the first node
	empty   bool
	large   bool
	bulky   bool
}

func (v view) position() position {
	at := position{index: v.index, digest: digest(v.nodes), empty: len(v.nodes) == 0, large: v.large, bulky: v.bulky}
	if !at.empty {
		at.version = v.nodes[0].Version
	}
	return at
}

var digestSeed = maphash.MakeSeed()

func digest(nodes []driver.Node) (sum uint64) {
	type revision struct {
		path    string
		version int64
	}
	for _, node := range nodes {
		sum += maphash.Comparable(digestSeed, revision{node.Path, node.Version})
	}
	return sum
}

// movedBy reports whether an outline shows a change. A delete-tree from above
// can empty a path and leave its index as it was.
func (at position) movedBy(outline reply) bool {
	return outline.index != at.index || !at.empty && len(outline.keys) == 0
}

// Watch yields only snapshots, which is all that Consul has to offer.
func (s *session) Watch(ctx context.Context, q driver.Query) iter.Seq2[driver.Update, error] {
	return func(yield func(driver.Update, error) bool) {
		bound, cancel := s.bind(ctx)
		defer cancel()
		w := &watch{session: s, query: q}
		err := w.follow(bound, func(nodes []driver.Node) bool {
			return yield(driver.Update{Snapshot: true, Nodes: nodes}, nil)
		})
		if err != nil && ctx.Err() == nil {
			yield(driver.Update{}, s.explain(err))
		}
	}
}

type watch struct {
	*session
	query    driver.Query
	at       position
	known    roll
	lastRead time.Duration // how long it took
}

func (w *watch) follow(ctx context.Context, report func([]driver.Node) bool) error {
	v, err := w.reread(ctx)
	var pause time.Duration
	for first := true; err == nil; first = false {
		before := w.at
		w.at, w.known = v.position(), rollOf(w.query, v)
		news := first || w.at.digest != before.digest
		if news && !report(v.nodes) {
			return nil
		}
		switch {
		case w.at.large:
			pause = w.lastRead // reload for at most half of the time
		case news && w.at.empty:
			pause = minPause // most watches end here, and a query sent now would outstay them
		case news || w.at.index == before.index:
			pause = 0
		default: // an absent key is woken by writes to any other
			pause = min(max(2*pause, minPause), maxPause)
		}
		if err = sleep(ctx, pause); err == nil {
			v, err = w.next(ctx)
		}
	}
	return err
}

// next waits until the query may select something else, and returns that.
func (w *watch) next(ctx context.Context) (view, error) {
	t := targetOf(w.query)
	if t == (target{oneKey, ""}) {
		<-ctx.Done() // the root is no key
		return view{}, ctx.Err()
	}
	if w.at.large {
		t = outlineOf(w.query.Path)
	} else if w.known != nil {
		t.form = allKeys
	}
	for {
		r, polled, err := w.await(ctx, t)
		switch {
		case err != nil:
			return view{}, err
		case !polled || w.at.large && w.at.movedBy(r):
			v, err := w.reread(ctx)
			if v.large {
				v.index = max(v.index, r.index) // an outline covers more keys
			}
			return v, err
		case w.at.large:
		case w.known != nil:
			return w.complete(ctx, r)
		case r.index > w.at.index:
			return w.viewOf(w.query, r), nil
		case r.index < w.at.index || digest(nodesOf(w.query, r.pairs)) != w.at.digest:
			return w.reread(ctx) // a delete-tree, or a deposed leader
		}
	}
}

// await waits in a blocking query for t if there is one to be had, and
// otherwise until the sweeper sees a change.
func (w *watch) await(ctx context.Context, t target) (_ reply, polled bool, _ error) {
	if p := w.poll(t, w.at.index, w.blockingQueries); p != nil {
		select {
		case <-p.done:
			return p.reply, true, p.err
		case <-ctx.Done():
			return reply{}, true, ctx.Err()
		}
	}
	index, err := w.awaitSweep(ctx, w.query, w.at)
	return reply{index: index}, false, err
}

func (w *watch) reread(ctx context.Context) (view, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	start := time.Now()
	v, err := w.look(ctx, w.query)
	w.lastRead = time.Since(start)
	return v, err
}
