package etcd

import (
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorate-go/quorate/coord/driver"
)

// A span is the keys from start up to end, or just start if end is empty.
type span struct{ start, end string }

// beneath spans the descendants of path. It starts just past the prefix, which
// for the root is the root's own key.
func beneath(path string) span {
	prefix := driver.Prefix(path)
	return span{prefix + "\x00", clientv3.GetPrefixRangeEnd(prefix)}
}

// firstKeys reads the names of up to limit keys.
func (s span) firstKeys(limit int64) *pb.RangeRequest {
	return &pb.RangeRequest{Key: []byte(s.start), RangeEnd: []byte(s.end), KeysOnly: true, Limit: limit}
}

// childAbove returns the child of parent that key lies beneath, if key is
// deeper than a child.
func childAbove(key, parent string) (child string, deeper bool) {
	prefix := driver.Prefix(parent)
	name, _, deeper := strings.Cut(key[len(prefix):], "/")
	return key[:len(prefix)+len(name)], deeper
}

func nodeOf(kv *mvccpb.KeyValue) driver.Node {
	return driver.Node{
		Path:      string(kv.Key),
		Data:      kv.Value,
		Version:   kv.ModRevision,
		Created:   kv.CreateRevision,
		Seq:       kv.CreateRevision,
		Ephemeral: kv.Lease != 0,
	}
}

func appendNodes(nodes []driver.Node, kvs []*mvccpb.KeyValue) []driver.Node {
	nodes = slices.Grow(nodes, len(kvs))
	for _, kv := range kvs {
		nodes = append(nodes, nodeOf(kv))
	}
	return nodes
}
