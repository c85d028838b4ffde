package contract

import (
	"context"
	"maps"
	"slices"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

// A watcher folds a watch's updates into a view and checks each on the way. It
// reads only when asked, and like coord starts again when the watch fails.
type watcher struct {
	s     session
	query driver.Query
	now   view

	nodes    map[string]driver.Node // as the driver gave them
	newest   map[string]int64
	steps    chan watchStep
	cancel   context.CancelFunc
	failures int
}

type watchStep struct {
	update driver.Update
	err    error
}

// watch returns a watcher that has had its first snapshot.
func (s session) watch(path string, scope driver.Scope) *watcher {
	return s.watchQuery(driver.Query{Path: path, Scope: scope})
}

func (s session) watchQuery(q driver.Query) *watcher {
	q.Path = s.abs(q.Path)
	w := &watcher{s: s, query: q, newest: map[string]int64{}}
	w.start()
	w.next("a watch yields a snapshot")
	return w
}

func (w *watcher) start() {
	ctx, cancel := context.WithCancel(w.s.e.Context())
	steps := make(chan watchStep)
	w.nodes, w.steps, w.cancel = nil, steps, cancel
	w.s.e.Go(func() {
		defer close(steps)
		for update, err := range w.s.raw.Watch(ctx, w.query) {
			select {
			case steps <- watchStep{update, err}:
			case <-ctx.Done():
			}
			if err != nil {
				return
			}
		}
		w.s.e.Require(ctx.Err() != nil, "a watch goes on until its context ends or it yields an error")
	})
}

func (w *watcher) stop() {
	w.cancel()
	kit.Await(w.s.e, w.s.e.Go(func() {
		for range w.steps {
			continue
		}
	}), "a watch ends with its context")
}

// next applies one update.
func (w *watcher) next(rule string) {
	const maxFailures = 50
	for {
		step := kit.Await(w.s.e, w.steps, rule)
		if step.err == nil {
			w.apply(step.update)
			return
		}
		w.failures++
		w.s.e.Require(w.failures < maxFailures, "%s: the watch keeps failing: %v", rule, step.err)
		w.stop()
		w.s.e.Sleep(kit.Moment)
		w.start()
	}
}

func (w *watcher) apply(u driver.Update) {
	e := w.s.e
	e.Require(u.Snapshot || w.nodes != nil, "a watch's first update is a snapshot")
	if u.Snapshot {
		w.nodes = map[string]driver.Node{}
	}
	for _, path := range u.Deleted {
		delete(w.nodes, path)
	}
	for _, n := range u.Nodes {
		e.Require(!slices.Contains(u.Deleted, n.Path), "no path is in both Nodes and Deleted: %q is", n.Path)
		if !n.Dir && w.query.Scope != driver.Names {
			e.Require(n.Version >= w.newest[n.Path], "a watch never takes a node back in time: %q went from version %d to %d", n.Path, w.newest[n.Path], n.Version)
			w.newest[n.Path] = n.Version
		}
		w.nodes[n.Path] = n
	}
	w.now = w.s.view(w.query, slices.Collect(maps.Values(w.nodes)))
}

// text is the view's paths for a Names watch, and otherwise its written nodes.
func (w *watcher) text() string {
	if w.query.Scope == driver.Names {
		return w.now.paths()
	}
	return w.now.String()
}

// until reads until the view's text is want.
func (w *watcher) until(rule, want string) {
	for w.text() != want {
		w.next(rule + ": the view is {" + w.text() + "}, and should become {" + want + "}")
	}
}
