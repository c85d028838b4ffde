package coord

import (
	"strings"

	"github.com/quorate-go/quorate/coord/driver"
)

// A Version identifies one write of a node, for compare-and-set. A later write
// has a higher one, though not the next. A node that is deleted and created
// again does not match its old versions, and no node matches the zero Version.
type Version int64

// AnyVersion matches every node that exists.
const AnyVersion Version = -1

// NoSeq is the Seq of a sequential node whose parent has used up its sequence
// numbers. That takes two billion children on ZooKeeper, and never happens elsewhere.
const NoSeq = driver.NoSeq

// A Node is a path and what is stored there.
type Node struct {
	Path    string
	Data    []byte
	Version Version
	// Created is the revision at which the node was created. Revisions rise
	// across the whole store.
	Created int64
	// Seq orders live sequential siblings, and may skip. Names order nothing.
	// It means nothing for other nodes.
	Seq int64
	// Ephemeral says that the node goes when the session that made it ends.
	Ephemeral bool
	// Dir marks a directory: an ancestor that nobody wrote. It has no data or
	// version, is absent for writes, and goes some time after its last child.
	Dir bool
}

// Name returns the last level of the node's path.
func (n Node) Name() string { return n.Path[strings.LastIndexByte(n.Path, '/')+1:] }

// A Scope selects nodes at or under a path.
type Scope int

const (
	// Self selects the node at the path.
	Self Scope = 0
	// Children selects its children.
	Children Scope = -1
	// Names selects its children, with only their Path and Seq. That is cheaper,
	// and the set of them is always one that the server really had.
	Names Scope = -2
	// Subtree selects the node and all of its descendants.
	Subtree Scope = driver.MaxPathDepth
)

// Depth selects a node and its descendants down to the given number of levels.
// Deeper nodes are not kept, but the server sends them as it does for [Subtree].
func Depth(levels int) Scope { return min(Scope(max(levels, 0)), Subtree) }

// selects reports whether the scope reaches nodes that many levels down.
func (s Scope) selects(levels int) bool {
	if s < Self {
		return levels == 1
	}
	return levels <= int(s)
}

// A query is a driver's query, with what it takes to present the answer.
type query struct {
	driver.Query
	prefix string
	scope  Scope
}

func (c *Client) query(path string, scope Scope) (query, error) {
	abs, err := c.absolute(path)
	q := query{Query: driver.Query{Path: abs, Scope: driver.Subtree, Relaxed: c.relaxed}, prefix: c.prefix, scope: scope}
	switch scope {
	case Self:
		q.Scope = driver.Self
	case Names:
		q.Scope = driver.Names
	case Children:
		q.Scope = driver.Children
	}
	return q, err
}

// present keeps only what every backend reports, so that none is more lenient.
func (q query) present(n driver.Node) Node {
	path := relative(q.prefix, n.Path)
	switch {
	case n.Dir:
		return Node{Path: path, Dir: q.scope != Names}
	case q.scope == Names:
		return Node{Path: path, Seq: n.Seq}
	case len(n.Data) == 0:
		n.Data = nil
	}
	return Node{Path: path, Data: n.Data, Version: Version(n.Version), Created: n.Created, Seq: n.Seq, Ephemeral: n.Ephemeral}
}
