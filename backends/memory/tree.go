package memory

import (
	"bytes"

	"github.com/quorate-go/quorate/coord/driver"
)

// A node is a written node or a directory. A directory lasts exactly as long as
// it has children, so whatever has children has a written node beneath it.
type node struct {
	driver.Node
	owner    *session // of an ephemeral node
	children set[*node]
	nextSeq  int64 // starts again with the node, as on ZooKeeper
}

// view returns what a query with the given scope may learn of n.
func (n *node) view(scope driver.Scope) driver.Node {
	if scope == driver.Names {
		return driver.Node{Path: n.Path, Seq: n.Seq}
	}
	view := n.Node
	view.Data = bytes.Clone(n.Data)
	return view
}

func (c *Cluster) read(q driver.Query) []driver.Node {
	n := c.nodes[q.Path]
	switch {
	case n == nil:
		return nil
	case q.Scope == driver.Self:
		return []driver.Node{n.view(q.Scope)}
	case q.Scope == driver.Subtree:
		return n.appendSubtree(nil)
	}
	nodes := make([]driver.Node, 0, len(n.children))
	for child := range n.children {
		nodes = append(nodes, child.view(q.Scope))
	}
	return nodes
}

func (n *node) appendSubtree(nodes []driver.Node) []driver.Node {
	for child := range n.children {
		nodes = child.appendSubtree(nodes)
	}
	return append(nodes, n.view(driver.Subtree))
}

// written returns the node at path, or nil if there is none or a directory.
func (c *Cluster) written(path string) *node {
	if n := c.nodes[path]; n != nil && !n.Dir {
		return n
	}
	return nil
}

// ensure returns the node at path, making directories as needed.
func (c *Cluster) ensure(path string) *node {
	if n := c.nodes[path]; n != nil {
		return n
	}
	n := &node{Node: driver.Node{Path: path, Dir: true}}
	c.nodes[path] = n
	if path != "/" {
		parent := c.ensure(driver.Parent(path))
		if parent.children == nil {
			parent.children = set[*node]{}
		}
		parent.children[n] = struct{}{}
	}
	c.notify(path, cameOrWent)
	return n
}

// erase removes a childless node, and the directories that it leaves empty.
func (c *Cluster) erase(n *node) {
	delete(c.nodes, n.Path)
	if n.owner != nil {
		delete(n.owner.ephemeral, n)
	}
	c.notify(n.Path, cameOrWent)
	if n.Path == "/" {
		return
	}
	parent := c.nodes[driver.Parent(n.Path)]
	delete(parent.children, n)
	if parent.Dir && len(parent.children) == 0 {
		c.erase(parent)
	}
}
