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
func (v *view) at(path string) *Node { return v.showing(path, v.stored[path]) }

// showing returns what is shown at path if n is stored there.
func (v *view) showing(path string, n *Node) *Node {
	if n == nil && v.beneath[path] > 0 {
		dir := v.present(driver.Node{Path: path, Dir: true})
		n = &dir
	}
	if n != nil && n.Dir && v.scope == Self {
		return nil
	}
	return n
}

// all returns the changes that lead from nothing to the view, sorted by path.
func (v *view) all() []Change {
	changes := make([]Change, 0, len(v.stored))
	for path := range v.stored {
		changes = note(changes, nil, v.at(path))
	}
	for path := range v.beneath {
		if _, stored := v.stored[path]; !stored {
			changes = note(changes, nil, v.at(path))
		}
	}
	slices.SortFunc(changes, byPath)
	return changes
}

// apply takes in an update and returns what it changed, sorted by path.
func (v *view) apply(u driver.Update) []Change {
	gone := v.gone(u)
	if len(v.stored) == 0 && u.Snapshot {
		v.stored = make(map[string]*Node, len(u.Nodes))
	}
	steps := make([]Change, 0, len(u.Nodes)+len(gone))
	for _, n := range u.Nodes {
		steps = v.put(steps, n)
	}
	for _, path := range gone {
		steps = v.remove(steps, path)
	}
	return net(steps)
}

// gone lists what an update deletes.
func (v *view) gone(u driver.Update) (paths []string) {
	if !u.Snapshot || len(v.stored) == 0 {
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

// put stores a node. Like remove and count, it appends what that changes to steps.
func (v *view) put(steps []Change, n driver.Node) []Change {
	old, stored := v.stored[n.Path]
	if !stored {
		steps = v.count(steps, n.Path, +1)
	}
	if old == nil && (stored || !v.shows(n.Path)) {
		v.stored[n.Path] = nil
		return steps
	}
	node := v.present(n)
	if sameNode(old, &node) {
		return steps
	}
	shown := new(node)
	v.stored[n.Path] = shown
	return note(steps, v.showing(n.Path, old), v.showing(n.Path, shown))
}

func (v *view) remove(steps []Change, path string) []Change {
	old, stored := v.stored[path]
	if !stored {
		return steps
	}
	delete(v.stored, path)
	return v.count(note(steps, v.showing(path, old), v.showing(path, nil)), path, -1)
}

// count tells the ancestors of path that a node has come or gone.
func (v *view) count(steps []Change, path string, delta int) []Change {
	for dir := range v.above(path) {
		before := v.at(dir)
		if v.beneath[dir] += delta; v.beneath[dir] == 0 {
			delete(v.beneath, dir)
		}
		steps = note(steps, before, v.at(dir))
	}
	return steps
}

func note(changes []Change, before, after *Node) []Change {
	if sameNode(before, after) {
		return changes
	}
	return append(changes, Change{Old: before, New: after})
}

// net sorts steps by path, and makes one change or none of those to each.
func net(steps []Change) []Change {
	if !slices.IsSortedFunc(steps, byPath) { // most servers list in order
		slices.SortStableFunc(steps, byPath)
	}
	changes := steps[:0]
	for i := 0; i < len(steps); i++ {
		first := steps[i]
		for i+1 < len(steps) && steps[i+1].Path() == first.Path() {
			i++
		}
		changes = note(changes, first.Old, steps[i].New)
	}
	return changes
}

func byPath(a, b Change) int { return strings.Compare(a.Path(), b.Path()) }

func sameNode(a, b *Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Version == b.Version && a.Created == b.Created && a.Seq == b.Seq && a.Dir == b.Dir
}
