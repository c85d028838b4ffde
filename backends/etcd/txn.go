package etcd

import (
	"context"
	"fmt"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorate-go/quorate/coord/driver"
)

// maxListing bounds the keys that a commit lists, since the server applies
// nothing else meanwhile. A longer listing is read afterwards.
const maxListing = 4096

// A txn is a commit in etcd's terms. If a condition fails, the Else branch asks
// about each in turn, at the same revision, to tell which.
type txn struct {
	conditions []clientv3.Cmp
	then       []clientv3.Op
	questions  []clientv3.Op
	verdicts   []driver.OpError // for each question, what a bad answer means
	ancestors  []string         // those that have a condition already
	curious    bool             // asks about conditions that hardly ever fail, too
}

// newTxn translates ops. For a path with only foreign keys beneath it, childless
// has a revision at which that was so.
func newTxn(ops []driver.Op, namespace string, lease clientv3.LeaseID, childless map[string]int64, curious bool) *txn {
	t := &txn{curious: curious}
	for i, op := range ops {
		if op.Kind == driver.Create {
			t.requireRoom(i, op, namespace)
		} else {
			t.requireNode(i, op)
		}
		if !op.Unique && (op.Kind == driver.Delete || op.Kind == driver.Create && op.Ephemeral) {
			t.requireNoChildren(i, op.Path, childless[op.Path])
		}
		t.write(op, lease)
	}
	for _, op := range ops { // after all the writes, so that a listing shows them
		if wantsListing(op) {
			t.then = append(t.then, beneath(driver.Parent(op.Path)).firstKeys(maxListing))
		}
	}
	return t
}

func wantsListing(op driver.Op) bool { return op.Kind == driver.Create && op.List }

func (t *txn) write(op driver.Op, lease clientv3.LeaseID) {
	switch {
	case op.Kind == driver.Create && op.Ephemeral:
		t.then = append(t.then, clientv3.OpPut(op.Path, string(op.Data), clientv3.WithLease(lease)))
	case op.Kind == driver.Create:
		t.then = append(t.then, clientv3.OpPut(op.Path, string(op.Data)))
	case op.Kind == driver.Set: // a plain put would detach the lease
		t.then = append(t.then, clientv3.OpPut(op.Path, string(op.Data), clientv3.WithIgnoreLease()))
	case op.Kind == driver.Delete:
		t.then = append(t.then, clientv3.OpDelete(op.Path))
	}
}

func (t *txn) requireRoom(index int, op driver.Op, namespace string) {
	if !op.Sequential { // whose name is new
		t.require(index, driver.ErrExists, clientv3.Compare(clientv3.CreateRevision(op.Path), "=", 0))
	}
	for ancestor := range driver.Ancestors(op.Path, namespace) {
		if slices.Contains(t.ancestors, ancestor) {
			return
		}
		t.ancestors = append(t.ancestors, ancestor)
		t.expect(index, driver.ErrEphemeralParent, clientv3.Compare(clientv3.LeaseValue(ancestor), "=", clientv3.NoLease))
	}
}

func (t *txn) requireNode(index int, op driver.Op) {
	exists := clientv3.Compare(clientv3.CreateRevision(op.Path), ">", 0)
	require := t.require
	if op.Unique {
		require = t.expect
	}
	if op.Version == 0 {
		require(index, driver.ErrNotFound, exists)
		return
	}
	if !op.Unique || t.curious {
		t.ask(index, driver.ErrNotFound, whether(exists)) // the version implies it
	}
	require(index, driver.ErrConflict, clientv3.Compare(clientv3.ModRevision(op.Path), "=", op.Version))
}

// requireNoChildren requires that no key beneath path is newer than revision.
// At revision zero, that means no key at all.
func (t *txn) requireNoChildren(index int, path string, revision int64) {
	keys := beneath(path)
	none := clientv3.Compare(clientv3.ModRevision(keys.start), "<", revision+1).WithRange(keys.end)
	if revision > 0 {
		t.require(index, driver.ErrNotEmpty, none)
		return
	}
	t.conditions = append(t.conditions, none)
	t.ask(index, driver.ErrNotEmpty, keys.firstKeys(1))
}

func (t *txn) require(index int, otherwise error, condition clientv3.Cmp) {
	t.conditions = append(t.conditions, condition)
	t.ask(index, otherwise, whether(condition))
}

// expect is require for a condition that hardly ever fails. The server decodes
// and checks every question even when all is well, so that one can wait.
func (t *txn) expect(index int, otherwise error, condition clientv3.Cmp) {
	t.conditions = append(t.conditions, condition)
	if t.curious {
		t.ask(index, otherwise, whether(condition))
	}
}

func (t *txn) ask(index int, otherwise error, question clientv3.Op) {
	t.questions = append(t.questions, question)
	t.verdicts = append(t.verdicts, driver.OpError{Index: index, Err: otherwise})
}

// whether asks if a condition holds, without fetching any value.
func whether(condition clientv3.Cmp) clientv3.Op {
	return clientv3.OpTxn([]clientv3.Cmp{condition}, nil, nil)
}

func (t *txn) send(ctx context.Context, kv clientv3.KV) (*clientv3.TxnResponse, error) {
	return kv.Txn(ctx).If(t.conditions...).Then(t.then...).Else(t.questions...).Commit()
}

// explain names the operation that failed, and the key in its way if known. It
// returns nil if it takes a curious txn to tell.
func (t *txn) explain(resp *clientv3.TxnResponse) (failure *driver.OpError, obstacle string) {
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
