package coord

import (
	"context"
	"errors"
	"fmt"

	"github.com/quorate-go/quorate/coord/driver"
)

// Create makes a node, and directories for its missing ancestors. It fails with
// [ErrExists] if a node other than a directory is there.
//
// For an ephemeral node that must not be left behind by a cancelled call, use
// [Client.Claim].
func (c *Client) Create(ctx context.Context, path string, data []byte, modes ...Mode) (Result, error) {
	return c.write(ctx, "create", CreateOp(path, data, modes...))
}

// Set replaces the data of the node at path if it has the given version. It
// fails with [ErrConflict] if it has another, and [ErrNotFound] if it is missing.
func (c *Client) Set(ctx context.Context, path string, data []byte, version Version) (Result, error) {
	return c.write(ctx, "set", SetOp(path, data, version))
}

// Put replaces the data of the node at path, or creates a persistent node there.
func (c *Client) Put(ctx context.Context, path string, data []byte) (Result, error) {
	for {
		result, err := c.Set(ctx, path, data, AnyVersion)
		if !errors.Is(err, ErrNotFound) || ctx.Err() != nil {
			return result, err
		}
		result, err = c.Create(ctx, path, data)
		if !errors.Is(err, ErrExists) || ctx.Err() != nil {
			return result, err
		}
	}
}

// Delete removes the node at path if it has the given version. It fails with
// [ErrNotEmpty] rather than take a child with it.
func (c *Client) Delete(ctx context.Context, path string, version Version) error {
	_, err := c.write(ctx, "delete", DeleteOp(path, version))
	return err
}

// Commit applies all of ops or none, and returns one result for each.
// Conditions are judged on the state before the transaction.
//
// The rules are the same on every backend. No path is written twice, no path is
// the ancestor of another, and no two sequential nodes share a parent. There are
// at most 30 operations, where each distinct ancestor of a new node counts as
// one more, and at most 256 KiB of data and paths. In a path, each "<", ">" and
// "&" counts as ten bytes.
func (c *Client) Commit(ctx context.Context, ops ...Op) ([]Result, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	return call(ctx, c, "commit", ops[0].path, func(ctx context.Context) ([]Result, error) { return c.commit(ctx, ops) })
}

func (c *Client) write(ctx context.Context, name string, op Op) (Result, error) {
	return call(ctx, c, name, op.path, func(ctx context.Context) (Result, error) {
		results, err := c.commit(ctx, []Op{op})
		if err != nil {
			return Result{}, err
		}
		return results[0], nil
	})
}

func (c *Client) commit(ctx context.Context, ops []Op) ([]Result, error) {
	compiled, err := c.compileAll(ops)
	if err != nil {
		return nil, err
	}
	var done []driver.Result
	err = c.conn.withSession(ctx, func(ctx context.Context, s *Session, failures int) (err error) {
		done, err = s.submitGuarded(ctx, ops, compiled, failures, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(ops))
	for i, op := range compiled {
		results[i] = c.result(op, done[i])
	}
	return results, nil
}

func (c *Client) compileAll(ops []Op) (compiled []driver.Op, err error) {
	if len(ops) > driver.MaxPaths {
		return nil, fmt.Errorf("%w: it has %d operations, and the limit is %d", ErrTooLarge, len(ops), driver.MaxPaths)
	}
	compiled = make([]driver.Op, len(ops))
	for i, op := range ops {
		if compiled[i], err = c.compile(op); err != nil {
			return nil, op.fail(err)
		}
	}
	return compiled, checkRules(c.conn.Namespace, compiled)
}

// blame names the operation that a driver's error points to.
func blame(ops []Op, err error) error {
	culprit, ok := errors.AsType[*driver.OpError](err)
	if !ok {
		return err
	}
	op := ops[culprit.Index]
	if op.claim != nil && unmet(err) {
		return op.fail(ErrFenced)
	}
	return op.fail(culprit.Err)
}
