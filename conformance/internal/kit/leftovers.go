package kit

import (
	"context"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
)

// stored returns the written nodes in the namespace, without the hidden ones.
func (e *Env) stored() []driver.Node {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	nodes := Must(e.observer.Read(ctx, driver.Query{Path: e.Namespace(), Scope: driver.Subtree}))
	return slices.DeleteFunc(nodes, func(n driver.Node) bool { return n.Dir || driver.CheckPath(n.Path) != nil })
}

// Entries returns the paths, within the namespace, of its ephemeral nodes.
func (e *Env) Entries() []string {
	var paths []string
	for _, n := range e.stored() {
		if n.Ephemeral {
			paths = append(paths, strings.TrimPrefix(n.Path, e.Namespace()))
		}
	}
	slices.Sort(paths)
	return paths
}

// AwaitEntries waits until the namespace has exactly n ephemeral nodes, which is
// how a case knows that a waiter has joined a line or left it.
func (e *Env) AwaitEntries(n int, rule string) {
	var paths []string
	ok := e.poll(func() bool {
		paths = e.Entries()
		return len(paths) == n
	})
	e.Require(ok, "%s: want %d ephemeral nodes, got %q", rule, n, paths)
}

// WantClean waits until no ephemeral node and no watch is left, with the
// clients still open.
func (e *Env) WantClean() {
	e.mu.Lock()
	conns := slices.Clone(e.conns)
	e.mu.Unlock()
	for _, c := range conns {
		e.awaitCommits(c) // or an entry might yet appear
	}
	e.AwaitEntries(0, "nothing is orphaned while the session lives")
	for _, c := range conns {
		e.Eventually("a watch is closed once nobody needs it", func() bool { return c.Link.InFlight(faults.Watch) == 0 })
	}
}

func (e *Env) awaitCommits(c *Conn) {
	e.Eventually("a commit comes to an end", func() bool { return c.Link.InFlight(faults.Commit) == 0 })
}

// wipe deletes what the case wrote, a level at a time from the deepest.
func (e *Env) wipe() {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var levels [driver.MaxPathDepth + 1][]driver.Op
	for _, n := range e.stored() {
		if depth := strings.Count(n.Path, "/"); !n.Ephemeral {
			levels[depth] = append(levels[depth], driver.Op{Kind: driver.Delete, Path: n.Path})
		}
	}
	for _, level := range slices.Backward(levels[:]) {
		for ops := range slices.Chunk(level, driver.MaxPaths) {
			_, _ = e.observer.Commit(ctx, ops) // a courtesy to the server's owner, and no rule
		}
	}
}

// withLabel marks the goroutines that f starts, and those that they start, so
// that cases can run side by side and still each answer for their own.
func withLabel(id string, f func()) {
	pprof.Do(context.Background(), pprof.Labels("case", id), func(context.Context) { f() })
}

func (e *Env) wantNoGoroutines(id string) {
	var left []string
	ok := e.poll(func() bool {
		var profile strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder does not fail
		stacks := strings.Split(profile.String(), "\n\n")
		left = slices.DeleteFunc(stacks, func(stack string) bool { return !strings.Contains(stack, id) })
		return len(left) == 0
	})
	if !ok {
		e.Errorf("no goroutine outlives Close, but these did:\n%s", strings.Join(left, "\n\n"))
	}
}
