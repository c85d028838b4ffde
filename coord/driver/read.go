package driver

// NoSeq is the Seq of a sequential node whose place the server can no longer
// tell, because its counter has run out.
const NoSeq = -1

// A Node is a path and what is stored there.
type Node struct {
	Path string
	Data []byte

	// Version is the revision of the commit that last wrote the node, even
	// with the same data. Revisions are positive and rise across the store.
	Version int64
	// Created is the revision of the commit that created the node. It never
	// changes. A node created over a directory may report an earlier one.
	Created int64
	// Seq orders live sequential siblings. It means nothing for other nodes.
	Seq int64

	Ephemeral bool
	// Dir marks a directory: an ancestor that nobody wrote. For writes it is
	// absent. Only its Path counts.
	Dir bool
}

// A Scope says which nodes at or under a path a query selects.
type Scope int

const (
	// Self selects the node at the path. A Read also reports a directory
	// there; a Watch need not.
	Self Scope = iota
	// Names selects the children. Only Path and Seq need be set, and a Watch
	// need report only children that come and go. Each of its updates must
	// leave a set of children that the server really had, give or take the
	// rest of one commit: locks are granted from it.
	Names
	// Children selects the children, with their data.
	Children
	// Subtree selects the node and all of its descendants.
	Subtree
)

// A Query selects nodes.
//
// A backend with flat keys need not work out directories: it may return any
// descendant of Path, and coord infers the directories above it and drops what
// was not asked for. Nor need it filter foreign keys that are not valid paths.
type Query struct {
	Path  string
	Scope Scope
	// Relaxed allows the answer to miss recent writes of other sessions. It
	// still reflects all that this session has written or seen. A driver may
	// ignore it.
	Relaxed bool
}

// An Update is one step of a watch. It may merge several commits, but never
// takes a node back in time.
type Update struct {
	// Snapshot says that Nodes is everything that the query selects. The first
	// update is a snapshot, and any later one may be.
	Snapshot bool
	// Nodes were created or changed.
	Nodes []Node
	// Deleted lists paths that are gone, which may include some that the watch
	// never reported. None of them is in Nodes.
	Deleted []string
}
