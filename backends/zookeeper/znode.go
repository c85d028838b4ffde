package zookeeper

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
)

// A znode is what the server holds at a path. The zero value is nothing.
type znode struct {
	zk.Stat
	exists bool
	data   []byte // nil if null, or if not asked for
	// dir says that nobody wrote it: it is persistent, empty and at version 0,
	// like the ancestors that Curator makes.
	dir bool
}

// stat asks for as little as decodeZnode needs to tell a directory.
func stat(path string) request {
	if _, ok := sequence(path); ok {
		return getData(path)
	}
	return exists(path)
}

// decodeZnode reads the reply to r, a getData or a stat.
func decodeZnode(r request, d *decoder) znode {
	z := znode{exists: true}
	if r.op == opGetData {
		z.data = d.bytes()
	}
	z.Stat = d.stat()
	z.dir = !z.ephemeral() && z.DataLength == 0 && z.Version == 0
	if z.dir && z.data == nil {
		// A multi cannot name the sequential node that it creates, so it cannot
		// raise its version. Null data marks an empty one instead.
		_, sequential := sequence(r.path)
		z.dir = !sequential
	}
	return z
}

func (z znode) ephemeral() bool { return z.EphemeralOwner != 0 }

func (z znode) node(path string) driver.Node {
	node := named(path)
	if node.Dir = z.dir; z.dir {
		return node
	}
	node.Version, node.Created, node.Ephemeral = z.Mzxid, z.Czxid, z.ephemeral()
	if len(z.data) > 0 {
		node.Data = bytes.Clone(z.data) // a cache should not keep the whole reply
	}
	return node
}

// named returns what a path alone tells about its node.
func named(path string) driver.Node {
	seq, _ := sequence(path)
	return driver.Node{Path: path, Seq: seq}
}

const (
	seqDigits = 10
	// A parent's counter sticks at 2^31-1, and creates then in flight count on
	// from -2^31. A minus sign may as well be the end of the name, so numbers
	// near that size cannot be trusted.
	maxSeq = math.MaxInt32 - 1<<16
)

// sequence returns the number that ends the path of a sequential znode.
func sequence(path string) (seq int64, ok bool) {
	digits := path[max(len(path)-seqDigits, 0):]
	if strings.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }) {
		return 0, false
	}
	if seq, _ = strconv.ParseInt(digits, 10, 64); seq > maxSeq {
		return driver.NoSeq, true
	}
	return seq, true
}

// privateOf returns the path of the driver's own child of path. Beneath a node
// that took a directory's place it is a pin: the server reaps a container that
// has no children, data and all. Beneath the namespace it holds the epochs.
func privateOf(path string) string { return driver.Prefix(path) + driver.Private }

// private reports whether path is the driver's own.
func private(path string) bool {
	return strings.HasSuffix(path, "/"+driver.Private) || strings.Contains(path, "/"+driver.Private+"/")
}

// hidden reports whether path is the driver's own or the server's.
func hidden(path string) bool {
	return private(path) || path == "/zookeeper" || driver.Beneath(path, "/zookeeper")
}
