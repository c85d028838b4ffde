package memory

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/quorate-go/quorate/coord/driver"
)

// seqStep leaves gaps, so that nobody comes to count on consecutive numbers.
const seqStep = 3

func (s *session) Commit(ctx context.Context, ops []driver.Op) (results []driver.Result, err error) {
	if err := checkRules(ops, s.namespace); err != nil {
		return nil, err
	}
	err = s.do(ctx, func() error {
		results, err = s.commit(ops)
		return err
	})
	return results, err
}

func (s *session) commit(ops []driver.Op) ([]driver.Result, error) {
	c := s.cluster
	results := make([]driver.Result, len(ops))
	// Backwards, as nobody may count on hearing of the first failure.
	for i, op := range slices.Backward(ops) {
		if op.Kind == driver.Create || op.Kind == driver.Set {
			results[i] = c.plan(op)
			op.Path = results[i].Path
		}
		if err := c.judge(op); err != nil {
			return nil, &driver.OpError{Index: i, Err: err}
		}
	}
	c.revision++
	for i, op := range ops {
		s.apply(op, results[i])
	}
	for i, op := range ops {
		if op.Sequential && op.List {
			results[i].Siblings = c.read(driver.Query{Path: driver.Parent(op.Path), Scope: driver.Names})
		}
	}
	return results, nil
}

// plan returns the result that a Create or Set will have if it succeeds.
func (c *Cluster) plan(op driver.Op) driver.Result {
	result := driver.Result{Path: op.Path, Revision: c.revision + 1}
	if op.Sequential {
		if parent := c.nodes[driver.Parent(op.Path)]; parent != nil {
			result.Seq = parent.nextSeq
		}
		result.Path = fmt.Sprintf("%s%010d", op.Path, result.Seq)
	}
	return result
}

// judge reports which of op's conditions fails.
func (c *Cluster) judge(op driver.Op) error {
	if op.Kind == driver.Create {
		return c.judgeCreate(op)
	}
	switch n := c.written(op.Path); {
	case n == nil:
		return driver.ErrNotFound
	case op.Version != 0 && op.Version != n.Version:
		return driver.ErrConflict
	case op.Kind == driver.Delete && len(n.children) > 0:
		return driver.ErrNotEmpty
	}
	return nil
}

func (c *Cluster) judgeCreate(op driver.Op) error {
	if c.written(op.Path) != nil {
		return driver.ErrExists
	}
	if op.Ephemeral && c.nodes[op.Path] != nil {
		return driver.ErrNotEmpty
	}
	for path := range driver.Ancestors(op.Path, "/") {
		if n := c.nodes[path]; n != nil && n.Ephemeral {
			return driver.ErrEphemeralParent
		}
	}
	return nil
}

func (s *session) apply(op driver.Op, result driver.Result) {
	c := s.cluster
	switch op.Kind {
	case driver.Create:
		n := c.ensure(result.Path)
		n.Node = driver.Node{Path: result.Path, Created: result.Revision, Seq: result.Seq, Ephemeral: op.Ephemeral}
		if op.Ephemeral {
			n.owner = s
			s.ephemeral[n] = struct{}{}
		}
		if op.Sequential {
			c.nodes[driver.Parent(n.Path)].nextSeq = result.Seq + seqStep
		}
		c.write(n, op.Data)
	case driver.Set:
		c.write(c.nodes[op.Path], op.Data)
	case driver.Delete:
		c.erase(c.nodes[op.Path])
	}
}

func (c *Cluster) write(n *node, data []byte) {
	n.Data, n.Version = bytes.Clone(data), c.revision
	c.notify(n.Path, rewritten)
}
