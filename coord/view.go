package coord

import (
	"iter"
	"slices"
	"strings"

	"github.com/quorate-go/quorate/coord/driver"
)

// A view turns what a driver reports for a query into what the user asked for:
// it infers directories, and leaves out foreign keys and nodes that are too deep.
// Its maps are keyed by the server's paths.
type view struct {
	query
	stored  map[string]*Node // nil for a node that is reported but not shown
	beneath map[string]int   // how many stored nodes lie beneath each path that may be shown
}

func newView(q query) *view {
	return &view{query: q, stored: map[string]*Node{}, beneath: map[string]int{}}
}

// arrange presents the answer to a read.
func (q query) arrange(found []driver.Node) []Node {
	nodes := make([]Node, 0, len(found))
	paths := make(map[string]bool, len(found))
	for _, n := range found {
		if q.shows(n.Path) {
			nodes = append(nodes, q.present(n))
			paths[n.Path] = true
		}
	}
	for _, n := range found {
		for dir := range q.above(n.Path) {
			if !paths[dir] {
				nodes = append(nodes, q.present(driver.Node{Path: dir, Dir: true}))
				paths[dir] = true
			}
		}
	}
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Path, b.Path) })
	return nodes
}

func (q query) shows(path string) bool {
	if path == q.Path {
		return q.scope.selects(0)
	}
	return driver.Beneath(path, q.Path) &&
		q.scope.selects(1+strings.Count(path[len(q.Path)+1:], "/")) &&
		driver.CheckPath(path) == nil
}

// above yields the ancestors of path that the query shows.
func (q query) above(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !driver.Beneath(path, q.Path) || q.scope < Self && driver.Parent(path) == q.Path || !driver.IsNode(path) {
			return
		}
		for dir := range driver.Ancestors(path, q.Path) {
			if q.shows(dir) && !yield(dir) {
				return
			}
		}
		if q.shows(q.Path) {
			yield(q.Path)
		}
	}
}

// at returns what is shown at path, or nil.
func (v *view) at(path string) *Node {
	n := v.stored[path]
	if n == nil && v.beneath[path] > 0 {
		dir := v.present(driver.Node{Path: path, Dir: true})
		n = &dir
	}
	if n != nil && n.Dir && v.scope == Self {
		return nil
	}
	return n
}

// all returns the changes that lead from nothing to the view.
func (v *view) all() []Change {
	changes := make([]Change, 0, len(v.stored))
	add := func(path string) {
		if n := v.at(path); n != nil {
			changes = append(changes, Change{New: n})
		}
	}
	for path := range v.stored {
		add(path)
	}
	for path := range v.beneath {
		if _, stored := v.stored[path]; !stored {
			add(path)
		}
	}
	return changes
}

// apply takes in an update and returns what it changed.
func (v *view) apply(u driver.Update) []Change {
	before := map[string]*Node{}
	for _, n := range u.Nodes {
		v.put(n, before)
	}
	for _, path := range v.gone(u) {
		if _, stored := v.stored[path]; stored {
			v.remember(path, before)
			v.count(path, -1, before)
			delete(v.stored, path)
		}
	}
	changes := make([]Change, 0, len(before))
	for path, old := range before {
		if now := v.at(path); !sameNode(old, now) {
			changes = append(changes, Change{Old: old, New: now})
		}
	}
	return changes
}

func (v *view) put(n driver.Node, before map[string]*Node) {
	old, stored := v.stored[n.Path]
	var shown *Node
	if old != nil || !stored && v.shows(n.Path) {
		node := v.present(n)
		if sameNode(old, &node) {
			return
		}
		shown = new(node)
		v.remember(n.Path, before)
	}
	if !stored {
		v.count(n.Path, +1, before)
	}
	v.stored[n.Path] = shown
}

// gone lists what an update deletes, once its nodes have been put.
func (v *view) gone(u driver.Update) (paths []string) {
	if !u.Snapshot {
		return u.Deleted
	}
	present := make(map[string]bool, len(u.Nodes))
	for _, n := range u.Nodes {
		present[n.Path] = true
	}
	for path := range v.stored {
		if !present[path] {
			paths = append(paths, path)
		}
	}
	return paths
}

// count tells the ancestors of path that a node has come or gone.
func (v *view) count(path string, delta int, before map[string]*Node) {
	for dir := range v.above(path) {
		v.remember(dir, before)
		if v.beneath[dir] += delta; v.beneath[dir] == 0 {
			delete(v.beneath, dir)
		}
	}
}

func (v *view) remember(path string, before map[string]*Node) {
	if _, known := before[path]; !known {
		before[path] = v.at(path)
	}
}

func sameNode(a, b *Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Version == b.Version && a.Created == b.Created && a.Seq == b.Seq && a.Dir == b.Dir
}
