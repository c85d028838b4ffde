package coord

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"github.com/quorate-go/quorate/coord/driver"
)

// A Mode says what kind of node to create. With none, the node is persistent.
type Mode int

const (
	// Ephemeral makes a node that goes when the session ends. It cannot have children.
	Ephemeral Mode = 1 << iota
	// Sequential makes a node with a Seq above that of its live siblings, and a
	// name that is never used again. Sixteen random capitals and digits replace the
	// last "*" in the name, or else are appended, and the server may append digits.
	Sequential
	// Listed makes a Sequential create also fill in [Result.Siblings].
	Listed
)

// An Op is one operation of a transaction; see [Client.Commit].
type Op struct {
	kind    driver.Kind
	path    string
	data    []byte
	version Version
	mode    Mode
	claim   *Claim       // what a guard guards
	while   func() error // see Claim.GuardWhile
}

// CreateOp is [Client.Create] within a transaction.
func CreateOp(path string, data []byte, modes ...Mode) Op {
	op := Op{kind: driver.Create, path: path, data: data, version: AnyVersion}
	for _, mode := range modes {
		op.mode |= mode
	}
	return op
}

// SetOp is [Client.Set] within a transaction.
func SetOp(path string, data []byte, version Version) Op {
	return Op{kind: driver.Set, path: path, data: data, version: version}
}

// DeleteOp is [Client.Delete] within a transaction.
func DeleteOp(path string, version Version) Op {
	return Op{kind: driver.Delete, path: path, version: version}
}

// CheckOp makes a transaction fail unless the node at path exists and has the version.
func CheckOp(path string, version Version) Op {
	return Op{kind: driver.Check, path: path, version: version}
}

// A Result is the outcome of a create or a set.
type Result struct {
	// Path is where the node is, which for a sequential node is news.
	Path string
	// Version is the node's new version.
	Version Version
	// Seq is the Seq of a sequential node.
	Seq int64
	// Siblings, for a [Listed] create, are the [Names] under the node's parent
	// at some moment after it was created. They are nil if that listing failed.
	Siblings []Node
	// PreferWatch advises a caller who makes Listed creates there again and
	// again to keep a [Client.Watch] instead, as that has become cheaper.
	PreferWatch bool
}

// fail names the operation in err.
func (op Op) fail(err error) error {
	if op.claim != nil {
		return failure("guard", op.path, err)
	}
	return failure([...]string{"commit", "create", "set", "delete", "check"}[op.kind], op.path, err)
}

// compile checks op and puts it in the driver's terms.
func (c *Client) compile(op Op) (driver.Op, error) {
	switch {
	case op.kind == 0:
		return driver.Op{}, fmt.Errorf("%w: it has a zero Op", ErrInvalidTransaction)
	case op.claim != nil:
		return op.claim.check(c, op.kind, op.while != nil)
	case op.path == "/":
		return driver.Op{}, fmt.Errorf("%w: the root cannot be written", ErrInvalidPath)
	case len(op.data) > driver.MaxBytes:
		return driver.Op{}, fmt.Errorf("%w: the data has %d bytes, and the limit is %d", ErrTooLarge, len(op.data), driver.MaxBytes)
	}
	abs, err := c.absolute(op.path)
	sequential, ephemeral := op.mode&Sequential != 0, op.mode&Ephemeral != 0
	if sequential && err == nil {
		abs = uniqueName(abs)
		err = driver.CheckPath(abs + "0123456789")
	}
	return driver.Op{
		Kind:       op.kind,
		Path:       abs,
		Data:       bytes.Clone(op.data), // the write may outlive the call
		Version:    op.version.condition(),
		Ephemeral:  ephemeral,
		Sequential: sequential,
		List:       sequential && op.mode&Listed != 0,
		Unique:     sequential && ephemeral,
	}, err
}

func (v Version) condition() int64 {
	switch {
	case v == AnyVersion:
		return 0
	case v <= 0:
		return math.MaxInt64 // a version that was never read must match nothing
	}
	return int64(v)
}

// uniqueName lets a node be found again after the reply to its create is lost.
func uniqueName(path string) string {
	if star := strings.LastIndexByte(path, '*'); star > strings.LastIndexByte(path, '/') {
		return path[:star] + newID() + path[star+1:]
	}
	return path + newID() + "-"
}

func (c *Client) result(op driver.Op, r driver.Result) Result {
	if op.Kind != driver.Create && op.Kind != driver.Set {
		return Result{}
	}
	result := Result{Path: relative(c.prefix, r.Path), Version: Version(r.Revision)}
	if op.Sequential {
		result.Seq = r.Seq
	}
	if op.List && r.Siblings != nil {
		names := query{Query: driver.Query{Path: driver.Parent(op.Path)}, prefix: c.prefix, scope: Names}
		result.Siblings, result.PreferWatch = names.arrange(r.Siblings), r.PreferWatch
	}
	return result
}
