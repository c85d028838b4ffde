package driver

// The size of a commit, as coord limits it for every backend. On top of these
// it may add one Unique operation on a small node in the namespace's
// [Receipts] directory.
const (
	// MaxPaths bounds the operations plus the distinct ancestors, below the
	// namespace, of the nodes that they create.
	MaxPaths = 30
	// MaxBytes bounds the data plus those paths, namespace included. coord
	// counts "<", ">" and "&" in a path as ten bytes, to leave room for JSON.
	MaxBytes = 256 << 10
)

// A Kind says what an operation does.
type Kind int

const (
	// Create makes a node, and directories for its missing ancestors. It fails
	// with ErrExists if a node other than a directory is there, with
	// ErrEphemeralParent if an ancestor below the namespace is ephemeral, and
	// with ErrNotEmpty if it would make an ephemeral node that has children.
	Create Kind = iota + 1
	// Set replaces a node's data. An ephemeral node stays bound to its session.
	Set
	// Delete removes a node. It fails with ErrNotEmpty if any node other than
	// a directory lies beneath the path.
	Delete
	// Check writes nothing.
	Check
)

// An Op is one operation of a commit. Set, Delete and Check fail with
// ErrNotFound on a missing node or a directory.
//
// Within a commit no path is written twice, no path is the ancestor of another,
// and no two sequential creates share a parent. A path may be both checked and
// written, in either order.
type Op struct {
	Kind Kind
	Path string
	Data []byte

	// Version, unless zero, makes Set, Delete and Check fail with ErrConflict
	// unless the node has this version.
	Version int64

	// Ephemeral binds a created node to the session.
	Ephemeral bool
	// Sequential gives a created node a Seq above that of every live
	// sequential sibling. Its name is unique already; the driver may append
	// digits to it.
	Sequential bool
	// List asks a sequential create to fill in [Result.Siblings].
	List bool

	// Unique promises that Path is an ephemeral node whose name is used only
	// once. It has no children and is never re-created, so the driver may skip
	// the work of guarding against either.
	Unique bool
}

// A Result is the outcome of one operation. Delete and Check leave it zero.
type Result struct {
	// Path is where a Create or Set wrote.
	Path string
	// Revision is the commit's: the node's new Version, and the Created of a
	// sequential node.
	Revision int64
	// Seq is the Seq of a sequential node.
	Seq int64
	// Siblings answers a Names query on the parent, as of the commit or later.
	// It is nil if the listing failed, which does not fail the commit.
	Siblings []Node
	// PreferWatch, which is only advice, says that listing the parent with each
	// create has come to cost the server more than a standing watch would.
	PreferWatch bool
}
