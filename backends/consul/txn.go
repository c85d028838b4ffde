package consul

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
)

// maxTxnOps is the size of a transaction that every version of Consul accepts.
const maxTxnOps = 64

// An outcome is Consul's answer to a transaction: results or failures.
type outcome struct {
	pairs    api.KVPairs
	failures []failure
}

// A failure is an operation whose condition did not hold.
type failure struct {
	index   int
	missing bool // the key does not exist; otherwise it is not as expected
}

// transact runs one transaction. An error that is not one of the driver's
// leaves its outcome unknown.
func (s *session) transact(ctx context.Context, ops []api.KVTxnOp) (outcome, error) {
	txn := make(api.TxnOps, len(ops))
	for i := range ops {
		txn[i] = &api.TxnOp{KV: &ops[i]}
	}
	var reply *api.TxnResponse
	err := s.send(ctx, func(ctx context.Context, client *api.Client) (err error) {
		if slices.ContainsFunc(ops, writes) {
			reply, err = writeTxn(client, txn, s.agents.writing(ctx))
		} else {
			reply, err = readTxn(client, txn, s.agents.reading(ctx))
		}
		return err
	})
	if err != nil {
		return outcome{}, err
	}
	out := outcome{pairs: make(api.KVPairs, len(reply.Results))}
	for i, result := range reply.Results {
		out.pairs[i] = result.KV
	}
	out.failures, err = s.failuresOf(reply.Errors)
	return out, err
}

// writeTxn goes around the client's Txn, which drops the status that tells a
// refusal from an unknown outcome.
func writeTxn(client *api.Client, txn api.TxnOps, opts *api.WriteOptions) (*api.TxnResponse, error) {
	var reply api.TxnResponse
	_, err := client.Raw().Write("/v1/txn", txn, &reply, opts)
	if status, ok := errors.AsType[api.StatusError](err); ok && status.Code == http.StatusConflict {
		if err = json.Unmarshal([]byte(status.Body), &reply); err == nil && len(reply.Errors) == 0 {
			err = status
		}
	}
	return &reply, err
}

func readTxn(client *api.Client, txn api.TxnOps, opts *api.QueryOptions) (*api.TxnResponse, error) {
	_, reply, _, err := client.Txn().Txn(txn, opts)
	if err != nil {
		if body, ok := strings.CutPrefix(err.Error(), "Failed request: "); ok {
			err = api.StatusError{Code: http.StatusInternalServerError, Body: body}
		}
	}
	return reply, err
}

// failuresOf reads Consul's reasons. They quote keys, which may hold any text,
// so only their ends can be trusted.
func (s *session) failuresOf(reasons api.TxnErrors) (failures []failure, _ error) {
	for _, reason := range reasons {
		starts := func(text string) bool { return strings.HasPrefix(reason.What, text) }
		ends := func(text string) bool { return strings.HasSuffix(reason.What, text) }
		switch {
		case starts("invalid session"):
			return nil, s.expire()
		case starts("Permission denied"):
			return nil, fmt.Errorf("%w: %s", driver.ErrDenied, reason.What)
		case ends("due to lock delay"): // left by another program's session
			return nil, fmt.Errorf("%w: %s", driver.ErrUnavailable, reason.What)
		case ends("doesn't exist"):
			failures = append(failures, failure{index: reason.OpIndex, missing: true})
		case starts("failed index check"), starts("failed session check"),
			ends(" exists"), ends("index is stale"), ends("lock is already held"):
			failures = append(failures, failure{index: reason.OpIndex})
		default:
			return nil, fmt.Errorf("%w: %s", driver.ErrRejected, reason.What)
		}
	}
	return failures, nil
}

func writes(op api.KVTxnOp) bool {
	return slices.Contains([]api.KVOp{api.KVSet, api.KVCAS, api.KVLock, api.KVDelete, api.KVDeleteCAS}, op.Verb)
}

// listed returns what the get-tree operations found, which must come last in ops.
func (o outcome) listed(ops []api.KVTxnOp) forest {
	others := 0
	for _, op := range ops {
		switch op.Verb {
		case api.KVGetTree, api.KVCheckNotExists, api.KVDelete, api.KVDeleteCAS:
		default:
			others++ // has exactly one result
		}
	}
	return newForest(o.pairs[min(others, len(o.pairs)):])
}

// getAll returns those of keys that exist.
func (s *session) getAll(ctx context.Context, keys []string) (api.KVPairs, error) {
	var pairs api.KVPairs
	for chunk := range slices.Chunk(keys, maxTxnOps) {
		ops := make([]api.KVTxnOp, len(chunk))
		for i, key := range chunk {
			ops[i] = api.KVTxnOp{Verb: api.KVGet, Key: key}
		}
		// A missing key fails the whole transaction.
		for len(ops) > 0 {
			out, err := s.transact(ctx, ops)
			if err != nil {
				return nil, harmless(err)
			}
			if len(out.failures) == 0 {
				pairs = append(pairs, out.pairs...)
				break
			}
			for _, f := range slices.Backward(out.failures) {
				ops = slices.Delete(ops, f.index, f.index+1)
			}
		}
	}
	return pairs, nil
}
