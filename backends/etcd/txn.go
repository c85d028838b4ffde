package etcd

import (
	"fmt"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorate-go/quorate/coord/driver"
)

// maxListing bounds the keys that a commit lists, since the server applies
// nothing else meanwhile. A longer listing is read afterwards.
const maxListing = 4096

// A txn is a commit in etcd's terms. If a condition fails, the failure branch
// asks about each in turn, at the same revision, to tell which.
type txn struct {
	request   *pb.TxnRequest
	verdicts  []driver.OpError // for each question, what a bad answer means
	ancestors []string         // those that have a condition already
	curious   bool             // asks about conditions that hardly ever fail, too
}

// newTxn translates ops. For a path with only foreign keys beneath it, childless
// has a revision at which that was so.
func (s *session) newTxn(ops []driver.Op, childless map[string]int64, curious bool) *txn {
	t := &txn{request: &pb.TxnRequest{}, curious: curious}
	for i, op := range ops {
		if op.Kind == driver.Create {
			t.requireRoom(i, op, s.namespace)
		} else {
			t.requireNode(i, op)
		}
		if !op.Unique && (op.Kind == driver.Delete || op.Kind == driver.Create && op.Ephemeral) {
			t.requireNoChildren(i, op.Path, childless[op.Path])
		}
		t.write(op, s.lease)
	}
	for _, op := range ops { // after all the writes, so that a listing shows them
		if wantsListing(op) {
			t.then(listKeys(beneath(driver.Parent(op.Path)), maxListing))
		}
	}
	return t
}

func wantsListing(op driver.Op) bool { return op.Kind == driver.Create && op.List }

func (t *txn) then(step *pb.RequestOp) { t.request.Success = append(t.request.Success, step) }

func (t *txn) write(op driver.Op, lease int64) {
	switch {
	case op.Kind == driver.Create && op.Ephemeral:
		t.then(put(&pb.PutRequest{Key: []byte(op.Path), Value: op.Data, Lease: lease}))
	case op.Kind == driver.Create:
		t.then(put(&pb.PutRequest{Key: []byte(op.Path), Value: op.Data}))
	case op.Kind == driver.Set: // a plain put would detach the lease
		t.then(put(&pb.PutRequest{Key: []byte(op.Path), Value: op.Data, IgnoreLease: true}))
	case op.Kind == driver.Delete:
		t.then(remove(op.Path))
	}
}

func (t *txn) requireRoom(index int, op driver.Op, namespace string) {
	if !op.Sequential { // whose name is new
		t.require(index, driver.ErrExists, absent(op.Path))
	}
	for ancestor := range driver.Ancestors(op.Path, namespace) {
		if slices.Contains(t.ancestors, ancestor) {
			return
		}
		t.ancestors = append(t.ancestors, ancestor)
		t.expect(index, driver.ErrEphemeralParent, unleased(ancestor))
	}
}

func (t *txn) requireNode(index int, op driver.Op) {
	require := t.require
	if op.Unique {
		require = t.expect
	}
	if op.Version == 0 {
		require(index, driver.ErrNotFound, present(op.Path))
		return
	}
	if !op.Unique || t.curious {
		t.ask(index, driver.ErrNotFound, whether(present(op.Path))) // the version implies it
	}
	require(index, driver.ErrConflict, writtenAt(op.Path, op.Version))
}

// requireNoChildren requires that no key beneath path is newer than revision.
// At revision zero, that means no key at all.
func (t *txn) requireNoChildren(index int, path string, revision int64) {
	none := unwrittenSince(beneath(path), revision)
	if revision > 0 {
		t.require(index, driver.ErrNotEmpty, none)
		return
	}
	t.request.Compare = append(t.request.Compare, none)
	t.ask(index, driver.ErrNotEmpty, listKeys(beneath(path), 1))
}

func (t *txn) require(index int, otherwise error, condition *pb.Compare) {
	t.request.Compare = append(t.request.Compare, condition)
	t.ask(index, otherwise, whether(condition))
}

// expect is require for a condition that hardly ever fails. The server decodes
// and checks every question even when all is well, so that one can wait.
func (t *txn) expect(index int, otherwise error, condition *pb.Compare) {
	t.request.Compare = append(t.request.Compare, condition)
	if t.curious {
		t.ask(index, otherwise, whether(condition))
	}
}

func (t *txn) ask(index int, otherwise error, question *pb.RequestOp) {
	t.request.Failure = append(t.request.Failure, question)
	t.verdicts = append(t.verdicts, driver.OpError{Index: index, Err: otherwise})
}

// explain names the operation that failed, and the key in its way if known. It
// returns nil if it takes a curious txn to tell.
func (t *txn) explain(resp *pb.TxnResponse) (failure *driver.OpError, obstacle string) {
	for i, answer := range resp.Responses {
		if kvs := answer.GetResponseRange().GetKvs(); len(kvs) > 0 {
			return &t.verdicts[i], string(kvs[0].Key)
		}
		if nested := answer.GetResponseTxn(); nested != nil && !nested.Succeeded {
			return &t.verdicts[i], ""
		}
	}
	if !t.curious {
		return nil, ""
	}
	return &driver.OpError{Err: fmt.Errorf("%w: it does not say which condition failed", driver.ErrRejected)}, ""
}
